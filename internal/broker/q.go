package broker

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxQLength bounds the parser's recursion and what a filter adds to each write.
const maxQLength = 4096

// A filter is a compiled q expression, applied to an entity's attributes.
type filter func(attrs members) bool

// parseQ compiles this grammar. An empty q lets everything through.
//
//	or   = and { "|" and }
//	and  = term { ";" term }
//	term = "(" or ")" | [ "!" ] path | path operator literal
//	path = attribute { "." sub-attribute } [ "[" member { "." member } "]" ]
func parseQ(q string) (filter, error) {
	if q == "" {
		return func(members) bool { return true }, nil
	}
	if len(q) > maxQLength {
		return nil, fmt.Errorf("q is longer than %d bytes", maxQLength)
	}
	p := qParser{rest: q}
	f, err := p.or()
	if err == nil && p.rest != "" {
		err = fmt.Errorf("unexpected %q", p.rest)
	}
	if err != nil {
		return nil, fmt.Errorf("q %q: %w", q, err)
	}
	return f, nil
}

var (
	qPath     = regexp.MustCompile(`^([^.\s=!<>~;|()\[\]"]+\.)*[^.\s=!<>~;|()\[\]"]+`)
	qOperator = regexp.MustCompile(`^(==|!=|>=|<=|>|<|!?~=)`)
	qLiteral  = regexp.MustCompile(`^("[^"]*"|[^\s;|()"])+`)
)

type qParser struct{ rest string }

// accept consumes token if it comes next.
func (p *qParser) accept(token string) (ok bool) {
	p.rest, ok = strings.CutPrefix(strings.TrimSpace(p.rest), token)
	return ok
}

// scan consumes and returns what re matches next, which may be nothing.
func (p *qParser) scan(re *regexp.Regexp) string {
	token := re.FindString(strings.TrimSpace(p.rest))
	p.accept(token)
	return token
}

func (p *qParser) or() (filter, error)  { return p.chain("|", true, p.and) }
func (p *qParser) and() (filter, error) { return p.chain(";", false, p.term) }

// chain parses operands joined by separator. One that gives the decisive
// result settles the whole.
func (p *qParser) chain(separator string, decisive bool, operand func() (filter, error)) (filter, error) {
	var operands []filter
	for more := true; more; more = p.accept(separator) {
		f, err := operand()
		if err != nil {
			return nil, err
		}
		operands = append(operands, f)
	}
	return func(attrs members) bool {
		return slices.ContainsFunc(operands, func(f filter) bool { return f(attrs) == decisive }) == decisive
	}, nil
}

func (p *qParser) term() (filter, error) {
	if p.accept("(") {
		f, err := p.or()
		if err == nil && !p.accept(")") {
			err = errors.New("a parenthesis is not closed")
		}
		return f, err
	}
	negated := p.accept("!")
	target, err := p.path()
	if err != nil {
		return nil, err
	}
	operator := p.scan(qOperator)
	switch {
	case operator == "":
		return func(attrs members) bool { return (target.find(attrs).kind == absent) == negated }, nil
	case negated:
		return nil, errors.New("! negates an attribute's presence, not a comparison")
	case strings.HasSuffix(operator, "~="):
		return nil, unsupported("pattern matching in q")
	}
	literal, err := parseLiteral(p.scan(qLiteral))
	if err != nil {
		return nil, err
	}
	return func(attrs members) bool { return holds(target.find(attrs), operator, literal) }, nil
}

// A path leads through attributes, and then into the value of the last one.
type path struct{ attrs, inner []string }

func (p *qParser) path() (path, error) {
	attrs := p.scan(qPath)
	if attrs == "" {
		return path{}, fmt.Errorf("expected an attribute name at %q", p.rest)
	}
	target := path{attrs: strings.Split(attrs, ".")}
	if p.accept("[") {
		inner := p.scan(qPath)
		if inner == "" || !p.accept("]") {
			return path{}, fmt.Errorf("expected a member name and ] after %s[", attrs)
		}
		target.inner = strings.Split(inner, ".")
	}
	return target, nil
}

func (p path) find(attrs members) value {
	v := objectOf(attrs...)
	for i, name := range p.attrs {
		if i > 0 && (name == "value" || name == "object") {
			return value{} // The content is not a sub-attribute; brackets lead into it.
		}
		v = v.get(name)
	}
	if v.kind == object { // Otherwise observedAt or unitCode, which are bare.
		v = contentOf(v)
	}
	for _, name := range p.inner {
		v = v.get(name)
	}
	return v
}

func parseLiteral(s string) (value, error) {
	if v, err := parseJSON([]byte(s)); err == nil && (v.kind == number || v.kind == text || v.kind == boolean) {
		return v, nil
	}
	if strings.Contains(s, ",") || strings.Contains(s, "..") {
		return value{}, unsupported("lists and ranges in q")
	}
	if t, err := parseTime(textOf(s), "a time"); err == nil {
		return timeOf(t), nil
	}
	if checkURI(textOf(s), "a URI") == nil {
		return textOf(s), nil
	}
	return value{}, fmt.Errorf("%q is not a number, boolean, time, URI or quoted string", s)
}

// holds reports whether "v operator literal" is true. A missing value satisfies
// no comparison, and one of another kind satisfies only !=.
func holds(v value, operator string, literal value) bool {
	if v.kind != literal.kind {
		return v.kind != absent && operator == "!="
	}
	switch order := compare(v, literal); {
	case order < 0:
		return operator[0] == '<' || operator == "!="
	case order > 0:
		return operator[0] == '>' || operator == "!="
	default:
		return operator == "==" || operator == "<=" || operator == ">="
	}
}

// compare orders two scalars of one kind. Numbers count as stored, not as
// rounded for output, and integers do not pass through a double.
func compare(a, b value) int {
	if a.kind != number {
		return strings.Compare(a.text, b.text)
	}
	x, errX := strconv.ParseInt(a.text, 10, 64)
	y, errY := strconv.ParseInt(b.text, 10, 64)
	if errX == nil && errY == nil {
		return cmp.Compare(x, y)
	}
	return cmp.Compare(a.float(), b.float())
}
