package batch

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"lull/model/needs"
)

var logicToken = regexp.MustCompile(`&&?|\|\|?|[()]|(?:[^&|()!]|!=)+|!`)

// translate rewrites tests that are joined by &, |, ! and parentheses as an expression over facts.
func translate(text string, test func(string) (string, error)) (string, error) {
	if len(text) > needs.MaxBytes {
		return "", fmt.Errorf("it is over %d bytes; give the hosts a label, and name that", needs.MaxBytes)
	}
	var out strings.Builder
	negated := false
	for _, token := range logicToken.FindAllString(text, -1) {
		switch token = strings.TrimSpace(token); token {
		case "":
			continue
		case "&", "&&", "|", "||":
			out.WriteString(" " + token[:1] + token[:1] + " ")
		case "!", "(", ")":
			out.WriteString(token)
		default:
			written, err := test(token)
			if err != nil {
				return "", err
			}
			if written = cmp.Or(written, "true"); negated {
				written = "(" + written + ")"
			}
			out.WriteString(written)
		}
		negated = token == "!"
	}
	if parsed, err := needs.Parse(out.String()); err != nil || parsed == nil {
		return "", fmt.Errorf("%.80q is not a whole condition on hosts; check its operators and parentheses", text)
	}
	return out.String(), nil
}

var (
	featureName = regexp.MustCompile(`^[\w.:=+-]+$`)
	innermost   = regexp.MustCompile(`\([^()]*\)`)
)

// features translates names of features, as Slurm and Moab join them.
func features(text string) (string, error) {
	text = strings.ReplaceAll(text, ",", "&")
	test, err := translate(text, func(name string) (string, error) {
		if !featureName.MatchString(name) {
			return "", fmt.Errorf("%.40q is not the name of a feature; for counts of hosts use --group, and for hosts that are alike --same", name)
		}
		return hasTag(name), nil
	})
	// Slurm reads a|b&c from left to right, and Lull would read & first.
	for rest := "(" + text + ")"; err == nil && innermost.MatchString(rest); {
		rest = innermost.ReplaceAllStringFunc(rest, func(level string) string {
			if or := strings.Index(level, "|"); or >= 0 && strings.Contains(level[or:], "&") {
				err = fmt.Errorf("%.80q could be read in two ways; add parentheses", text)
			}
			return ""
		})
	}
	return test, err
}

func needFeatures(d *draft, text string) error {
	test, err := features(text)
	return cmp.Or(err, d.need("features", test))
}
