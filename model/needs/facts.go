package needs

import (
	"reflect"

	"lull/model"
)

// Facts are what expressions and templates know of a host.
type Facts struct {
	Name    string `expr:"name"`
	Address string `expr:"address"`
	Cores   int    `expr:"cores"`
	Mem     int64  `expr:"mem"`
	CPU     struct {
		Model string   `expr:"model"`
		Flags []string `expr:"flags"`
	} `expr:"cpu"`
	Arch   string `expr:"arch"`
	Kernel string `expr:"kernel"`
	OS     struct {
		ID       string `expr:"id"`
		Version  string `expr:"version"`
		Codename string `expr:"codename"`
	} `expr:"os"`
	Roles  []string          `expr:"roles"`
	Labels map[string]string `expr:"labels"`
}

// Of gives a host's facts.
func Of(host model.Host) Facts {
	const gib = 1 << 30
	facts := Facts{
		Name: host.Name, Cores: host.Facts.Cores, Arch: host.Facts.Arch, Kernel: host.Facts.Kernel,
		Roles: host.Roles, Labels: host.Labels,
		// Firmware and kernel keep some memory back, and a machine sold with 8G must meet "mem >= 8G".
		Mem: (host.Facts.MemBytes + gib - 1) / gib * gib,
	}
	if host.Address.IsValid() {
		facts.Address = host.Address.String()
	}
	facts.CPU.Model, facts.CPU.Flags = host.Facts.CPUModel, host.Facts.CPUFlags
	facts.OS.ID, facts.OS.Version, facts.OS.Codename = host.Facts.OS.ID, host.Facts.OS.Version, host.Facts.OS.Codename
	return facts
}

// Tree gives the facts as nested maps, under the names that expressions use.
func (f Facts) Tree() map[string]any { return tree(reflect.ValueOf(f)) }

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
	return names
}
