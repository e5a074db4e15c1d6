package server

func (s *server) powerRoutes() []route { return nil }
