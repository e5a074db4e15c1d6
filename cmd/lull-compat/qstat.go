package main

import (
	"context"

	"lull/model"
)

const qstatUsage = `As in Torque and PBS Pro:
  qstat [-a] [-i|-r] [-n] [-s] [-1] [-t] [-u USERS] [ID|QUEUE...]   a table of jobs
  qstat -f [-t] [ID|QUEUE...]      all about each job
  qstat -x [-f] [ID...]            Torque: as XML. PBS Pro: finished jobs too
  qstat [-H] [-J] [-w] [-F json]   PBS Pro: only finished jobs; only arrays; wide; as JSON
  qstat -q | -Q [-f] | -B [-f]     the queues; the server
As in Grid Engine:
  qstat [-f] [-ne] [-r] [-g d|t] [-q QUEUES] [-s p|r|s|h|z|a] [-u USERS] [-xml]
  qstat -j ID|NAME,... [-xml]      all about each job
  qstat -g c [-xml]                the slots in use
LULL_COMPAT=pbs, torque, pbspro or sge settles what the options and jobs leave open.`

func (p *program) qstat(ctx context.Context, args []string) error {
	const pbs = "a f i n r s t x 1 q Q B u:"
	line, err := p.readJobCommand(ctx, args, grammars{
		model.Torque:     {options: pbs, clustered: true, check: checkPBSQstat},
		model.PBSPro:     {options: pbs + " w H J F:", clustered: true, check: checkPBSQstat},
		model.GridEngine: {options: "f ne r t xml g: j: q: s: u:", noOperands: true, check: checkGridEngineQstat},
	})
	switch {
	case err != nil:
		return err
	case p.flavour == model.GridEngine && line.has("j"):
		return p.gridEngineDetails(ctx, line)
	case p.flavour == model.GridEngine:
		return p.gridEngineQstat(ctx, line)
	case line.has("q", "Q", "B"):
		return p.pbsQueues(ctx, line)
	}
	return p.pbsQstat(ctx, line)
}
