package server

// A Desk is this machine, for the person at it.
type Desk interface{}

func (s *server) deskRoutes() []route { return nil }
