package server

import "lull/api"

func deskOperations() []operation {
	const local = "Only on the socket. It needs no Consul."
	return []operation{
		{pattern: "GET /v1/desk", method: "Desk", summary: "Say what Lull is doing on this machine", details: local},
		{pattern: "PUT /v1/desk/away", method: "KeepAway", summary: "Keep Lull off this machine for a while", body: api.AwayOrder{},
			details: local + " The caller must be logged in at the machine's own screen, or be an admin, and must not be a job."},
		{pattern: "DELETE /v1/desk/away", method: "EndAway", summary: "End that early", details: local + " It ends the caller's own, and for an admin everyone's."},
		{pattern: "POST /v1/hosts/doctor", method: "DoctorOf", summary: "Have a member check itself", refusals: []int{404},
			details: "One that is in use gives the result of its last dump and restore, and makes no new one.",
			query:   []parameter{{"host", "string", "The host's name.", true}}},
	}
}
