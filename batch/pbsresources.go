package batch

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"lull/model"
)

// gpuNames are what sites call GPUs in a list of resources.
const gpuNames = "gpu gpus ngpus ngpu num_gpus gpu_card gpu_type gpu_model gpu_c cuda mics naccelerators accelerator"

// pbsResources are those of -l.
func pbsResources() table[effect] {
	bytes := sizeIn(inBytes)
	return table[effect]{
		"walltime max_walltime": sets(func(d *draft) *time.Duration { return &d.request.TimeLimit }, pbsTime),
		"nodes":                 pbsNodes,
		"select":                pbsSelect,
		"place":                 pbsPlace,
		"procs ncpus mppwidth":  sets(func(d *draft) *int { return &d.pbs.processors }, rankCount),
		"tpn mppnppn":           setPerHost,
		"mppdepth":              setThreads,
		"mem":                   sets(func(d *draft) *int64 { return &d.memory.total }, bytes),
		"pmem":                  sets(func(d *draft) *int64 { return &d.memory.perRank }, bytes),
		"vmem":                  memoryLimit(func(d *draft) *int64 { return &d.memory.virtualTotal }, bytes),
		"pvmem":                 memoryLimit(func(d *draft) *int64 { return &d.memory.virtualPerRank }, bytes),
		"arch":                  needArch,
		"host":                  func(d *draft, name string) error { return needHosts(d, strings.Fields(name)) },
		"feature":               func(d *draft, names string) error { return needFeatures(d, strings.ReplaceAll(names, ":", "&")) },
		"wd": func(d *draft, value string) (err error) {
			d.pbs.startHere, err = yesOrNo(cmp.Or(value, "y"))
			return err
		},
		gpuNames:            unlessZero(noGPUs),
		"prologue epilogue": refused(noHooks),
		"cput pcput file nice min_walltime soft_walltime software other opsys":      noEffect,
		"jobfs storage iointensive scratch qos partition naccesspolicy gres signal": noEffect,
		"advres filesystems job_priority":                                           noEffect,
		"ppn":                                                                       refused("it is part of nodes; write it like nodes=2:ppn=4"),
	}
}

var fraction = regexp.MustCompile(`\.\d+$`)

func pbsTime(text string) (time.Duration, error) {
	return clock(fraction.ReplaceAllString(text, ""), "HH:MM:SS", day, time.Hour, time.Minute, time.Second)
}

// pbsNodes reads Torque's nodes=10:p_100+6:p2_500:ppn=2+desk3.
func pbsNodes(d *draft, text string) error {
	d.pbs.nodes, d.pbs.chunks = nil, nil
	text, sharing, given := strings.Cut(text, "#")
	if given {
		d.ignore(d.within + " #" + sharing)
	}
	for spec := range strings.SplitSeq(text, "+") {
		group, fields := model.Group{Hosts: 1, PerHost: 1}, strings.Split(spec, ":")
		var tests []string
		for i, field := range fields {
			var err error
			switch name, value, valued := strings.Cut(field, "="); {
			case field == "":
				err = errors.New("a part of it is empty; write it like nodes=2:ppn=4")
			case i == 0 && strings.Trim(field, "-0123456789.") == "":
				group.Hosts, err = hostCount(field)
			case strings.EqualFold(name, "ppn"):
				group.PerHost, err = rankCount(value)
			case valued && slices.Contains(strings.Fields(gpuNames), name):
				err = d.judge(d.within+" "+field, unlessZero(noGPUs)(d, value))
			case valued:
				err = fmt.Errorf("a node has no %.40q; give ppn=N, or a property with no value", name)
			case i == 0:
				// It is a host's name or a property, and tags has both.
				name, _, _ = strings.Cut(name, ".")
				fallthrough
			default:
				tests = append(tests, hasTag(name))
			}
			if err != nil {
				return err
			}
		}
		group.Needs = allOf(tests...)
		d.pbs.nodes = append(d.pbs.nodes, group)
	}
	return nil
}

// A chunk is so many alike shares of a host, in PBS Pro.
type chunk struct {
	count, cores, ranks, threads int
	mem                          int64
	needs                        string
}

// pbsSelect reads PBS Pro's select=2:ncpus=8:mpiprocs=4:ompthreads=2+1:mem=8gb.
func pbsSelect(d *draft, text string) error {
	d.pbs.nodes, d.pbs.chunks = nil, nil
	var c chunk
	var tests []string
	apply := named(table[effect]{
		"ncpus":      sets(func(*draft) *int { return &c.cores }, threadCount),
		"mpiprocs":   sets(func(*draft) *int { return &c.ranks }, rankCount),
		"ompthreads": sets(func(*draft) *int { return &c.threads }, threadCount),
		"mem":        sets(func(*draft) *int64 { return &c.mem }, sizeIn(inBytes)),
		"host vnode": does(func(_ *draft, name string) { tests = append(tests, isHost([]string{name})) }),
		"arch":       does(func(_ *draft, name string) { tests = append(tests, isArch(name)) }),
		gpuNames:     unlessZero(noGPUs),
		"vmem jobfs scratch scratch_local scratch_ssd scratch_shared serial": noEffect,
	}, func(d *draft, item string) error {
		test, err := siteResource(item)
		if tests = append(tests, test); err != nil {
			return siteAmounts()(d, item)
		}
		return nil
	})
	for spec := range strings.SplitSeq(text, "+") {
		c, tests = chunk{count: 1}, nil
		fields := strings.Split(spec, ":")
		var err error
		if !strings.Contains(fields[0], "=") {
			c.count, err = rankCount(fields[0])
			fields = fields[1:]
		}
		if err = cmp.Or(err, d.each(fields, apply)); err != nil {
			return err
		}
		c.needs = allOf(tests...)
		d.pbs.chunks = append(d.pbs.chunks, c)
	}
	return nil
}

func pbsPlace(d *draft, text string) error {
	return d.each(strings.Split(text, ":"), func(d *draft, item string) error {
		switch name, value, _ := strings.Cut(strings.ToLower(item), "="); {
		case name == "free" || name == "pack" || name == "scatter" || name == "vscatter":
			d.pbs.arrangement = name
		case name == "group" && value == "host":
			d.pbs.arrangement = "pack"
		case name == "group":
			d.request.Same = "labels." + item[len("group="):]
		case name == "excl" || name == "exclhost":
			return errNoEffect
		case name != "shared":
			return errors.New("that is no placement; write free, pack, scatter or group=LABEL")
		}
		return nil
	})
}

func (d *draft) settlePBSHosts() error {
	switch p := d.pbs; {
	case p.chunks != nil && p.processors > 0:
		return errors.New("it asks for processors both in select and outside it; keep the select")
	case d.request.PerHost > 0 && (p.chunks != nil || p.nodes != nil):
		return errors.New("it gives the tasks on a node apart from its nodes; write them like nodes=2:ppn=4 or select=2:mpiprocs=4")
	case p.chunks != nil:
		return d.settleChunks()
	case p.nodes == nil:
		d.request.Ranks = p.processors
	default:
		d.setGroups(p.nodes)
		// Scripts write "nodes=1,ncpus=8", and "nodes=2:ppn=4,procs=8", for so many in all.
		if r := &d.request; p.processors > 0 && p.processors != r.Ranks {
			if r.PerHost != 1 || p.processors < r.Hosts {
				return fmt.Errorf("its nodes have %d processors, and it also asks for %d; keep one of the two", r.Ranks, p.processors)
			}
			r.Ranks, r.PerHost = p.processors, 0
		}
	}
	return nil
}

func (d *draft) settleChunks() error {
	r := &d.request
	var groups []model.Group
	for _, c := range d.pbs.chunks {
		ranks := cmp.Or(c.ranks, 1)
		threads := cmp.Or(c.threads, c.cores/ranks, 1)
		if len(groups) > 0 && threads != r.Threads {
			return errors.New("its chunks have different numbers of cores for a rank, and a job has one; give each the same ompthreads, and mpiprocs")
		}
		if ranks*threads < c.cores {
			d.warn("a chunk gets %d of its %d cores, which is mpiprocs times ompthreads; raise one of those for more", ranks*threads, c.cores)
		}
		r.Threads, d.memory.perRank = threads, max(d.memory.perRank, divideUp(c.mem, int64(ranks)))
		groups = append(groups, model.Group{Hosts: c.count, PerHost: ranks, Needs: c.needs})
	}
	d.setGroups(groups)
	switch how := d.pbs.arrangement; {
	case how == "pack":
		for i, g := range groups {
			d.needed["chunk"+strconv.Itoa(i)] = g.Needs
		}
		r.Hosts, r.PerHost, r.Groups = 1, 0, nil
	case r.PerHost == 1 && (how == "free" || how == "" && r.Threads == 1):
		// That is how PBS Pro says "so many ranks, anywhere".
		r.Hosts, r.PerHost = 0, 0
	}
	return nil
}
