package server

// Gauges are what only this agent knows.
type Gauges interface{}

func (s *server) metricsRoutes() []route { return nil }
