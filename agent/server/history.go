package server

import "lull/api"

func (s *server) historyRoutes() []route {
	return []route{
		{"GET /v1/usage", anyone, api.RequestTime, s.usage},
	}
}
