package needs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
)

// A shortcut evaluates the usual tests without reflection or allocation, since the planner tries
// every expression on every host. It must agree with the library, which does the rest.
type shortcut struct {
	kind        shortcutKind
	left, right *shortcut
	fact, text  string
	number      int64
	// when has the result for a fact that is less than the constant, equal to it, and greater.
	when [3]bool
}

type shortcutKind int

const (
	both shortcutKind = iota
	either
	negation
	numberComparison
	textComparison
	textPrefix
	membership
)

func (s *shortcut) holds(facts *Facts) bool {
	switch s.kind {
	case both:
		return s.left.holds(facts) && s.right.holds(facts)
	case either:
		return s.left.holds(facts) || s.right.holds(facts)
	case negation:
		return !s.left.holds(facts)
	case numberComparison:
		number, _ := facts.number(s.fact)
		return s.when[1+cmp.Compare(number, s.number)]
	case textComparison:
		text, _ := facts.text(s.fact)
		return s.when[1+strings.Compare(text, s.text)]
	case textPrefix:
		text, _ := facts.text(s.fact)
		return strings.HasPrefix(text, s.text)
	}
	list, _ := facts.list(s.fact)
	return slices.Contains(list, s.text)
}

// shortcutFor takes an expression whose types have been checked, and gives nil if it has no shortcut.
func shortcutFor(node ast.Node) *shortcut {
	switch n := node.(type) {
	case *ast.UnaryNode:
		if inner := shortcutFor(n.Node); inner != nil && (n.Operator == "not" || n.Operator == "!") {
			return &shortcut{kind: negation, left: inner}
		}
	case *ast.BinaryNode:
		kind, joins := map[string]shortcutKind{"&&": both, "and": both, "||": either, "or": either}[n.Operator]
		if !joins {
			return shortcutForTest(n)
		}
		if left, right := shortcutFor(n.Left), shortcutFor(n.Right); left != nil && right != nil {
			return &shortcut{kind: kind, left: left, right: right}
		}
	}
	return nil
}

func shortcutForTest(test *ast.BinaryNode) *shortcut {
	var none Facts
	if item, isText := test.Left.(*ast.StringNode); isText && test.Operator == "in" {
		if _, isList := none.list(factIn(test.Right)); isList {
			return &shortcut{kind: membership, fact: factIn(test.Right), text: item.Value}
		}
	}
	fact := factIn(test.Left)
	_, isNumber := none.number(fact)
	_, isText := none.text(fact)
	when, compares := map[string][3]bool{
		"<": {true, false, false}, "<=": {true, true, false}, "==": {false, true, false},
		">": {false, false, true}, ">=": {false, true, true}, "!=": {true, false, true},
	}[test.Operator]
	switch constant := test.Right.(type) {
	case *ast.IntegerNode:
		if isNumber && compares {
			return &shortcut{kind: numberComparison, fact: fact, number: int64(constant.Value), when: when}
		}
	case *ast.StringNode:
		if isText && compares {
			return &shortcut{kind: textComparison, fact: fact, text: constant.Value, when: when}
		} else if isText && test.Operator == "startsWith" {
			return &shortcut{kind: textPrefix, fact: fact, text: constant.Value}
		}
	}
	return nil
}

// factIn gives the name that a node is, such as cores or labels.room, or nothing.
func factIn(node ast.Node) string {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return n.Value
	case *ast.MemberNode:
		group, isName := n.Node.(*ast.IdentifierNode)
		if member, isText := n.Property.(*ast.StringNode); isName && isText {
			return group.Value + "." + member.Value
		}
	}
	return ""
}
