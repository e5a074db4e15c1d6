package batch

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"lull/model"
)

// What directives begin with.
const (
	pbsPrefix        = "#PBS"
	gridEnginePrefix = "#$"
	lsfPrefix        = "#BSUB"
	slurmPrefix      = "#SBATCH"
)

const maxDirectiveBytes = 16 << 10

// A directive is a line of a script that is meant for a batch system.
type directive struct {
	line         int
	prefix, text string
	// flaw says why its own batch system takes the line for a comment, if it does.
	flaw string
}

func (dir directive) String() string { return dir.prefix + " " + dir.text }

// directivePattern asks "#$" for a dash, since that is also how "$command" is commented out.
var directivePattern = regexp.MustCompile(`^([ \t]*)(?:(#\$)[\s\x{a0}]*(\p{Pd}.*)|(?i:(#PBS|#BSUB|#SBATCH))([\s\x{a0}\p{Pd}].*))$`)

// directives finds those of every dialect.
func (s Script) directives() (found []directive) {
	number, afterCommand, afterColon := s.skipped, false, false
	// A script that writes another for Grid Engine is not thereby one itself.
	isGridEngine, writesScript := false, false
	for line := range strings.SplitSeq(string(s.Text), "\n") {
		number++
		// To PBS a lone colon, which old scripts have for "#!", is no command.
		if content := strings.TrimSpace(line); content == ":" {
			afterColon = true
		} else if content != "" && content[0] != '#' {
			afterCommand = true
			writesScript = writesScript || !isGridEngine && strings.Contains(content, "<<")
		}
		match := directivePattern.FindStringSubmatch(line)
		if match == nil || strings.TrimSpace(match[3]+match[5]) == "" {
			continue
		}
		written := match[2] + match[4]
		dir := directive{line: number, prefix: strings.ToUpper(written), text: strings.TrimSpace(match[3] + match[5])}
		switch {
		case dir.prefix != gridEnginePrefix && (afterCommand || afterColon && dir.prefix != pbsPrefix):
			dir.flaw = "it comes after the first command; move it up"
		case writesScript:
			dir.flaw = "it is in or after a here-document; move it up"
		case written != dir.prefix:
			dir.flaw = "it is not in capitals; write " + dir.prefix
		case match[1] != "" && dir.prefix != pbsPrefix:
			dir.flaw = "it is indented; begin the line with it"
		}
		isGridEngine = isGridEngine || dir.prefix == gridEnginePrefix && dir.flaw == ""
		found = append(found, dir)
	}
	return found
}

// prefixes lists those of the directives that count, in order.
func prefixes(directives []directive) (found []string) {
	for _, dir := range directives {
		if dir.flaw == "" && !slices.Contains(found, dir.prefix) {
			found = append(found, dir.prefix)
		}
	}
	return found
}

// read applies the grammar's directives, and accounts for all others.
func (d *draft) read(g grammar, file string, directives []directive) error {
	var flawed []directive
	for _, dir := range directives {
		switch {
		case dir.flaw != "":
			flawed = append(flawed, dir)
		case dir.prefix != g.prefix:
			d.ignore(dir.String())
		default:
			if err := d.readOne(g, dir); err != nil {
				return fmt.Errorf("%s:%d: %w", file, dir.line, err)
			}
		}
	}
	const listed = 3
	for _, dir := range flawed[:min(len(flawed), listed)] {
		d.warn("%s:%d: %.80q is only a comment, since %s", file, dir.line, dir, dir.flaw)
	}
	if more := flawed[min(len(flawed), listed):]; len(more) > 0 {
		d.warn("%s:%d: this and later lines that look like directives are only comments too, %d in all", file, more[0].line, len(more))
	}
	return nil
}

func (d *draft) readOne(g grammar, dir directive) error {
	if len(dir.text) > maxDirectiveBytes {
		return fmt.Errorf("the directive is over %s; split it into several", model.FormatSize(maxDirectiveBytes))
	}
	words, err := g.split(dir.text)
	if err != nil {
		return d.judge(dir.String(), err)
	}
	settings, rest, err := g.lex(words)
	if err != nil {
		return fmt.Errorf("cannot use %s %w", g.prefix, err)
	}
	// An option that is refused says more than the words that it leaves over.
	if err := d.apply(g.prefix+" ", settings); err != nil || len(rest) == 0 {
		return err
	}
	remedy := `put a value with spaces in quotes, and "#" before a comment`
	if first, _ := utf8.DecodeRuneInString(rest[0]); first != '-' && unicode.Is(unicode.Pd, first) {
		remedy = `it begins with a typographic dash: type "-" in its place`
	} else if rest[0] == "hetjob" || rest[0] == "packjob" {
		remedy = "give hosts of several kinds with --group"
	}
	return d.judge(dir.String(), fmt.Errorf("%.80q is not an option; %s", rest[0], remedy))
}

// split splits a directive as a shell would, with no expansion, and drops its comment.
// To Slurm a backslash escapes between quotes too, and a comment may begin within a word.
func (g grammar) split(text string) (words []string, err error) {
	var word strings.Builder
	var quote rune
	// In "-v A='1,2'" the quotes are the list's own.
	begun, keepQuotes := false, false
	for text += " "; text != ""; {
		r, size := utf8.DecodeRuneInString(text)
		char := text[:size]
		switch text = text[size:]; {
		case quote != 0 && r == quote, quote == 0 && (r == '"' || r == '\''):
			if quote ^= r; quote != 0 {
				keepQuotes = begun && len(words) > 0 && words[len(words)-1] == "-v"
			}
			if begun = true; keepQuotes {
				word.WriteString(char)
			}
		case quote != 0 && (r != '\\' || g.prefix != slurmPrefix):
			word.WriteString(char)
		case r == '#' && !begun:
			return words, nil
		case r == '#' && g.prefix == slurmPrefix:
			return append(words, word.String()), nil
		case r == '\\' && text == " ":
			return nil, errors.New("it goes on in the next line; give each line its own prefix and whole options")
		case r == '\\':
			word.WriteByte(text[0])
			begun, text = true, text[1:]
		case r == '“' || r == '”' || r == '‘' || r == '’' && !begun:
			return nil, errors.New(`it has typographic quotes; type " in their place`)
		case !unicode.IsSpace(r):
			word.WriteString(char)
			begun = true
		case begun && (!strings.HasSuffix(word.String(), ",") || endsList(text)):
			words, begun = append(words, word.String()), false
			word.Reset()
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("a quote is not closed; add the second %c", quote)
	}
	return words, nil
}

// endsList reports whether no further item follows a comma and a space.
func endsList(rest string) bool { return rest == "" || rest[0] == '-' || rest[0] == '#' }
