package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"lull/model"
)

// A record is what PBS tells of a job, node, queue or server.
type record struct {
	name       string
	attributes []attribute
}

// An attribute has a name such as queue, or with a resource such as Resource_List.mem.
type attribute struct {
	name  string
	value any
}

// A list is a value that JSON gives as an array.
type list []string

func (l list) String() string { return strings.Join(l, ", ") }

// add leaves out an empty text and a zero time, as PBS does what is unset.
func (r *record) add(name string, value any) {
	if moment, ok := value.(time.Time); value == "" || ok && moment.IsZero() {
		return
	}
	r.attributes = append(r.attributes, attribute{name, value})
}

func (a attribute) text() string {
	if moment, ok := a.value.(time.Time); ok {
		return ctime(moment)
	}
	return model.Printable(fmt.Sprint(a.value))
}

func (p *program) printRecord(r record, title, margin string) {
	p.printf("%s%s\n", title, cell(r.name))
	for _, a := range r.attributes {
		p.printf("%s%s = %s\n", margin, a.name, a.text())
	}
	p.printf("\n")
}

// xml gives the record as Torque does. The attributes of one resource list must follow each other.
func (r record) xml(kind, nameTag string) element {
	children := []element{leaf(nameTag, r.name)}
	for _, a := range r.attributes {
		if moment, ok := a.value.(time.Time); ok {
			a.value = moment.Unix()
		}
		group, resource, listed := strings.Cut(a.name, ".")
		if !listed {
			children = append(children, leaf(a.name, a.value))
			continue
		}
		if children[len(children)-1].name != group {
			children = append(children, branch(group))
		}
		last := &children[len(children)-1]
		last.children = append(last.children, leaf(resource, a.value))
	}
	return branch(kind, children...)
}

// printJSON gives records as PBS Pro does.
func (p *program) printJSON(kind string, records []record) error {
	byName := map[string]any{}
	for _, r := range records {
		fields := map[string]any{}
		for _, a := range r.attributes {
			into, name := fields, a.name
			if group, resource, listed := strings.Cut(a.name, "."); listed {
				if fields[group] == nil {
					fields[group] = map[string]any{}
				}
				into, name = fields[group].(map[string]any), resource
			}
			switch a.value.(type) {
			case int, list:
				into[name] = a.value
			default:
				into[name] = a.text()
			}
		}
		byName[r.name] = fields
	}
	encoder := json.NewEncoder(p.stdout)
	encoder.SetIndent("", "    ")
	return encoder.Encode(map[string]any{"timestamp": time.Now().Unix(), "pbs_version": version, "pbs_server": server, kind: byName})
}

func checkJSONFormat(line commandLine) error {
	if line.has("F") && !strings.EqualFold(line.value("F"), "json") {
		return fmt.Errorf("-F takes only json, not %q", line.value("F"))
	}
	return nil
}
