package manual

import (
	"os"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const checkout = "../.."

func read(t *testing.T) []Page {
	pages, err := Read(checkout)
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

func TestCommandsAreToldFromOutputAndFiles(t *testing.T) {
	page := Page{Text: strings.ReplaceAll(`
~~~console
$ lull submit job.sh  # it's quick
41
~~~
~~~sh
#!/bin/sh
mpirun ./model
~~~
~~~yaml
cores: 2
~~~
~~~sh
# First:

curl -d '{
}' \
  URL
~~~
`, "~", "`")}
	want := []Command{{"lull submit job.sh  # it's quick\n", "41\n"}, {"curl -d '{\n}' \\\n  URL\n", ""}}
	if got := page.Commands(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// anchors gives those of a page's headings, as forges make them.
func anchors(page Page) (names []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page.Prose(), -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	pages := read(t)
	for _, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(page.Prose(), -1) {
			target := page.Path
			if link[1] != "" {
				target = path.Join(path.Dir(page.Path), link[1])
			}
			_, err := os.Stat(path.Join(checkout, target))
			hasAnchor := func(other Page) bool { return other.Path == target && slices.Contains(anchors(other), link[2]) }
			if err != nil || link[2] != "" && !slices.ContainsFunc(pages, hasAnchor) {
				t.Errorf("%s: nothing is at %s", page.Path, link[0][1:])
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	pages := read(t)
	readme := pages[len(pages)-1]
	for _, page := range pages[:len(pages)-1] {
		if !strings.Contains(readme.Text, "]("+page.Path+")") {
			t.Errorf("%s has no link to %s", readme.Path, page.Path)
		}
	}
}
