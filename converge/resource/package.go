package resource

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"lull/model"
)

const architectures = "amd64 i386 arm64 armhf armel ppc64el riscv64 s390x loong64 mips64el mipsel all"

var (
	// apt reads a trailing - as "remove".
	packageName    = regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]*[a-z0-9+]$`)
	packageVersion = regexp.MustCompile(`^\d[\w.+:~*-]*$`)
	debconfAnswer  = regexp.MustCompile(`^\S+/\S+[ \t]+(string|boolean|select|multiselect|password|note|text|seen)([ \t].*)?$`)
	// versionForms gives a version whole, without Debian's revision, and without the epoch too.
	versionForms = regexp.MustCompile(`^((?:\d+:)?(.*?))(?:-[^-]*)?$`)
)

// A Package is a Debian package. Its changes have no Apply: see Host.Together.
type Package struct {
	Name    string   `field:"package" doc:"A Debian package, by its name or name:architecture."`
	State   string   `field:"state" enum:"present|latest|absent" doc:"latest also upgrades it."`
	Version string   `field:"version" doc:"Such as 1.10-2, 1.10 for any revision of that, or 1.*."`
	Hold    *bool    `field:"hold" doc:"Whether apt holds it at its version. By default a hold is left as it is, and respected."`
	Purge   bool     `field:"purge" doc:"When it is absent, remove its configuration too."`
	Debconf []string `field:"debconf" doc:"Answers, each as QUESTION TYPE VALUE. They are never shown."`
}

func (p *Package) Check(Sources) []Flaw {
	var found flaws
	name, arch, hasArch := strings.Cut(p.Name, ":")
	if known := strings.Fields(architectures); hasArch && !slices.Contains(known, arch) {
		found.unless(false, "package", "there is no architecture %q; %s", arch, model.Suggest(arch, known))
	}
	found.unless(packageName.MatchString(name), "package",
		`%q is not a package name; write several as [a, b], a version with "version", and a removal with "state: absent"`, p.Name)
	found.unless(p.Version == "" || packageVersion.MatchString(p.Version), "version", `%q is not a version; write it like 1.10-2, or say "state: latest"`, p.Version)
	found.unless(p.Version == "" || p.State == "present", "version", "a package that is %s has no version; remove one", p.State)
	found.unless(!p.Purge || p.State == absent, "purge", `purge is for a package that is absent; add "state: absent"`)
	found.unless(!isTrue(p.Hold) || p.State != absent, "hold", "a package that is absent cannot be held; remove one")
	found.unless(!slices.ContainsFunc(p.Debconf, func(answer string) bool { return !debconfAnswer.MatchString(answer) }),
		"debconf", `an answer is not QUESTION TYPE VALUE; write it like "wireshark-common/install-setuid boolean true"`)
	return found
}

func (p *Package) accepts(version string) bool {
	return p.Version == "" || slices.ContainsFunc(versionForms.FindStringSubmatch(version), func(form string) bool {
		matches, _ := path.Match(p.Version, form) // Check has seen to the pattern
		return matches
	})
}

// A packageWork is what a package needs done.
type packageWork struct {
	*Package
	key string
	now installation
	// install and remove are for apt-get, and purge is for what that leaves.
	install, remove, purge bool
	answer, hold, unhold   bool
}

func (p *Package) work(ctx context.Context, h *Host) (w packageWork, err error) {
	status, err := h.status()
	if err != nil {
		return w, err
	}
	w = packageWork{Package: p, key: status.keyOf(p.Name)}
	w.now = status.packages[w.key]
	if p.State == absent {
		w.remove, w.purge = w.now.hasFiles(), p.Purge && w.now.known()
	} else {
		w.answer = p.Debconf != nil && !p.hasAnswered(h)
		if w.install, err = w.needsInstalling(ctx, h, status.provided[w.key]); err != nil {
			return w, err
		}
	}
	moves := w.install || w.remove
	if moves && w.now.held() && p.Hold == nil {
		if p.State != "latest" || !w.now.configured() {
			return w, fmt.Errorf(`it is held at version %s, so it stays as it is; say "hold: false" or "hold: true" to let the role decide`, w.now.version)
		}
		h.warn("%s is held at version %s, so it is not upgraded", p.Name, w.now.version)
		w.install = false
	}
	w.unhold = w.now.held() && p.Hold != nil && (moves || !*p.Hold)
	w.hold = isTrue(p.Hold) && (moves || w.now.configured() && !w.now.held())
	return w, nil
}

func (w packageWork) needsInstalling(ctx context.Context, h *Host, provided bool) (bool, error) {
	switch {
	case w.now.configured() && w.State != "latest":
		return !w.accepts(w.now.version), nil
	case !w.now.configured() && (!provided || w.Version != ""):
		return true, nil
	case w.State == "latest":
		if err := h.updateLists(ctx); err != nil {
			return false, err
		}
	}
	known, err := policies(ctx, w.key)
	policy := known[w.key]
	if err != nil || policy == nil || policy.candidate == "" {
		return false, err // it is virtual, and has a provider
	}
	if failure := h.lists.failureOf(policy.uris); failure != "" && w.State == "latest" {
		return false, fmt.Errorf("cannot tell whether it is the latest: %s", failure)
	}
	return !w.now.configured() || policy.candidate != w.now.version, nil
}

func (p *Package) Diff(ctx context.Context, h *Host) ([]Change, error) {
	w, err := p.work(ctx, h)
	if err != nil {
		return nil, err
	}
	var changes []Change
	add := func(needed bool, summary string) {
		if needed {
			changes = append(changes, Change{Summary: summary})
		}
	}
	add(w.answer, "give debconf its answers")
	add(w.unhold && !w.hold, "release the hold")
	add(w.install && !w.now.configured(), strings.TrimSpace("install "+p.Version))
	add(w.install && w.now.configured(), fmt.Sprintf("change version %s to %s", w.now.version, p.Version+strings.TrimPrefix(p.State, "present")))
	add(w.remove, "remove")
	add(w.purge, "purge its configuration")
	add(w.hold && !w.now.held(), "hold")
	return changes, nil
}

// selections is the input of debconf-set-selections.
func (p *Package) selections() string {
	owner, _, _ := strings.Cut(p.Name, ":")
	return owner + " " + strings.Join(p.Debconf, "\n"+owner+" ") + "\n"
}

// receipt names the file that has the hash of the answers that were last given. debconf cannot
// say, as many packages overwrite its values from their configuration.
func (p *Package) receipt(h *Host) (path string, hash []byte) {
	return filepath.Join(h.StateDir, "debconf-"+p.Name), fmt.Appendf(nil, "%x\n", sha256.Sum256([]byte(p.selections())))
}

func (p *Package) hasAnswered(h *Host) bool {
	path, hash := p.receipt(h)
	stored, _ := os.ReadFile(path) // with none, it has not
	return slices.Equal(stored, hash)
}
