package resource

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

const dpkgDir = "/var/lib/dpkg"

// An installation is dpkg's record of one package.
type installation struct {
	name, arch, version string
	wanted, reached     string
	provides            []string
}

// configured leaves a package's triggers to Repair.
func (i installation) configured() bool {
	return i.reached == "installed" || strings.HasPrefix(i.reached, "triggers-")
}

// hasFiles is false for a package of which only the configuration is left.
func (i installation) hasFiles() bool { return i.known() && i.reached != "config-files" }

func (i installation) known() bool { return i.reached != "" && i.reached != "not-installed" }

func (i installation) held() bool { return i.wanted == "hold" }

type dpkgStatus struct {
	arch string
	// packages are by the names that apt prints: with the architecture only if it is foreign.
	packages map[string]installation
	// provided has the names that configured packages provide.
	provided map[string]bool
}

// status reads dpkg's own file, since starting dpkg-query takes longer than a whole run without it.
func (h *Host) status() (*dpkgStatus, error) {
	if h.dpkg != nil {
		return h.dpkg, nil
	}
	file, err := os.Open(dpkgDir + "/status")
	if err == nil {
		defer file.Close()
		h.dpkg, err = parseStatus(file)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read dpkg's status: %w; packages need Debian or its like", err)
	}
	return h.dpkg, nil
}

func parseStatus(file io.Reader) (*dpkgStatus, error) {
	all := []installation{{}}
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, 4<<20)
	for lines.Scan() {
		current := &all[len(all)-1]
		switch field, value, _ := bytes.Cut(lines.Bytes(), []byte(": ")); string(field) {
		case "":
			all = append(all, installation{})
		case "Package":
			current.name = string(value)
		case "Architecture":
			current.arch = string(value)
		case "Version":
			current.version = string(value)
		case "Provides":
			current.provides = relatedNames(string(value))
		case "Status":
			words := append(strings.Fields(string(value)), "", "", "")
			current.wanted, current.reached = words[0], words[2]
		}
	}
	status := &dpkgStatus{packages: make(map[string]installation, len(all)), provided: map[string]bool{}}
	if dpkg := slices.IndexFunc(all, func(i installation) bool { return i.name == "dpkg" }); dpkg >= 0 {
		status.arch = all[dpkg].arch
	}
	for _, i := range all {
		status.packages[status.key(i.name, i.arch)] = i
		for _, name := range i.provides {
			key := status.key(name, i.arch)
			status.provided[key] = status.provided[key] || i.configured()
		}
	}
	return status, lines.Err()
}

func (s *dpkgStatus) key(name, arch string) string {
	if arch == "" || arch == "all" || arch == s.arch {
		return name
	}
	return name + ":" + arch
}

// keyOf takes a name as a role writes it.
func (s *dpkgStatus) keyOf(written string) string {
	name, arch, _ := strings.Cut(written, ":")
	return s.key(name, arch)
}

// relatedNames reads a field such as "a (= 1), b:any".
func relatedNames(field string) (names []string) {
	for relation := range strings.SplitSeq(field, ",") {
		relation = strings.TrimSpace(relation) + " "
		names = append(names, relation[:strings.IndexAny(relation, " :(")])
	}
	return names
}

// Repair is the resource that finishes what a dpkg that was cut off left undone.
type Repair struct{}

func (Repair) Check(Sources) []Flaw { return nil }

func (r Repair) Diff(ctx context.Context, h *Host) ([]Change, error) {
	unfinished, err := h.dpkgIsUnfinished()
	if unfinished && !h.DryRun {
		// It looks the same while it is at work.
		if err := h.awaitApt(ctx); err != nil {
			return nil, err
		}
		h.Forget()
		unfinished, err = h.dpkgIsUnfinished()
	}
	if !unfinished {
		return nil, err
	}
	return []Change{{Summary: "finish an interrupted run of dpkg", Apply: func(ctx context.Context) error {
		// This fails if a package is half unpacked or lacks a dependency, which apt then fetches.
		_, _ = h.changePackages(ctx, "dpkg", "--force-confdef", "--force-confold", "--configure", "--pending")
		_, err := h.changePackages(ctx, aptGet("install", "--fix-broken", "--no-remove")...)
		return err
	}}}, nil
}

// dpkgIsUnfinished tells an interruption from a package whose own script fails, which no repair
// would help and which must stay open to an upgrade or a removal.
func (h *Host) dpkgIsUnfinished() (bool, error) {
	status, err := h.status()
	if err != nil {
		return false, err
	}
	journal, _ := os.ReadDir(dpkgDir + "/updates") // dpkg makes it when it needs it
	unfinished, scriptFails := false, false
	for _, i := range status.packages {
		scriptFails = scriptFails || i.reached == "half-configured"
		unfinished = unfinished || i.hasFiles() && i.reached != "installed"
	}
	return len(journal) > 0 || unfinished && !scriptFails, nil
}
