// Package needs reads and evaluates expressions over a host's facts, such as
// mem >= 8G && "ocean" in roles. It does no I/O.
package needs

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/vm"

	"lull/model"
)

const (
	// MaxBytes bounds an expression, which has no loops.
	MaxBytes = 2048
	// maxPatterns bounds its regular expressions, with their repeats written out. The planner
	// evaluates every user's expressions for every host.
	maxPatterns = 1000
)

// sizeOrString also matches strings and names, so that no size is seen inside one.
var sizeOrString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|` + "`[^`]*`" + `|[A-Za-z_]\w*|\d+(?:\.\d+)?(?i:[KMGT](?:I?B)?)\b`)

// An Expr is a checked expression. The nil one is met by every host.
type Expr struct {
	program *vm.Program
	// shortcut is nil unless the expression is made of the usual tests alone.
	shortcut *shortcut
	// Vars lists the variables that it reads.
	Vars []string
	// Assignable is set if it reads roles, labels or tags, which an admin can give to any host.
	Assignable bool
	ReadsFacts bool
	// Measurement is a fact that it reads and that changes by itself, such as mem_available, if there is one.
	Measurement string
	// textVars are the variables that it compares with text.
	textVars []string
}

type environment struct {
	Facts
	Vars map[string]any `expr:"vars"`
}

// Parse reads an expression over facts. A blank one gives nil.
func Parse(text string) (*Expr, error) { return withoutVars(parse(text)) }

// ParseSteady reads an expression that gives hosts their roles.
func ParseSteady(text string) (*Expr, error) { return withoutVars(ParseCondition(text)) }

// ParseCondition reads an expression over the steady facts and a role's variables.
func ParseCondition(text string) (*Expr, error) {
	e, err := parse(text)
	if e != nil && e.Measurement != "" {
		return nil, fmt.Errorf("roles cannot depend on %q, which changes by itself; test mem or cpu.model, or give the hosts a label", e.Measurement)
	}
	return e, err
}

func withoutVars(e *Expr, err error) (*Expr, error) {
	if e != nil && len(e.Vars) > 0 {
		return nil, errors.New(`only a resource's "when" can read vars; use a label`)
	}
	return e, err
}

func parse(text string) (*Expr, error) {
	if len(text) > MaxBytes {
		return nil, fmt.Errorf("the expression is over %d bytes; give the hosts a label, and test that", MaxBytes)
	}
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	source := sizeOrString.ReplaceAllStringFunc(text, func(word string) string {
		if size, err := model.ParseSize(word); err == nil {
			return strconv.FormatInt(size, 10)
		}
		return word
	})
	parsed, err := parser.Parse(source)
	if err != nil {
		return nil, explain(err)
	}
	reading := reading{groups: Facts{}.Tree(), names: Names()}
	if ast.Walk(&parsed.Node, &reading); reading.err != nil {
		return nil, reading.err
	}
	if reading.program, err = expr.Compile(source, expr.Env(environment{}), expr.AsBool()); err != nil {
		return nil, explain(err)
	}
	reading.shortcut = shortcutFor(parsed.Node)
	return &reading.Expr, nil
}

func explain(err error) error {
	cause := err.Error()
	if located, ok := errors.AsType[*file.Error](err); ok {
		cause = located.Message
	}
	return fmt.Errorf(`%s; write a test such as: mem >= 8G && name != "desk1"`, cause)
}

// A reading admits only what needs no loop, and notes the names that are used.
type reading struct {
	Expr
	// groups and names are the facts that there are.
	groups   map[string]any
	names    []string
	patterns int
	err      error
}

func (r *reading) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		r.ReadsFacts = r.ReadsFacts || n.Value != "vars"
		r.Assignable = r.Assignable || n.Value == "roles" || n.Value == "labels" || n.Value == "tags"
		if changes(n.Value) {
			r.Measurement = n.Value
		}
		if _, known := r.groups[n.Value]; !known && n.Value != "vars" {
			r.unknown(n.Value)
		}
	case *ast.MemberNode:
		r.member(n)
	case *ast.BinaryNode:
		switch n.Operator {
		case "..":
			r.err = errors.New("an expression has no ranges; compare with >= and <=")
		case "matches":
			r.pattern(n.Right)
		case "==", "!=":
			r.comparison(n.Left, n.Right)
			r.comparison(n.Right, n.Left)
		}
	case *ast.UnaryNode, *ast.ArrayNode, *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
	default:
		r.err = errors.New("an expression has no functions; compare facts with ==, <, in, startsWith or matches")
	}
}

func (r *reading) member(n *ast.MemberNode) {
	group, isName := n.Node.(*ast.IdentifierNode)
	member, isText := n.Property.(*ast.StringNode)
	switch {
	case !isName || !isText || group.Value == "labels":
	case group.Value == "vars":
		r.Vars = append(r.Vars, member.Value)
	case !slices.Contains(r.names, group.Value+"."+member.Value):
		r.unknown(group.Value + "." + member.Value)
	}
}

func (r *reading) comparison(one, other ast.Node) {
	_, isText := other.(*ast.StringNode)
	_, isTextFact := new(Facts).text(other.String())
	if name, isVar := strings.CutPrefix(one.String(), "vars."); isVar && (isText || isTextFact) {
		r.textVars = append(r.textVars, name)
	}
}

func (r *reading) pattern(node ast.Node) {
	text, isText := node.(*ast.StringNode)
	if !isText {
		r.err = errors.New(`"matches" takes a pattern in quotes, as in: name matches "^desk"`)
	} else if parsed, err := syntax.Parse(text.Value, syntax.Perl); err == nil { // compiling reports the error
		if r.patterns += expandedSize(parsed); r.patterns > maxPatterns {
			r.err = errors.New("the patterns repeat too much; use * or + in place of a count")
		}
	}
}

func expandedSize(pattern *syntax.Regexp) int {
	size := 1 + len(pattern.Rune)
	for _, part := range pattern.Sub {
		size += expandedSize(part)
	}
	return size * max(pattern.Min, pattern.Max, 1)
}

func (r *reading) unknown(name string) {
	if r.err == nil {
		r.err = fmt.Errorf("there is no fact %q; %s (text goes in quotes)", name, model.Suggest(name, r.names))
	}
}

// Holds evaluates the expression.
func (e *Expr) Holds(facts Facts, vars map[string]any) (bool, error) {
	if e == nil {
		return true, nil
	}
	if e.shortcut != nil {
		return e.shortcut.holds(&facts), nil
	}
	for _, name := range e.textVars {
		switch value := vars[name].(type) {
		case int, bool:
			return false, fmt.Errorf("vars.%s is the %T %[2]v, which equals no text; put quotes round its value", name, value)
		}
	}
	result, err := expr.Run(e.program, environment{facts, vars})
	if err != nil {
		return false, explain(err)
	}
	return result == true, nil
}

// MetBy reports whether a host meets the expression. One on which it cannot be evaluated does not.
func (e *Expr) MetBy(host model.Host) bool {
	met, _ := e.Holds(Of(host), nil)
	return met
}

// Filter returns the hosts that meet the expression.
func (e *Expr) Filter(hosts []model.Host) []model.Host {
	return slices.DeleteFunc(slices.Clone(hosts), func(host model.Host) bool { return !e.MetBy(host) })
}
