package site

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"
)

const shippedRoles = "../../roles"

// validate checks YAML as an editor would.
func validate(t *testing.T, schema Schema, text string) error {
	t.Helper()
	asJSON := func(value any) any {
		encoded, err := json.Marshal(value)
		if err == nil {
			value, err = jsonschema.UnmarshalJSON(strings.NewReader(string(encoded)))
		}
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	var document any
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", asJSON(schema)); err != nil {
		t.Fatal(err)
	}
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("schema.json").Validate(asJSON(document))
}

func TestTheShippedRolesAreSoundAndFitTheSchema(t *testing.T) {
	expect(t, "mistakes", mistakesIn(os.DirFS(shippedRoles)), "[]")
	paths, _ := filepath.Glob(shippedRoles + "/*.yaml")
	expect(t, "files", len(paths), 8)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		schema := RoleSchema()
		if filepath.Base(path) == "site.yaml" {
			schema = EntriesSchema()
		}
		if err == nil {
			err = validate(t, schema, string(text))
		}
		if err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestTheSchemaRefusesWhatCheckDoes(t *testing.T) {
	for _, item := range []string{"{file: /a, mod: 644}", "{fiel: /a}", "{package: vim, state: there}", "{line: a, text: b}", "{user: a, uid: many}"} {
		if validate(t, RoleSchema(), "resources: ["+item+"]") == nil {
			t.Errorf("the schema takes %s", item)
		}
	}
}

func TestTheReferenceHasEveryField(t *testing.T) {
	page, err := os.ReadFile("../../docs/roles-reference.md")
	if err != nil {
		t.Fatal(err)
	}
	for name, k := range kinds() {
		_, section, _ := strings.Cut(string(page), "\n### "+name+"\n")
		section, _, _ = strings.Cut(section, "\n#")
		for field := range k.form {
			if field != name && !strings.Contains(section, "`"+field+"`") {
				t.Errorf("the reference lacks %s of %s", field, name)
			}
		}
	}
}
