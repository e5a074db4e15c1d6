package batch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"lull/model"
)

var (
	// taskDirective asks for something like an option, since a comment may begin with the word lull.
	taskDirective = regexp.MustCompile(`^(?:(?i:#lull)(?:[\s\x{a0}]+(\p{Pd}+\pL.*)|(--\pL.*))|#LULL[\s\x{a0}]+((?:name|after)[\s=].*))$`)
	// spacedDirective is a slip, or else how people switch off a directive of PBS or Slurm.
	spacedDirective = regexp.MustCompile(`^#[ \t]+LULL[ \t]+--(?:name|after)\b`)
)

func (f *taskFile) readComment(text string) error {
	if spacedDirective.MatchString(text) {
		return errors.New(`the space after "#" leaves it unclear whether this directive counts; write #LULL, or ##LULL to switch it off`)
	}
	match := taskDirective.FindStringSubmatch(text)
	if match == nil {
		return nil
	}
	f.directed = cmp.Or(f.directed, f.line)
	if err := f.readDirective(match[1] + match[2] + match[3]); err != nil {
		return fmt.Errorf("cannot use the #LULL directive: %w", err)
	}
	return nil
}

func (f *taskFile) readDirective(text string) error {
	words, err := grammar{}.split(text)
	for err == nil && len(words) > 0 {
		option, value, joined := strings.Cut(words[0], "=")
		if words = words[1:]; !joined && len(words) > 0 && !strings.HasPrefix(words[0], "--") {
			value, words = words[0], words[1:]
		}
		switch strings.ToLower(option) {
		case "--name":
			err = f.setName(value)
		case "--after":
			err = f.addAfter(splitList(value))
		default:
			err = fmt.Errorf(`%.40q is not a task's option; write --name NAME or --after A,B, and give a farm's options to "lull farm"`, option)
		}
	}
	if err != nil {
		return err
	}
	// The command has yet to come.
	return model.TaskSpec{Command: ":", Name: f.next.Name, After: f.next.After}.Validate()
}

func (f *taskFile) setName(name string) error {
	switch {
	case name == "":
		return errors.New("--name has no value; give a name")
	case f.next.Name != "":
		return fmt.Errorf("the next task is already named %.64q; give it one name", f.next.Name)
	}
	f.next.Name = name
	return nil
}

func (f *taskFile) addAfter(others []string) error {
	if len(others) == 0 {
		return errors.New("--after has no value; give the names or numbers of earlier tasks")
	}
	for _, other := range others {
		switch number, err := strconv.Atoi(other); {
		case err == nil && (number < 1 || number > f.count):
			return fmt.Errorf("--after %d is no earlier task, since the next is task %d; tasks count from 1, without blank lines and comments", number, f.count+1)
		case err == nil:
			other = strconv.Itoa(number)
		case !f.names[other]:
			remedy := `put "#LULL --name" above such a task, further up`
			if near := model.Nearest(other, slices.Collect(maps.Keys(f.names))); near != "" {
				remedy = fmt.Sprintf("did you mean %q?", near)
			}
			return fmt.Errorf("no earlier task is named %.64q; %s", other, remedy)
		}
		f.next.After = append(f.next.After, other)
	}
	return nil
}
