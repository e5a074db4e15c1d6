package main

import (
	"cmp"
	"context"

	"lull/api"
	"lull/model"
)

// A courier does the slow part of a call, beside the loop and one call at a time.
type courier struct {
	agent        *api.Client
	farm, worker model.JobID
	pack         pack
}

// call changes the results that it has to pack, and they stay so for any later call.
func (c *courier) call(sync model.Sync, terms model.Orders) (model.Orders, error) {
	c.packOutputs(sync.Results, terms)
	return c.agent.Sync(context.Background(), c.farm, sync)
}

func (c *courier) packOutputs(results []model.TaskResult, terms model.Orders) {
	var text []byte
	for _, r := range results {
		if len(r.Output.Text) > terms.Inline {
			text = append(text, r.Output.Text...)
		}
	}
	if len(text) == 0 {
		return
	}
	offset, err := c.pack.add(terms.SpillDir, c.worker, text)
	for i := range results {
		r := &results[i]
		switch length := int64(len(r.Output.Text)); {
		case length <= int64(terms.Inline):
		case err != nil:
			r.Output, r.Reason = model.TaskOutput{}, cmp.Or(r.Reason, lostOutput(err))
		default:
			r.Output = model.TaskOutput{File: c.pack.path, Offset: offset, Length: length}
			offset += length
		}
	}
}
