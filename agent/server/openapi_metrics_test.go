package server

func metricsOperations() []operation {
	return []operation{}
}
