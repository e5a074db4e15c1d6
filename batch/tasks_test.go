package batch

import (
	"errors"
	"io"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"lull/model"
)

func readTasks(r io.Reader) (tasks []model.TaskSpec, err error) {
	for task, err := range Tasks("t.txt", r) {
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, task)
	}
	return tasks, nil
}

const cleanTasks = `#LULL --name mesh
./mesh 'é #1'
echo \\
#LULL --name=run --after mesh,2
./run 1
#LULL --name run
#LULL --after mesh
./run 2 # slow
#LULL --after run
./sum
`

func TestATaskFileAsPeopleSaveIt(t *testing.T) {
	want := []model.TaskSpec{
		{Command: "./mesh 'é #1'", Name: "mesh"},
		{Command: `echo \\`},
		{Command: "./run 1", Name: "run", After: []string{"mesh", "2"}},
		{Command: "./run 2 # slow", Name: "run", After: []string{"mesh"}},
		{Command: "./sum", After: []string{"run"}},
	}
	ends := func(end string) string { return strings.ReplaceAll(cleanTasks, "\n", end) }
	for name, text := range map[string]string{
		"clean":           cleanTasks,
		"CRLF":            ends("\r\n"),
		"CRLF twice over": ends("\r\r\n"),
		"CR":              ends("\r"),
		"BOM":             utf8Mark + cleanTasks,
		"joined files":    ends("\n" + utf8Mark),
		"no last newline": strings.TrimSpace(cleanTasks),
		"blanks":          ends(" \t\u00a0\n\t "),
		"blank lines":     "\n" + ends("\n\n \n"),
		"comments":        "#!/bin/sh\n" + ends("\n# a comment \\\n##LULL --after none\n#SBATCH -n 4\n"),
		"the word lull":   ends("\n# lull farm --repeatable t.txt\n#lull runs these\n#LULL - tasks\n#LULL\n#lull-worker\n#lullaby --name x\n"),
		"letter case":     strings.NewReplacer("#LULL", "#lull", "--after", "--AFTER").Replace(cleanTasks),
		"loose values":    strings.NewReplacer("mesh,2", "mesh, 02 # both", "--name mesh", `--name "mesh"`).Replace(cleanTasks),
		"a long file":     strings.Repeat("# padding\r\n", maxTaskLineBytes/10) + ends("\r\n"),
	} {
		if got, err := readTasks(iotest.HalfReader(strings.NewReader(text))); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestMistakesInATaskFile(t *testing.T) {
	for text, want := range map[string]string{
		"":                                            "t.txt: it is empty",
		"\r\n# only this\n":                           "t.txt: it is empty",
		"\xff\xfea\x00\n\x00":                         "t.txt: it is saved as UTF-16",
		"e\x00c\x00h\x00o\x00":                        "t.txt: it is saved as UTF-16",
		"\x7fELF\x02\x01\x00":                         "t.txt: it is a binary file",
		"a\n\necho \xe9\n":                            "t.txt:3: .*not UTF-8",
		"a\r\nb \\ \r\nc\r\n":                         "t.txt:2: .*backslash, which is ambiguous",
		"a\rb\rc\n":                                   "t.txt:1: .*carriage return",
		"a\n#LULL --name x\n#LULL --after 1":          "t.txt:2: no task follows",
		"#LULL --nmae x\na":                           `t.txt:1: .*"--nmae" is not a task's option`,
		"#LULL --time 1h\na":                          `t.txt:1: .*to "lull farm"`,
		"#LULL name x\na":                             `t.txt:1: .*"name" is not`,
		"#LULL –name x\na":                            `t.txt:1: .*"–name" is not`,
		"# LULL --name x\na":                          "t.txt:1: .*write #LULL, or ##LULL",
		"#LULL --name two words\na":                   `t.txt:1: .*"words" is not`,
		"#LULL --name 7\na":                           `t.txt:1: .*"7", will not do`,
		"#LULL --name 'x\na":                          "t.txt:1: .*quote",
		"a\n#LULL --name --after 1\nb":                "t.txt:2: .*--name has no value",
		"a\n#LULL --after\nb":                         "t.txt:2: .*--after has no value",
		"#LULL --name x\n#LULL --name y\na":           `t.txt:2: .*already named "x"`,
		"#LULL --name x --after x\na":                 `t.txt:1: .*no earlier task is named "x"`,
		"#LULL --name mesh\na\n#LULL --after Mesh\nb": `t.txt:3: .*did you mean "mesh"`,
		"a\n\n#LULL --after 2\nb":                     "t.txt:3: .*the next is task 2",
		"a\n#LULL --after 0\nb":                       "t.txt:2: .*no earlier task",

		"a\n" + strings.Repeat("x", model.MaxCommandBytes+1):                    "t.txt:2: .*put it in a script",
		"a\n" + strings.Repeat("x", 2*maxTaskLineBytes):                         "t.txt:2: .*put it in a script",
		"a\n#LULL --after " + strings.Repeat("1,", model.MaxTaskAfter) + "1\nb": "t.txt:2: .*give those one name",
		strings.Repeat("a\n", model.MaxFarmTasks+1):                             "t.txt:2000001: .*several farms",
	} {
		var err error
		for _, err = range Tasks("t.txt", strings.NewReader(text)) {
		}
		if err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}

func TestATaskFileThatBreaksOffGivesNoHalfCommand(t *testing.T) {
	broken := errors.New("input/output error")
	text := strings.Repeat("rm -r scratch/1\n", maxTaskLineBytes/10) + "rm -r scratch"
	var last error
	for task, err := range Tasks("t.txt", io.MultiReader(strings.NewReader(text), iotest.ErrReader(broken))) {
		if last = err; err == nil && task.Command != "rm -r scratch/1" {
			t.Errorf("got the task %q", task.Command)
		}
	}
	if !errors.Is(last, broken) {
		t.Errorf("the last error is %v", last)
	}
}

func FuzzTasks(f *testing.F) {
	for _, seed := range []string{cleanTasks, utf8Mark + "a\r\n#lull --after 1\r\nb", "a\rb\\", "#LULL --name 'x' \\\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tasks, err := readTasks(strings.NewReader(text))
		if err != nil {
			if !strings.Contains(err.Error(), "t.txt:") || strings.Contains(err.Error(), "\n") {
				t.Fatalf("the error is %q", err)
			}
			return
		}
		var clean strings.Builder
		for _, task := range tasks {
			if err := task.Validate(); err != nil {
				t.Fatal(err)
			}
			if task.Name != "" {
				clean.WriteString("#LULL --name " + task.Name + "\r\n")
			}
			if task.After != nil {
				clean.WriteString("#LULL --after " + strings.Join(task.After, ",") + "\r\n")
			}
			clean.WriteString(task.Command + " \r\n")
		}
		if again, err := readTasks(strings.NewReader(clean.String())); err != nil || !reflect.DeepEqual(again, tasks) {
			t.Fatalf("%q, written out, reads as %q, %v", tasks, again, err)
		}
	})
}
