package resource

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	keyrings   = "/etc/apt/keyrings"
	armouredAs = "-----BEGIN PGP PUBLIC KEY BLOCK-----"
)

var (
	sourceName = regexp.MustCompile(`^[\w][\w.-]*$`)
	sourceURI  = regexp.MustCompile(`^[a-z+]+:\S+$`)
)

// An AptSource is a package repository, with the key that signs it.
type AptSource struct {
	Name string `field:"apt_source" doc:"A repository in /etc/apt/sources.list.d, by a name of your choice."`
	Presence
	URI           string   `field:"uri" doc:"Where it is."`
	Suites        []string `field:"suites" doc:"Such as trixie, or ./ for a flat repository."`
	Components    []string `field:"components" doc:"By default main, unless it is flat."`
	Architectures []string `field:"architectures" doc:"By default all that the host has."`
	Key           string   `field:"key" doc:"The key that signs it: a file under files/, or armoured text. By default those that apt trusts."`
	Trusted       bool     `field:"trusted" doc:"Check no signature."`
}

func (s *AptSource) Check(sources Sources) []Flaw {
	var found flaws
	found.unless(sourceName.MatchString(s.Name), "apt_source", "apt would ignore a source named %q; use letters, digits and _ . -", s.Name)
	if s.isAbsent() {
		return found
	}
	found.unless(sourceURI.MatchString(s.URI), "uri", "a source needs a uri; write it like https://example.org/debian or file:/srv/debs")
	found.unless(len(s.Suites) > 0, "suites", "a source needs suites; give one such as trixie, or ./ for a flat repository")
	found.unlessOneLine("suites", slices.Concat(s.Suites, s.Components, s.Architectures)...)
	flat := slices.ContainsFunc(s.Suites, func(suite string) bool { return strings.HasSuffix(suite, "/") })
	found.unless(!flat || s.Components == nil && len(s.Suites) == 1, "suites", "a flat repository has one suite and no components; remove the rest")
	if !flat && s.Components == nil {
		s.Components = []string{"main"}
	}
	if s.Key != "" && !strings.Contains(s.Key, armouredAs) {
		var err error
		s.Key, err = sources.read(s.Key)
		found.add("key", err)
	}
	if strings.Contains(s.Key, armouredAs) {
		s.Key = asUnixText(s.Key)
	}
	return found
}

func (s *AptSource) listPath() string { return "/etc/apt/sources.list.d/" + s.Name + ".sources" }

// keyPaths gives the path for this form of key first. apt tells the forms by their endings.
func (s *AptSource) keyPaths() []string {
	paths := []string{keyrings + "/lull-" + s.Name + ".gpg", keyrings + "/lull-" + s.Name + ".asc"}
	if strings.Contains(s.Key, armouredAs) {
		slices.Reverse(paths)
	}
	return paths
}

func (s *AptSource) Footprints() []Footprint {
	return []Footprint{s.footprint(s.listPath(), OwnsFile), {Path: s.keyPaths()[0], Use: OwnsFile, Absent: s.isAbsent() || s.Key == ""}}
}

func (s *AptSource) entry() string {
	text := managedNotice + "Types: deb\n"
	add := func(name string, values ...string) {
		if len(values) > 0 {
			text += fmt.Sprintf("%s: %s\n", name, strings.Join(values, " "))
		}
	}
	add("URIs", s.URI)
	add("Suites", s.Suites...)
	add("Components", s.Components...)
	add("Architectures", s.Architectures...)
	if s.Key != "" {
		add("Signed-By", s.keyPaths()[0])
	}
	if s.Trusted {
		add("Trusted", "yes")
	}
	return text
}

func (s *AptSource) Diff(_ context.Context, h *Host) (changes []Change, err error) {
	gather := func(path string) func([]Change, error) {
		return func(more []Change, failure error) {
			changes, err = append(changes, within(path, more)...), cmp.Or(err, failure)
		}
	}
	unwanted := s.keyPaths()
	if s.isAbsent() {
		gather(s.listPath())(h.diffRemoval(s.listPath()))
	} else {
		if s.Key != "" {
			made, _, failure := h.diffDirectory(keyrings, asTheyAre())
			gather(keyrings)(made, failure)
			gather(unwanted[0])(h.diffFile(rootsFile(unwanted[0], s.Key)))
			unwanted = unwanted[1:]
		}
		list := rootsFile(s.listPath(), s.entry())
		list.validate, list.sensitive = validSources(s.listPath()), strings.Contains(s.URI, "@")
		gather(list.path)(h.diffFile(list))
	}
	for _, path := range unwanted {
		gather(path)(h.diffRemoval(path))
	}
	if changes != nil {
		changes = append(changes, Change{Summary: "update apt's lists", Apply: func(ctx context.Context) error {
			h.lists = nil
			return h.updateLists(ctx)
		}})
	}
	return changes, err
}

// validSources has apt read the new file together with the others. One that contradicts them, as
// with another key for the same repository, would stop every use of apt.
func validSources(path string) string {
	return `dir=$(mktemp -d) && trap 'rm -r "$dir"' EXIT &&
		find /etc/apt/sources.list.d/ -mindepth 1 -maxdepth 1 ! -path ` + path + ` -exec ln -st "$dir" {} + &&
		cp %s "$dir/` + filepath.Base(path) + `" &&
		apt-get -o Dir::Etc::SourceParts="$dir" indextargets --no-release-info >/dev/null`
}
