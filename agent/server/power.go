package server

import (
	"context"

	"lull/api"
)

// Power puts the lab's hosts to sleep and wakes them.
type Power interface {
	Status(ctx context.Context) ([]api.Power, error)
	Wake(ctx context.Context, host, admin string) error
	Sleep(ctx context.Context, host string) error
}

func (s *server) powerRoutes() []route { return nil }
