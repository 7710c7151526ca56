package textfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// maxNesting is far past any real file. The parser recurses, and its memory grows with the square of the depth.
const maxNesting = 100

// ParseYAML returns a text's tree. Its errors are as [YAMLError] puts them.
func ParseYAML(path, text string) (*ast.File, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	if !strings.HasSuffix(text, "\n") {
		text += "\n" // or the lexer would drop a last word that begins with !
	}
	tokens := lexer.Tokenize(text)
	if deep := tooDeep(tokens); deep != nil {
		return nil, fmt.Errorf("%s:%d: the YAML nests deeper than %d levels", path, deep.Position.Line, maxNesting)
	}
	file, err := parser.Parse(tokens, 0)
	if err != nil {
		return nil, YAMLError(path, text, err)
	}
	return file, nil
}

// tooDeep returns the first token past the limit, if any. A level is an open bracket, or outside
// brackets a column at which an enclosing item or key begins.
func tooDeep(tokens token.Tokens) *token.Token {
	var columns []int
	brackets, tags := 0, 0
	for _, t := range tokens {
		opener := t
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
		case token.TagType, token.AnchorType:
			tags++
		case token.CollectEntryType:
			tags = 0
		case token.MappingValueType:
			opener = cmp.Or(t.Prev, t)
			fallthrough
		case token.SequenceEntryType, token.MappingKeyType:
			if tags = 0; brackets == 0 {
				outer, _ := slices.BinarySearch(columns, opener.Position.Column)
				columns = append(columns[:outer], opener.Position.Column)
			}
		}
		if brackets+tags+len(columns) > maxNesting {
			return t
		}
	}
	return nil
}

// YAMLError puts the parser's error as a line and a cause. The error itself
// quotes the lines around it, secrets included.
func YAMLError(path, text string, err error) error {
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		cause := syntax.GetMessage()
		if strings.HasPrefix(cause, "invalid header option") { // which quotes the rest of the line
			cause = "put a value that starts with | or > in quotes"
		}
		return fmt.Errorf("%s:%d: not valid YAML: %s%s", path, syntax.GetToken().Position.Line, cause, falseSpace(text))
	}
	return fmt.Errorf("%s: not valid YAML: %w", path, err)
}

// falseSpace points to a character that looks like a space and is none to YAML,
// as text copied from a web page has. It is empty if there is none.
func falseSpace(text string) string {
	i := strings.IndexFunc(text, func(r rune) bool { return r != ' ' && unicode.Is(unicode.Zs, r) })
	if i < 0 {
		return ""
	}
	return fmt.Sprintf("; line %d has a no-break or other special space, so type a plain one there", 1+strings.Count(text[:i], "\n"))
}
