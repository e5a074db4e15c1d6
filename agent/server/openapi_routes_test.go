package server

import (
	"slices"

	"lull/api"
	"lull/model"
)

// An operation is what the description says of a route, besides what its entry in routes does.
type operation struct {
	pattern string
	// method is the Go client's. Its result gives the answer's type, unless answer does.
	method, summary string
	// details may be empty.
	details      string
	query        []parameter
	body, answer any
	// refusals are statuses besides those that follow from the rest.
	refusals []int
}

type parameter struct {
	name, kind, description string
	required                bool
}

func operations() []operation {
	return slices.Concat(mainOperations(), historyOperations(), metricsOperations(), deskOperations())
}

func mainOperations() []operation {
	host := []parameter{{"host", "string", "The host's name.", true}}
	conflict, missing, both := []int{409}, []int{404}, []int{404, 409}
	const ordered = "It answers once the order is stored, which is before it is carried out."
	return []operation{
		{pattern: "GET /v1/status", method: "Status", summary: "Say which agent this is"},
		{pattern: "GET /v1/openapi.yaml", summary: "Give this description", answer: ""},
		{pattern: "GET /v1/page", method: "WebPage", summary: "Draw the read-only web page", answer: document("text/html; charset=utf-8"),
			details: "It is made of other routes' answers to the same caller, and their refusals are shown in it. Its HTML may change in any release.", query: []parameter{
				{"show", "string", "Only this section: hosts, jobs, week, roles or use.", false},
				{"job", "string", "Only the job with this id, with all its moves.", false},
				{"state", "string", "With show, only the hosts or jobs in this state.", false},
				{"user", "string", "With show, only this user's jobs.", false},
				{"cursor", "string", "With show, where the jobs or the week's desks begin.", false},
				{"still", "string", "Unless this is empty, the page does not load itself again.", false},
			}},
		{pattern: "POST /v1/doctor", method: "Doctor", summary: "Check this host, with a real dump and restore", details: "Only on the socket."},

		{pattern: "POST /v1/jobs", method: "Submit", summary: "Queue a job", body: api.Submission{}, refusals: []int{409, 422},
			details: "With a key, a repeat gives the first receipt and makes no job."},
		{pattern: "POST /v1/bulks", method: "SubmitBulk", summary: "Queue up to 25 like jobs, or none", body: api.Bulk{}, refusals: []int{409, 422},
			details: "They may differ in their names, their output files' last parts and what they run. The receipt has the first id, and the others follow it."},
		{pattern: "GET /v1/jobs", method: "ListJobs", summary: "List jobs by id", details: "Farms' workers are left out.", query: []parameter{
			{"owner", "string", "Only this user's.", false},
			{"state", "string", "Only those in these states, with commas between.", false},
			{"ended", "string", "Which ended jobs to add: none, recent (the last 100) or all. The default is all if state has done, failed or cancelled, and else none.", false},
		}},
		{pattern: "GET /v1/jobs/{id}", method: "Job", summary: "Give one job"},
		{pattern: "GET /v1/jobs/{id}/watch", method: "WatchJob", summary: "Wait for a job to change",
			details: "It gives the job unchanged after 10 s, or at once if the agent has many watchers.",
			query:   []parameter{{"revision", "integer", "The last revision seen.", true}}},
		{pattern: "GET /v1/jobs/{id}/why", method: "Why", summary: "Explain what a job waits for"},
		{pattern: "GET /v1/jobs/{id}/tasks", method: "Tasks", summary: "List the jobs that were made of an array, a recurring job or a farm",
			query: []parameter{{"from", "integer", "The lowest index wanted.", false}}},
		{pattern: "GET /v1/jobs/{id}/output", method: "Output", summary: "Read up to 1 MiB of a job's output", refusals: conflict,
			details: "The file is read with the rights of the job's owner.", query: []parameter{
				{"offset", "integer", "Where to begin: the next of the answer before.", false},
				{"errors", "boolean", "Read the job's file of errors instead.", false},
				{"task", "integer", "Read the output of this task of a farm instead.", false},
			}},
		{pattern: "POST /v1/jobs/{id}/cancel", method: "Cancel", summary: "End a job", details: ordered, refusals: conflict},
		{pattern: "POST /v1/jobs/{id}/park", method: "Park", summary: "Save a job, and keep it so", details: ordered, refusals: conflict},
		{pattern: "POST /v1/jobs/{id}/resume", method: "Resume", summary: "Let a parked job go on", details: ordered, refusals: conflict},
		{pattern: "POST /v1/jobs/{id}/move", method: "Move", summary: "Move a job's parts", details: ordered, body: api.Move{}, refusals: conflict},
		{pattern: "POST /v1/jobs/{id}/hold", method: "Hold", summary: "Keep a job from starting", refusals: conflict},
		{pattern: "POST /v1/jobs/{id}/release", method: "Release", summary: "Undo a hold", refusals: conflict},
		{pattern: "POST /v1/jobs/{id}/signal", method: "Signal", summary: "Signal a job's processes", details: ordered + " A repeat sends the signal again.", body: model.Signal{}, refusals: conflict},
		{pattern: "POST /v1/jobs/{id}/alter", method: "Alter", summary: "Change a job's terms", body: api.Alteration{}, refusals: conflict},

		{pattern: "POST /v1/farms", method: "SubmitFarm", summary: "Queue a farm", body: lines{api.FarmSubmission{}, model.TaskSpec{}}, refusals: []int{409, 422},
			details: "The first line is the submission, and each further one a task. With a key, a repeat gives the first receipt and makes no farm."},
		{pattern: "GET /v1/farms/{id}/tasks", method: "FarmTasks", summary: "List a farm's tasks by number", refusals: conflict,
			query: []parameter{{"failed", "boolean", "Only those that failed, were lost or were skipped.", false}}},
		{pattern: "POST /v1/farms/{id}/tasks", method: "AddTasks", summary: "Add tasks to a farm", body: model.Addition{}, refusals: conflict,
			details: "Only for the farm's owner. A repeat with the same key adds none."},
		{pattern: "GET /v1/farms/{id}/tasks/{task}/output", method: "TaskOutput", summary: "Give a task's output, or say where in a file that is", refusals: conflict},
		{pattern: "GET /v1/farms/{id}/summary", method: "FarmSummary", summary: "Sum up a farm's tasks", refusals: conflict},
		{pattern: "POST /v1/farms/{id}/retry", method: "Retry", summary: "Queue a farm's failed tasks again", refusals: conflict},
		{pattern: "POST /v1/farms/{id}/sync", method: "Sync", summary: "Report for a farm's worker, and take its orders", body: model.Sync{}, refusals: conflict,
			details: "Only for lull-worker, on the socket."},

		{pattern: "GET /v1/events", method: "Events", summary: "Follow changes to jobs, hosts and reservations", answer: lines{api.Event{}},
			details: "Each line is one event. Reconnect with the cursor of the last.", query: []parameter{
				{"kind", "string", "Some of job, host and reservation, with commas between. The default is all, or job if job or owner is given.", false},
				{"job", "string", "Up to 500 ids, with commas between. An array's id stands for its tasks too.", false},
				{"owner", "string", "Only this user's jobs.", false},
				{"cursor", "string", "Begin after the event that had this cursor.", false},
			}},

		{pattern: "GET /v1/hosts", method: "Hosts", summary: "List hosts by name, with their facts",
			query: []parameter{{"needs", "string", "Only those that meet this expression.", false}}},
		{pattern: "DELETE /v1/hosts", method: "Remove", summary: "Revoke a member for good", answer: struct{}{}, refusals: both,
			query: append(host, parameter{"force", "boolean", "Even if it is up, or has a job's work.", false})},
		{pattern: "PUT /v1/drains", method: "Drain", summary: "Have a host give up its parts and take no more", query: host, body: api.Drain{}, refusals: missing},
		{pattern: "DELETE /v1/drains", method: "Undrain", summary: "Let a host take jobs again", query: host, answer: api.Drain{}, refusals: missing},
		{pattern: "GET /v1/power", method: "Power", summary: "List by name how hosts sleep"},
		{pattern: "POST /v1/power/wake", method: "Wake", summary: "Wake a host", details: ordered, query: host, refusals: both},
		{pattern: "POST /v1/power/sleep", method: "Sleep", summary: "Put a host to sleep", query: host, refusals: both},

		{pattern: "GET /v1/reservations", method: "Reservations", summary: "List reservations by name"},
		{pattern: "POST /v1/reservations", method: "Reserve", summary: "Book hosts", body: api.Booking{}, refusals: conflict,
			details: "Give a name to make a repeat safe: that is then refused with 409."},
		{pattern: "DELETE /v1/reservations", method: "Unreserve", summary: "End a reservation", refusals: missing,
			query: []parameter{{"name", "string", "The reservation's name.", true}}},

		{pattern: "GET /v1/roles", method: "RolesStatus", summary: "Say how far the latest revision of the roles has got"},
		{pattern: "GET /v1/roles/revisions", method: "Revisions", summary: "List revisions by number"},
		{pattern: "POST /v1/roles/revisions", method: "PushRoles", summary: "Publish a directory of roles", body: api.Archive{},
			query: []parameter{{"message", "string", "What the revision is for.", false}}},
		{pattern: "POST /v1/roles/preview", method: "PreviewRoles", summary: "Say what a directory of roles would change on each host", body: api.Archive{}},
		{pattern: "POST /v1/roles/rollback", method: "RollBackRoles", summary: "Publish an earlier revision anew", body: api.Rollback{}, refusals: missing},
		{pattern: "POST /v1/errands", method: "GiveErrand", summary: "Run a command once on each host", body: api.ErrandOrder{}, refusals: conflict,
			details: "A repeat runs it again."},
		{pattern: "GET /v1/errands", method: "Errands", summary: "List such commands by id, without their output"},
		{pattern: "GET /v1/errands/{id}", method: "Errand", summary: "Give one such command, with its output"},
		{pattern: "POST /v1/errands/{id}/cancel", method: "CancelErrand", summary: "Keep a command from the hosts that have not begun it"},

		{pattern: "POST /v1/tokens", method: "CreateToken", summary: "Make a token", body: api.TokenOrder{}, refusals: conflict,
			details: "Only on the socket. Give a name to make a repeat safe: that is then refused with 409."},
		{pattern: "GET /v1/tokens", method: "Tokens", summary: "List the caller's tokens by id",
			query: []parameter{{"all", "boolean", "Everyone's, for an admin.", false}}},
		{pattern: "DELETE /v1/tokens/{token}", method: "RevokeToken", summary: "Revoke a token, by its id or name"},
		{pattern: "GET /v1/authority", method: "Authority", summary: "Give the certificate of the cluster's CA"},
		{pattern: "GET /v1/account", method: "Account", summary: "Say who the caller is in the cluster"},
		{pattern: "POST /v1/paths", method: "ResolvePath", summary: "Look at a path with the caller's rights", body: api.PathQuestion{}},
	}
}
