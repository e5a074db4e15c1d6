package needs

import (
	"maps"
	"reflect"
	"slices"

	"lull/model"
)

// Facts are what expressions and templates know of a host.
type Facts struct {
	Name         string `expr:"name"`
	Address      string `expr:"address"`
	Sockets      int    `expr:"sockets"`
	Cores        int    `expr:"cores"`
	Threads      int    `expr:"threads"`
	Speed        int    `expr:"speed"`
	Mem          int64  `expr:"mem"`
	MemAvailable int64  `expr:"mem_available"`
	Disk         int64  `expr:"disk"`
	Link         int    `expr:"link"`
	CPU          struct {
		Vendor string   `expr:"vendor"`
		Model  string   `expr:"model"`
		Flags  []string `expr:"flags"`
	} `expr:"cpu"`
	GPUs int `expr:"gpus"`
	GPU  struct {
		// Model is the first of Models, since an expression cannot search each item of a list.
		Model  string   `expr:"model"`
		Models []string `expr:"models"`
	} `expr:"gpu"`
	Arch   string `expr:"arch"`
	Kernel string `expr:"kernel"`
	OS     struct {
		ID       string `expr:"id"`
		Version  string `expr:"version"`
		Codename string `expr:"codename"`
	} `expr:"os"`
	Roles  []string          `expr:"roles"`
	Labels map[string]string `expr:"labels"`
	// Tags has the name, the roles, and the labels' names and values.
	Tags []string `expr:"tags"`
}

// changes reports whether a fact is a measurement. Roles cannot read those, or they would come and go.
func changes(name string) bool {
	return name == "speed" || name == "mem_available" || name == "disk" || name == "link"
}

// Of gives a host's facts.
func Of(host model.Host) Facts {
	const gib = 1 << 30
	facts := Facts{
		Name: host.Name, Cores: host.Facts.Cores, Arch: host.Facts.Arch, Kernel: host.Facts.Kernel,
		Sockets: host.Facts.Sockets, Threads: host.Facts.Threads, Speed: host.Facts.Speed, Link: host.Facts.LinkMbit,
		MemAvailable: host.Facts.MemAvailableBytes, Disk: host.Facts.DiskBytes, GPUs: len(host.Facts.GPUs),
		// Firmware and kernel keep some memory back, and a machine sold with 8G must meet "mem >= 8G".
		Mem: (host.Facts.MemBytes + gib - 1) / gib * gib,
	}
	if host.Address.IsValid() {
		facts.Address = host.Address.String()
	}
	facts.CPU.Vendor, facts.CPU.Model, facts.CPU.Flags = host.Facts.CPUVendor, host.Facts.CPUModel, host.Facts.CPUFlags
	if facts.GPU.Models = host.Facts.GPUs; facts.GPUs > 0 {
		facts.GPU.Model = facts.GPU.Models[0]
	}
	facts.OS.ID, facts.OS.Version, facts.OS.Codename = host.Facts.OS.ID, host.Facts.OS.Version, host.Facts.OS.Codename
	return facts.With(host.Roles, host.Labels)
}

// ForRoles gives the facts that decide a host's roles. What it has converged so far is not among them.
func ForRoles(host model.Host) Facts { return Of(host).With(nil, host.OwnLabels) }

// With gives the facts of the same machine under other roles and labels.
func (f Facts) With(roles []string, labels map[string]string) Facts {
	tags := append(append(make([]string, 0, 1+len(roles)+2*len(labels)), f.Name), roles...)
	for name, value := range labels {
		tags = append(tags, name, value)
	}
	slices.Sort(tags)
	if tags = slices.Compact(tags); tags[0] == "" {
		tags = tags[1:]
	}
	f.Roles, f.Labels, f.Tags = roles, labels, tags
	return f
}

// Tree gives the facts as nested maps, under the names that expressions use. No list or map is nil.
func (f Facts) Tree() map[string]any {
	for _, list := range []*[]string{&f.CPU.Flags, &f.GPU.Models, &f.Roles, &f.Tags} {
		if *list == nil {
			*list = []string{}
		}
	}
	if f.Labels == nil {
		f.Labels = map[string]string{}
	}
	return tree(reflect.ValueOf(f))
}

// SteadyTree is the part of Tree that roles can read.
func (f Facts) SteadyTree() map[string]any {
	facts := f.Tree()
	maps.DeleteFunc(facts, func(name string, _ any) bool { return changes(name) })
	return facts
}

func tree(group reflect.Value) map[string]any {
	facts := map[string]any{}
	for field, value := range group.Fields() {
		if facts[field.Tag.Get("expr")] = value.Interface(); value.Kind() == reflect.Struct {
			facts[field.Tag.Get("expr")] = tree(value)
		}
	}
	return facts
}

// Names lists the facts, as in "cpu.flags".
func Names() (names []string) {
	for name, value := range (Facts{}).Tree() {
		group, isGroup := value.(map[string]any)
		for member := range group {
			names = append(names, name+"."+member)
		}
		if !isGroup {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
