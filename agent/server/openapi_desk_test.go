package server

func deskOperations() []operation {
	return []operation{}
}
