package needs

import (
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"

	"lull/model"
)

// Conditions gives the parts of an expression that must each hold, as they were written. A blank
// expression has none, and one that cannot be read is its own only part.
func Conditions(text string) []string {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	// The lexer knows no sizes. A name of the same length keeps every token in its place.
	tokens, err := lexer.Lex(file.NewSource(sizeOrString.ReplaceAllStringFunc(text, func(word string) string {
		if _, err := model.ParseSize(word); err == nil {
			return strings.Repeat("x", len(word))
		}
		return word
	})))
	if err != nil || len(tokens) < 2 || len(text) > MaxBytes || !utf8.ValidString(text) {
		return []string{text}
	}
	return split([]rune(text), tokens[:len(tokens)-1])
}

func split(text []rune, tokens []lexer.Token) (conditions []string) {
	if len(tokens) == 0 {
		return nil
	}
	var joints []int
	depth, enclosed, alternative := 0, tokens[0].Is(lexer.Bracket, "("), false
	for i, token := range tokens {
		isMember := i > 0 && tokens[i-1].Is(lexer.Operator, ".", "?.") // as in labels.and
		switch {
		case token.Is(lexer.Bracket, "(", "[", "{"):
			depth++
		case token.Is(lexer.Bracket):
			depth--
			enclosed = enclosed && (depth > 0 || i == len(tokens)-1)
		case depth > 0 || isMember:
		case token.Is(lexer.Operator, "&&", "and"):
			joints = append(joints, i)
		case token.Is(lexer.Operator, "||", "or"):
			alternative = true // it binds more loosely, so no part need hold
		}
	}
	switch {
	case enclosed && depth == 0:
		return split(text, tokens[1:len(tokens)-1])
	case alternative || len(joints) == 0:
		return []string{string(text[tokens[0].From:tokens[len(tokens)-1].To])}
	}
	start := 0
	for _, end := range append(joints, len(tokens)) {
		conditions, start = append(conditions, split(text, tokens[start:end])...), end+1
	}
	return conditions
}
