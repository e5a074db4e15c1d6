package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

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

// A pack is a worker's file for outputs that are too large for the journal and too small for a file each.
type pack struct{ path string }

// add gives the offset at which it has stored the text.
func (p *pack) add(dir string, worker model.JobID, text []byte) (int64, error) {
	file, err := os.OpenFile(p.path, os.O_WRONLY|os.O_APPEND, 0)
	if errors.Is(err, os.ErrNotExist) {
		file, err = createSpill(dir, fmt.Sprintf("worker-%d", worker))
	}
	if err != nil {
		return 0, err
	}
	p.path = file.Name()
	info, err := file.Stat()
	if err == nil {
		_, err = file.Write(text)
	}
	if err != nil {
		file.Close()
		return 0, err
	}
	return info.Size(), syncAndClose(file)
}
