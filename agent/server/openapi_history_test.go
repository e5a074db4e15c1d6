package server

func historyOperations() []operation {
	return []operation{
		{pattern: "GET /v1/usage", method: "Usage", summary: "List by name what users have had"},
	}
}
