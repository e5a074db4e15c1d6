package runner

import (
	"cmp"
	"context"
	"log/slog"

	"lull/model"
	"lull/model/lifecycle"
)

// An event is the value of the journal's field LULL_EVENT.
type event string

const (
	eventStart        event = "start"
	eventRestore      event = "restore"
	eventFreeze       event = "freeze"
	eventThaw         event = "thaw"
	eventSave         event = "save"
	eventEnd          event = "end"
	eventDrop         event = "drop"
	eventCommandStart event = "on-end-start"
	eventCommandEnd   event = "on-end-end"
)

func logEvent(level slog.Level, message string, what event, job model.JobID, details ...any) {
	slog.Log(context.Background(), level, message, append([]any{"event", what, "job", job}, details...)...)
}

// logStep tells what a step of the lifecycle means for the part.
func logStep(before, after lifecycle.State, cause lifecycle.Event) {
	log := func(message string, what event, details ...any) {
		logEvent(slog.LevelInfo, message, what, after.Job.ID, append([]any{"part", after.Part, "epoch", after.Epoch, "owner", after.Job.Owner.Name}, details...)...)
	}
	arrived := before.Phase == lifecycle.Arriving && after.Phase != lifecycle.Arriving && after.Phase != lifecycle.Removing
	switch saved, isSaved := cause.(lifecycle.Saved); {
	case arrived && before.Job.Parts[before.Part].Image == nil:
		log("started a part", eventStart)
	case arrived:
		log("restored a part", eventRestore)
	case isSaved:
		log("saved a part", eventSave, "bytes", saved.Image.Bytes, "reason", before.Reason)
	case after.Phase == lifecycle.Removing && before.Phase != lifecycle.Removing && after.Outcome != nil:
		log("a part ended", eventEnd, outcomeDetails(*after.Outcome)...)
	case after.Phase == lifecycle.Removing && before.Phase != lifecycle.Removing:
		log("dropped a part that has no result here", eventDrop, "phase", before.Phase)
	case before.Thawed && !after.Thawed:
		log("froze a part", eventFreeze, "reason", cmp.Or(after.Taken, after.Reason, "another part is not in place"))
	case !before.Thawed && after.Thawed:
		log("thawed a part", eventThaw)
	case before.Phase != after.Phase:
		slog.Info("part changed phase", "job", after.Job.ID, "part", after.Part, "epoch", after.Epoch, "from", before.Phase, "to", after.Phase, "reason", after.Reason)
	}
}

func outcomeDetails(outcome model.Outcome) []any {
	details := []any{"state", outcome.State}
	if outcome.ExitCode != nil {
		details = append(details, "exit_code", *outcome.ExitCode)
	}
	if outcome.Reason != "" {
		details = append(details, "reason", outcome.Reason)
	}
	return details
}
