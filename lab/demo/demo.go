// Package demo shows an MPI job surviving a login.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"lull/api"
	"lull/lab"
	"lull/lab/programs"
	"lull/model"
)

const (
	script   = "#!/bin/sh\nmpirun ./wave -m 16 -s 3000\n"
	ranks    = 4
	jobLimit = 10 * time.Minute
)

type demo struct {
	lab       *lab.Lab
	workspace lab.Workspace
	out       io.Writer
}

// Run runs a solver twice in the lab, the second time with a login on one of its desks, and fails
// unless the results are the same.
func Run(ctx context.Context, l *lab.Lab, out io.Writer) error {
	workspace, err := l.NewWorkspace(ctx, "demo")
	if err != nil {
		return err
	}
	d := demo{l, workspace, out}
	if err := errors.Join(programs.Wave().Build(ctx, workspace), workspace.Write(ctx, "job.sh", script)); err != nil {
		return err
	}
	d.heading("A modeller has a wave solver, and a script that knows nothing of Lull")
	if err := errors.Join(d.show(ctx, "cat", "job.sh"), d.show(ctx, "lull", "hosts")); err != nil {
		return err
	}
	d.heading("First, a run that no one disturbs")
	calm, err := d.runJob(ctx, false)
	if err != nil {
		return err
	}
	d.heading("Now the same job, and a student sits down at one of its desks")
	moved, err := d.runJob(ctx, true)
	if err != nil {
		return err
	}
	if err := d.show(ctx, "lull", "hosts"); err != nil {
		return err
	}
	return d.compare(calm, moved)
}

func (d demo) heading(text string) { fmt.Fprintf(d.out, "\n== %s\n", text) }

func (d demo) show(ctx context.Context, argv ...string) error {
	text, err := d.workspace.Run(ctx, argv...)
	fmt.Fprintf(d.out, "\n$ %s\n%s\n", strings.Join(argv, " "), text)
	return err
}

func (d demo) output(job api.Job) string { return d.workspace.Read(fmt.Sprintf("lull-%d.out", job.ID)) }

// runJob tells the job's output and history as they come.
func (d demo) runJob(ctx context.Context, disturb bool) (job api.Job, err error) {
	id, err := d.workspace.Run(ctx, "lull", "submit", "--ranks", fmt.Sprint(ranks), "job.sh")
	if err != nil {
		return job, err
	}
	fmt.Fprintf(d.out, "\n$ lull submit --ranks %d job.sh\n%s\n", ranks, id)
	var events, lines int
	err = lab.Poll(ctx, jobLimit, func(ctx context.Context) (err error) {
		if job, err = d.lab.Show(ctx, id); err != nil {
			return err
		}
		for ; events < len(job.History); events++ {
			d.tell(job.History[events].At, "lull", job.History[events].Text)
		}
		for output := strings.Split(d.output(job), "\n"); lines < len(output)-1; lines++ {
			d.tell(time.Now(), "job", output[lines])
		}
		if disturb && lines >= 3 {
			desk := job.Parts[len(job.Parts)-1].Host
			d.tell(time.Now(), desk, lab.Student+" logs in")
			if _, err := d.lab.Login(ctx, desk, lab.Student); err != nil {
				return err
			}
			disturb = false
		}
		if !job.Over() {
			return fmt.Errorf("job %s is still %s: %s", id, job.State, job.Reason)
		}
		return nil
	})
	if err == nil && job.State != model.JobDone {
		err = fmt.Errorf("job %s %s: %s", id, job.State, job.Reason)
	}
	return job, err
}

func (d demo) tell(at time.Time, who, text string) {
	fmt.Fprintf(d.out, "  %s  %-6s %s\n", at.Local().Format("15:04:05.000"), who, text)
}

func (d demo) compare(calm, moved api.Job) error {
	want, got := programs.Checksums(d.output(calm)), programs.Checksums(d.output(moved))
	starts := strings.Count(d.workspace.Read("starts"), "\n")
	d.heading("The results")
	fmt.Fprintf(d.out, "\n  undisturbed  checksum %s\n  moved        checksum %s\n\n", strings.Join(want, " "), strings.Join(got, " "))
	switch {
	case moved.Moves == 0:
		return errors.New("the job did not move")
	case len(want) == 0 || !slices.Equal(want, got):
		return errors.New("the results differ")
	case starts != 2*ranks:
		return fmt.Errorf("two runs of %d ranks recorded %d starts", ranks, starts)
	}
	fmt.Fprintln(d.out, "The results are identical, and each rank started only once.")
	return nil
}
