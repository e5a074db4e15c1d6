package site

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"lull/converge/resource"
	"lull/model"
	"lull/model/needs"
)

func desk(name string, gib int64) needs.Facts {
	return needs.Of(model.Host{Name: name, Facts: model.Facts{Cores: 4, MemBytes: gib << 30, CPUFlags: []string{"avx2"}}})
}

// directory takes names and contents in turn. Unless they say otherwise, every host has the role "a".
func directory(files ...string) fstest.MapFS {
	dir := fstest.MapFS{}
	for file := range slices.Chunk(files, 2) {
		dir[file[0]] = &fstest.MapFile{Data: []byte(file[1]), Mode: 0o644}
	}
	if !slices.ContainsFunc(files, func(name string) bool { return strings.HasPrefix(strings.ToLower(name), "site.") }) {
		dir["site.yaml"] = &fstest.MapFile{Data: []byte("- roles: [a]\n")}
	}
	return dir
}

func mustPlan(t *testing.T, dir fs.FS, facts needs.Facts) *Plan {
	t.Helper()
	plan, err := Read(dir).CheckedPlan(facts)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func planOf(t *testing.T, resources string) *Plan {
	t.Helper()
	return mustPlan(t, directory("a.yaml", "resources:\n"+resources), desk("desk1", 8))
}

func ids(plan *Plan) (all []string) {
	for _, step := range plan.Steps {
		all = append(all, step.ID)
	}
	return all
}

func resources(plan *Plan) (all []resource.Resource) {
	for _, step := range plan.Steps {
		all = append(all, step.Resource)
	}
	return all
}

func expect(t *testing.T, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

const (
	labSite = `
- roles: [base]
- hosts: name startsWith "b12-"
  labels: {room: b12}
- hosts: mem >= 8G && labels.room == "b12"
  roles: [ocean]
  vars: {scratch: /var/scratch}
`
	labBase  = "vars: {scratch: /scratch}\nresources:\n  - package: chrony\n"
	labOcean = `description: Compilers and libraries for the ocean model
include: [base]
resources:
  - package: [gfortran, libnetcdff-dev]
  - file: "{{ .vars.scratch }}/README"
    template: readme
  - directory: "{{ .vars.scratch }}"
    mode: 1777
  - service: chrony
    enabled: yes
  - file: /etc/chrony/conf.d/lab.conf
    content: |
      server {{ ntp }} iburst
    require: package:chrony
    notify: service:chrony.service
  - package: chrony
  - exec: tune
    when: '"avx512f" in cpu.flags'
    before: package:gfortran
`
	labReadme = "{{ .facts.name }} in {{ .facts.labels.room }}\nhas {{ .facts.cores }} cores\n"
)

func labDirectory() fstest.MapFS {
	return directory("site.yaml", labSite, "base.yaml", labBase, "ocean.yaml", labOcean, "files/readme", labReadme, "README.md", "{", ".#base.yaml", "{")
}

func TestEachHostGetsItsOwnPlan(t *testing.T) {
	expect(t, "a small desk", ids(mustPlan(t, labDirectory(), desk("b12-1", 4))), "[package:chrony]")
	plan := mustPlan(t, labDirectory(), desk("b12-2", 8))
	expect(t, "a large desk", ids(plan), "[package:chrony package:gfortran package:libnetcdff-dev "+
		"directory:/var/scratch file:/var/scratch/README file:/etc/chrony/conf.d/lab.conf service:chrony]")
	expect(t, "group and labels", []any{plan.Group(), plan.Labels}, "[base ocean map[room:b12]]")
	expect(t, "template", *plan.Steps[4].Resource.(*resource.File).Content, "b12-2 in b12\nhas 4 cores\n")
	expect(t, "content", *plan.Steps[5].Resource.(*resource.File).Content, "server {{ ntp }} iburst\n")
	expect(t, "notified", plan.Steps[5].Notifies[0].ID, "service:chrony")
}

func TestRolesAsPeopleSaveThem(t *testing.T) {
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	shouting := strings.NewReplacer("mode:", "Mode:", "- package:", "- Package:", "yes", "Yes", "[base]", "[Base]", "require: package", "require: Package")
	clean := mustPlan(t, labDirectory(), desk("b12-2", 8))
	saved := mustPlan(t, directory(
		"Site.YML", windows("---\n"+labSite+"\n\n"), "BASE.yml", windows(labBase+"---\n"), "ocean.yaml", windows(shouting.Replace(labOcean)),
		"Files/readme", windows(labReadme)), desk("b12-2", 8))
	if !reflect.DeepEqual(resources(saved), resources(clean)) {
		t.Errorf("got %v, want %v", ids(saved), ids(clean))
	}
}

func TestScalarsAreTakenAsWritten(t *testing.T) {
	for _, mode := range []string{"644", "0644", `"0644"`, "0o644", "00644"} {
		expect(t, mode, *planOf(t, "- file: /a\n  mode: "+mode).Steps[0].Resource.(*resource.File).Mode, 0o644)
	}
	expect(t, "version", planOf(t, "- package: ab\n  version: 1.10").Steps[0].Resource.(*resource.Package).Version, "1.10")
	expect(t, "names", ids(planOf(t, "- package: [g++, libstdc++6, 'libc6:i386', 7zip]")), "[package:g++ package:libstdc++6 package:libc6:i386 package:7zip]")
	plan := mustPlan(t, directory("a.yaml", `
vars: {v: 1.10, m: 0640, root: no, off: false, n: 3, tools: [vim, git], odd: "it's"}
resources:
  - package: "{{ .vars.tools }}"
    when: vars.n > 2 && !vars.root
  - file: /a
    mode: "{{ .vars.m }}"
    template: '{{ .vars.v }} {{ .vars.root }}{{ if or .vars.root .vars.off }}!{{ end }} {{ join "," .vars.tools }} {{ quote .vars.odd }}'
`), desk("desk1", 8))
	file := plan.Steps[2].Resource.(*resource.File)
	expect(t, "variables", []any{ids(plan), *file.Mode, *file.Content}, []any{"[package:vim package:git file:/a]", 0o640, `1.10 no vim,git 'it'\''s'`})
}

func TestAnchorsAndMerges(t *testing.T) {
	plan := planOf(t, "- &first {file: /a, mode: 0600, owner: lp}\n- <<: *first\n  file: /b\n  mode: 0640\n")
	second := plan.Steps[1].Resource.(*resource.File)
	expect(t, "merged", []any{second.Path, *second.Mode, second.Owner}, []any{"/b", 0o640, "lp"})
}

func TestWhatGoesIsRemovedBeforeItsParent(t *testing.T) {
	plan := planOf(t, "- {directory: /a, state: absent}\n- {file: /a/b/c, state: absent}\n- {directory: /m}\n- {mount: /m, device: d, type: t}\n")
	expect(t, "order", ids(plan), "[file:/a/b/c directory:/a mount:/m directory:/m]")
}

func mistakesIn(dir fs.FS) []string {
	_, err := Read(dir).CheckedPlan(desk("desk1", 8))
	mistakes, _ := errors.AsType[Mistakes](err)
	return mistakes.Lines()
}

func TestAMistakeHasItsLineAndItsRemedy(t *testing.T) {
	for written, want := range map[string]string{
		"- file: /a\n  mod: 0644":                                                    `a.yaml:3: file has no field "mod"; did you mean "mode"?`,
		"- package: vim\n  ensure: latest":                                           `a.yaml:3: package has no field "ensure"; did you mean "state"?`,
		"- fiel: /a\n  group: lp":                                                    `a.yaml:2: there is no kind of resource "fiel"; did you mean "file"?`,
		"- package: vim\n  service: ssh":                                             `a.yaml:3: package has no field "service"; to begin another`,
		"- package: vim\n- require: exec:a":                                          `a.yaml:3: this item has no kind`,
		"- vim":                                                                      `a.yaml:2: a resource begins with its kind`,
		"- package: vim-":                                                            `a.yaml:2: "vim-" is not a package name`,
		"- package: -oFoo":                                                           `is not a package name`,
		"- package: libc6:i368":                                                      `did you mean "i386"?`,
		"- package: vim\n  state: presnt":                                            `a.yaml:3: state cannot be "presnt"; did you mean "present"?`,
		"- file: /a\n  mode: 0644\n  Mode: 0600":                                     `a.yaml:4: "Mode" is given twice, here and on line 3`,
		"- file: /a\n\tmode: 0644":                                                   `a.yaml:3: this line is indented with a tab`,
		"- file: /a\n  mode: 0688":                                                   `a.yaml:3: "0688" is not an octal mode`,
		"- file: etc/a":                                                              `a.yaml:2: "etc/a" is not a full path`,
		"- directory: /srv/../etc":                                                   `is not a full path`,
		"- file: {{ .vars.a }}":                                                      `put quotes round it`,
		"- file: /a\n  content: #!/bin/sh":                                           `a.yaml:3: content has no value`,
		"- exec: a\n  unless: ! test -e /a":                                          `a.yaml:3: YAML would drop the !`,
		"- exec: a\n  unless: ''":                                                    `a.yaml:3: unless is empty`,
		"- exec: a\n  refreshonly: maybe":                                            `a.yaml:3: "maybe" is neither true nor false`,
		"- file: /a\n  source: mtod":                                                 `a.yaml:3: there is no files/mtod; did you mean "motd"?`,
		"- file: /a\n  source: ../a.yaml":                                            `is outside files/`,
		"- file: /a\n  source: motd\n  content: a":                                   `only one of content, source and template`,
		"- file: /a\n  template: motd":                                               `a.yaml:3: files/motd: line 2 of the template: there is no .facts.nmae; did you mean "name"?`,
		"- file: '/{{ .vars.dri }}'\nvars: {dir: a}":                                 `a.yaml:2: there is no .vars.dri; did you mean "dir"?`,
		"- exec: 'docker ps --format {{.Names}}'":                                    `for the braces themselves`,
		"- exec: a\n  when: core > 2":                                                `a.yaml:3: there is no fact "core"; did you mean "cores"?`,
		"- exec: a\n  when: vars.gpu":                                                `a.yaml:3: there is no vars.gpu`,
		"- file: /a\n  when: cores > 99\n  mode: rw":                                 `a.yaml:4: "rw" is not an octal mode`,
		"- package: chrony\n- exec: a\n  require: chrony":                            `a.yaml:4: there is no resource "chrony"; did you mean "package:chrony"?`,
		"- file: /a\n- exec: a\n  notify: file:/a":                                   `a.yaml:4: file:/a cannot be notified`,
		"- exec: a\n  require: exec:b\n- exec: b\n  require: exec:a":                 `a.yaml:2: there is a cycle: exec:a (a.yaml:2) comes after exec:b (a.yaml:4) comes after exec:a`,
		"- {file: /a, content: a}\n- {line: b, path: /a, text: b}":                   `a.yaml:3: line:b and file:/a, at a.yaml:2, would undo each other`,
		"- {directory: /a/}\n- {link: /a, target: b}":                                `would undo each other`,
		"- {directory: /a, state: absent}\n- {file: /a/b}":                           `a.yaml:3: file:/a/b lies beneath directory:/a, which a.yaml:2 removes`,
		"- {directory: /etc, purge: true}":                                           `would wreck the machine`,
		"- {file: /a, content: s, sensitive: true, mode: 644}":                       `would let any user at sensitive content`,
		"- {cron: a.b, schedule: '@daily', command: a}":                              `cron would ignore`,
		"- {cron: a, schedule: '61 * * * *', command: a}":                            `is not a schedule`,
		"- {ssh_key: a, user: root, key: ssh-ed25519 AAAA}":                          `not a whole public key`,
		"- {ssh_key: a, key: ssh-rsa AAAAB3NzaC1yc2E=}":                              `ssh_key needs the field user`,
		"- {user: a, password: hunter2}":                                             `password must be a hash`,
		"- {file: /a, template: '{{ index .vars.ip .facts.name }}'}\nvars: {ip: {}}": `a.yaml:2: index .vars.ip .facts.name: there is no entry "desk1"`,
		"- {exec: a, when: os.version == vars.v}\nvars: {v: 12}":                     `a.yaml:2: vars.v is the int 12`,
		"- exec: a\nvars: {country: NO}":                                             `a.yaml:3: NO may be a boolean or text`,
		"- {file: /etc/fstab, content: a}\n- {mount: /m, device: d, type: t}":        `would undo each other in /etc/fstab`,
		"- exec: a\ninclude: bse":                                                    `a.yaml:3: there is no role "bse"`,
		"- exec: a\ninclude: a":                                                      `a.yaml:3: the includes form a cycle: a → a`,
	} {
		got := mistakesIn(directory("a.yaml", "resources:\n"+written+"\n", "files/motd", "hello\n{{ .facts.nmae }}\n"))
		if len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%s\n got %q\nwant %q", written, got, want)
		}
	}
}

func TestWhatPastingAndAFailedSaveLeave(t *testing.T) {
	for written, want := range map[string]string{
		"": "site.yaml: it is empty", "```yaml\n- roles: []\n```": "site.yaml:1: this is a Markdown fence", "- hosts:\u00a0true\n  roles: []": "site.yaml:1: this line has a no-break space",
	} {
		if got := mistakesIn(directory("site.yaml", written)); len(got) != 1 || !strings.HasPrefix(got[0], want) {
			t.Errorf("%q: got %q", written, got)
		}
	}
}

func TestEveryMistakeIsReportedInOnePass(t *testing.T) {
	got := mistakesIn(directory(
		"site.yaml", "- roles: [a]\n- host: x\n- hosts: mem > 1T\n  roles: [big]\n",
		"a.yaml", "resources:\n- file: /etc/motd\n  content: a\n- package: vim-\n  hodl: yes\n",
		"big.yaml", "resources:\n- file: /etc/motd\n  content: b\n",
		"broken.yaml", "resources: [\n", "unused.yaml", "resources:\n- link: /a\n", "unused.yml", ""))
	want := []string{
		"a.yaml:4: \"vim-\"", "a.yaml:5: package has no", "big.yaml:2: file:/etc/motd is declared with another content at a.yaml:2",
		"broken.yaml:1: ", "site.yaml:2: an entry has no field \"host\"", "unused.yaml:2: a link needs a target", "unused.yml: unused.yaml has the same name",
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func TestWhatDependsOnTheHostIsNoMistakeElsewhere(t *testing.T) {
	dir := directory(
		"site.yaml", "- roles: [a]\n- {hosts: 'name == \"desk2\"', roles: [b]}\n- {hosts: 'name == \"desk3\"', roles: [c]}\n- {hosts: cores > 1, vars: {server: head}}\n",
		"a.yaml", "vars: {key: ''}\nresources:\n- {ssh_key: a, user: root, key: '{{ .vars.key }}', when: 'vars.key != \"\"'}\n",
		"b.yaml", "resources:\n- {file: /a, source: '{{ .facts.name }}.conf'}\n- {exec: 'ping {{ .vars.server }}', require: 'ssh_key:a'}\n",
		"c.yaml", "resources:\n- {file: /a, source: '{{ .facts.name }}.conf', mode: 600}\n",
		"files/desk2.conf", "")
	expect(t, "on desk1", mistakesIn(dir), "[]")
	expect(t, "on desk2", ids(mustPlan(t, dir, desk("desk2", 8))), "[file:/a exec:ping head]")
	if _, err := Read(dir).Plan(desk("desk3", 8)); err == nil || !strings.Contains(err.Error(), "c.yaml:2: there is no files/desk3.conf") {
		t.Errorf("on desk3: got %v", err)
	}
}

func TestARehearsalAssumesNothingOfTheRealHosts(t *testing.T) {
	dir := directory("site.yaml", `
- {roles: [a], vars: {ip: {head: {lan: 10.0.0.1}}}}
- {hosts: name == "head", roles: [server], vars: {conf: head}, labels: {gpu: big}}
- {hosts: name != "head", vars: {conf: desk}}`,
		"a.yaml", `
vars: {conf: ""}
resources:
- {file: /mode, content: client, when: name != "head"}
- {file: /gpu, content: a, when: labels.gpu == "big"}
- {file: /gpu, content: b, when: labels.gpu != "big"}
- {file: /conf, source: "{{ .vars.conf }}"}`,
		"server.yaml", "resources:\n- {file: /mode, content: server}\n- {file: /ip, template: '{{ (index .vars.ip .facts.name).lan }}'}",
		"files/head", "", "files/desk", "")
	expect(t, "on desk1", mistakesIn(dir), "[]")
	expect(t, "on head", ids(mustPlan(t, dir, desk("head", 8))), "[file:/gpu file:/conf file:/mode file:/ip]")
}

func TestAParentComesForwardSoThatItsChildKeepsItsPlace(t *testing.T) {
	plan := planOf(t, "- file: /a/conf\n- exec: read\n- user: owner\n- {directory: /a, require: 'user:owner'}\n")
	expect(t, "order", ids(plan), "[user:owner directory:/a file:/a/conf exec:read]")
}

func TestASecretStaysOutOfMistakes(t *testing.T) {
	got := mistakesIn(directory("a.yaml", "resources:\n- {file: /a, sensitive: yes, template: 'pass={{hunter2}}'}\n- {user: a, password: hunter2}\n- {package: ab, debconf: hunter2}\n"))
	if len(got) != 3 || strings.Contains(strings.Join(got, ""), "hunter2") {
		t.Errorf("got %q", got)
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	bomb := "vars:\n  a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 25; i++ {
		bomb += fmt.Sprintf("  a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for written, want := range map[string]string{
		bomb: "aliases expanded",
		"vars:\n  a: &a " + strings.Repeat("x", 1<<20) + "\n  b: [" + strings.Repeat("*a, ", 40) + "]": "aliases expanded",
		"vars: &a {a: *a}": "an alias contains itself",
		"vars: {a: " + strings.Repeat("[", 40) + strings.Repeat("]", 40) + "}": "32 levels",
		strings.Repeat("[", 1<<20):          "32 levels",
		strings.Repeat("#", maxFileBytes+1): "over the limit of 4M",
		"resources:\n- file: /a\n  template: '{{ range 100000 }}" + strings.Repeat("x", 1000) + "{{ end }}'": "limit of 64M",
	} {
		if got := mistakesIn(directory("a.yaml", written)); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%.40s: got %.300q, want %q", written, got, want)
		}
	}
	expect(t, "mistakes in a file that is wrong throughout", len(mistakesIn(directory("a.yaml", "resources:\n"+strings.Repeat("- a: b\n", 5000)))), mostMistakes)
}

func TestAnArchiveGivesTheSamePlan(t *testing.T) {
	dir := labDirectory()
	dir["files/bin/tool"], dir["files/empty"], dir["files/.git/config"] = &fstest.MapFile{Mode: 0o700}, &fstest.MapFile{Mode: fs.ModeDir}, &fstest.MapFile{}
	var packed bytes.Buffer
	if err := Read(dir).Pack(&packed); err != nil {
		t.Fatal(err)
	}
	archive, err := zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
	if err != nil {
		t.Fatal(err)
	}
	var members []string
	for _, member := range archive.File {
		members = append(members, fmt.Sprint(member.Name, member.Mode()&0o100 != 0 && !member.Mode().IsDir()))
	}
	expect(t, "members", members, "[base.yamlfalse files/false files/bin/false files/bin/tooltrue files/empty/false files/readmefalse ocean.yamlfalse site.yamlfalse]")
	if got, want := mustPlan(t, archive, desk("b12-2", 8)), mustPlan(t, dir, desk("b12-2", 8)); !reflect.DeepEqual(resources(got), resources(want)) {
		t.Errorf("got %v, want %v", ids(got), ids(want))
	}
}

func FuzzRead(f *testing.F) {
	f.Add(labSite, labOcean)
	f.Add("- roles: [ocean]", "resources:\n- &a {cron: a, schedule: '*/5 1-3 * jan mon', command: b}\n- {<<: *a, cron: b, require: 'cron:a'}\n- {ssh_key: k, user: u, key: a}")
	f.Fuzz(func(t *testing.T, entries, role string) {
		if strings.Contains(role, "range") {
			return // a template may loop for as long as its author likes
		}
		plan, err := Read(directory("site.yaml", entries, "base.yaml", labBase, "ocean.yaml", role, "files/readme", labReadme)).CheckedPlan(desk("b12-2", 8))
		if err != nil {
			return
		}
		for i, step := range plan.Steps {
			for _, earlier := range step.After {
				if !slices.Contains(plan.Steps[:i], earlier) {
					t.Errorf("%s comes before %s", step.ID, earlier.ID)
				}
			}
		}
	})
}

func TestRolesGoByAHostsOwnLabelsAndNotByWhatChanges(t *testing.T) {
	host := model.Host{Name: "desk1", Roles: []string{"old"}, Labels: map[string]string{"stale": "x"}, OwnLabels: map[string]string{"room": "b12"}}
	plan := mustPlan(t, directory(
		"site.yaml", `[{labels: {room: a1, rack: r4}}, {hosts: '"b12" in tags && "r4" in tags && "old" not in tags', roles: [a]}]`,
		"a.yaml", `resources: [{directory: '/{{ join "-" .facts.tags }}'}]`), needs.ForRoles(host))
	expect(t, "steps and labels", []any{ids(plan), plan.Labels}, "[[directory:/a-b12-desk1-r4-rack-room] map[rack:r4 room:a1]]")
	for want, dir := range map[string]fs.FS{
		`cannot depend on "disk"`:  directory("site.yaml", "- hosts: disk > 1G"),
		`cannot depend on "speed"`: directory("site.yaml", "- roles: [a]", "a.yaml", "resources: [{directory: /a, when: speed > 1}]"),
		"there is no .facts.link":  directory("site.yaml", "- roles: [a]", "a.yaml", `resources: [{directory: "/{{ .facts.link }}"}]`),
	} {
		if _, err := Read(dir).CheckedPlan(needs.ForRoles(host)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
