package site

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"lull/converge/resource"
	"lull/model"
)

// siteEntry, roleFile and common define the rest of the language, as package resource does the kinds.
type siteEntry struct {
	Hosts  string            `field:"hosts,literal" doc:"An expression over facts. By default every host."`
	Roles  *yaml.Node        `field:"roles" doc:"The roles that those hosts get."`
	Vars   *yaml.Node        `field:"vars" doc:"Variables. They override the roles' own, and those of earlier entries."`
	Labels map[string]string `field:"labels,literal" doc:"Labels, which expressions read as labels.NAME."`
}

type roleFile struct {
	Description string     `field:"description,literal" doc:"What the role is for."`
	Include     *yaml.Node `field:"include" doc:"Roles that come before this one."`
	Vars        *yaml.Node `field:"vars" doc:"Defaults for variables."`
	Resources   *yaml.Node `field:"resources" doc:"What a host should have, in order."`
}

type common struct {
	When       string   `field:"when,literal" doc:"An expression over facts and vars. Where it is false, the resource is left out."`
	Require    []string `field:"require" doc:"Resources, each as KIND:TITLE, that must succeed first."`
	Before     []string `field:"before" doc:"Resources that require this one."`
	Notify     []string `field:"notify" doc:"Services and execs that come after this one, and are refreshed if it changes."`
	Subscribe  []string `field:"subscribe" doc:"Resources that notify this one."`
	Disruptive bool     `field:"disruptive" doc:"A change waits until no one is logged in, and jobs have moved away."`
	Reboot     bool     `field:"reboot" doc:"After a change, the host shows as needing a reboot."`
}

// A field is one tagged field of a struct.
type field struct {
	reflect.StructField
	name, doc               string
	enum                    []string
	required, path, literal bool
}

// A form is a struct's fields, by name.
type form map[string]field

func formOf(sample any) form {
	fields := form{}
	for _, declared := range reflect.VisibleFields(reflect.TypeOf(sample).Elem()) {
		words := strings.Split(declared.Tag.Get("field"), ",")
		f := field{
			StructField: declared, name: words[0], doc: declared.Tag.Get("doc"),
			required: slices.Contains(words[1:], "required"), path: slices.Contains(words[1:], "path"), literal: slices.Contains(words[1:], "literal"),
		}
		if choices, isEnum := declared.Tag.Lookup("enum"); isEnum {
			f.enum = strings.Split(choices, "|")
		}
		if f.name != "" {
			fields[f.name] = f
		}
	}
	return fields
}

func (f field) choices() []string {
	return slices.DeleteFunc(slices.Clone(f.enum), func(choice string) bool { return choice == "" })
}

func (f form) has(name string) bool {
	_, found := f[name]
	return found
}

// suggest also knows the words that Puppet and Ansible use.
func suggest(name string, forms ...form) string {
	var known []string
	for _, f := range forms {
		known = slices.AppendSeq(known, maps.Keys(f))
	}
	ours := map[string]string{"ensure": "state", "src": "source", "cmd": "command", "regexp": "match", "fstype": "type", "validate_cmd": "validate"}
	if slices.Contains(known, ours[name]) {
		name = ours[name]
	}
	return model.Suggest(name, known)
}

// A kind is a kind of resource.
type kind struct {
	name string
	typ  reflect.Type
	form form
}

func kinds() map[string]*kind {
	all := map[string]*kind{}
	for name, sample := range resource.Kinds() {
		all[name] = &kind{name, reflect.TypeOf(sample).Elem(), formOf(sample)}
	}
	return all
}
