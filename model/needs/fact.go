package needs

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"lull/model"
)

// CheckFact reports what is wrong with the name of a fact, such as cpu.model or labels.room.
func CheckFact(name string) error {
	var none Facts
	_, isNumber := none.number(name)
	_, isText := none.text(name)
	_, isList := none.list(name)
	switch {
	case name == "labels" || name == "labels.":
		return fmt.Errorf("%q names no label; write one as in labels.room", name)
	case isNumber || isText || isList:
		return nil
	}
	return fmt.Errorf("there is no fact %q; %s", name, model.Suggest(name, Names()))
}

// Value gives a fact as text by which hosts can be told apart. It is empty if the host lacks the fact.
func (f Facts) Value(name string) string {
	if text, isText := f.text(name); isText {
		return text
	}
	// A host can have no GPU, but any other 0 means that the number is not known.
	if number, _ := f.number(name); number != 0 || name == "gpus" {
		return strconv.FormatInt(number, 10)
	}
	list, _ := f.list(name)
	if !slices.IsSorted(list) {
		list = slices.Sorted(slices.Values(list))
	}
	return strings.Join(list, ",")
}

// number, text and list read a fact without reflection, and report whether it is of their kind.
func (f *Facts) number(name string) (int64, bool) {
	switch name {
	case "sockets":
		return int64(f.Sockets), true
	case "cores":
		return int64(f.Cores), true
	case "threads":
		return int64(f.Threads), true
	case "speed":
		return int64(f.Speed), true
	case "mem":
		return f.Mem, true
	case "mem_available":
		return f.MemAvailable, true
	case "disk":
		return f.Disk, true
	case "link":
		return int64(f.Link), true
	case "gpus":
		return int64(f.GPUs), true
	}
	return 0, false
}

func (f *Facts) text(name string) (string, bool) {
	switch name {
	case "name":
		return f.Name, true
	case "address":
		return f.Address, true
	case "cpu.vendor":
		return f.CPU.Vendor, true
	case "cpu.model":
		return f.CPU.Model, true
	case "gpu.model":
		return f.GPU.Model, true
	case "arch":
		return f.Arch, true
	case "kernel":
		return f.Kernel, true
	case "os.id":
		return f.OS.ID, true
	case "os.version":
		return f.OS.Version, true
	case "os.codename":
		return f.OS.Codename, true
	}
	if label, isLabel := strings.CutPrefix(name, "labels."); isLabel {
		return f.Labels[label], true
	}
	return "", false
}

func (f *Facts) list(name string) ([]string, bool) {
	switch name {
	case "cpu.flags":
		return f.CPU.Flags, true
	case "gpu.models":
		return f.GPU.Models, true
	case "roles":
		return f.Roles, true
	case "tags":
		return f.Tags, true
	}
	return nil, false
}
