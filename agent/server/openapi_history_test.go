package server

func historyOperations() []operation {
	return []operation{
		{pattern: "GET /v1/usage", method: "Usage", summary: "List by name what users have had"},
		{pattern: "GET /v1/usage/report", method: "UsageReport", summary: "Sum up core-hours, jobs, moves and waits by user and period", query: []parameter{
			{"from", "string", "The start, in RFC 3339. The default is 7 days before the end, or by period 7 days, 8 weeks or 12 months.", false},
			{"until", "string", "The end, in RFC 3339. The default is now.", false},
			{"by", "string", "One of day, week and month. The default is one period.", false},
			{"user", "string", "Only this user's.", false},
			{"zone", "string", "The time zone whose days count, such as Europe/Oslo. The default is the offset of from or until, or else the agent's zone.", false},
		}},
		{pattern: "GET /v1/availability", method: "Availability", summary: "List hosts by name, each with its last week hour by hour"},
	}
}
