// Package query reads and applies q, the filter of NGSI-LD subscriptions and queries. The
// embedded broker uses it, and the bridge for the entities that no broker has filtered.
package query

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxLength bounds the parser's recursion and what a filter adds to each write.
const maxLength = 4096

// UnsupportedError names a part of the language that this package lacks.
type UnsupportedError string

func (e UnsupportedError) Error() string { return string(e) + " cannot be used" }

// An Entity gives the value at a path.
type Entity func(Path) Value

// A Filter is a compiled q expression.
type Filter func(Entity) bool

// Parse compiles this grammar. An empty q lets everything through.
//
//	or   = and { "|" and }
//	and  = term { ";" term }
//	term = "(" or ")" | [ "!" ] path | path operator literal
//	path = attribute { "." sub-attribute } [ "[" member { "." member } "]" ]
func Parse(q string) (Filter, error) {
	if q == "" {
		return func(Entity) bool { return true }, nil
	}
	if len(q) > maxLength {
		return nil, fmt.Errorf("q is longer than %d bytes", maxLength)
	}
	p := parser{rest: q}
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

type parser struct{ rest string }

// accept consumes token if it comes next.
func (p *parser) accept(token string) (ok bool) {
	p.rest, ok = strings.CutPrefix(strings.TrimSpace(p.rest), token)
	return ok
}

// scan consumes and returns what re matches next, which may be nothing.
func (p *parser) scan(re *regexp.Regexp) string {
	token := re.FindString(strings.TrimSpace(p.rest))
	p.accept(token)
	return token
}

func (p *parser) or() (Filter, error)  { return p.chain("|", true, p.and) }
func (p *parser) and() (Filter, error) { return p.chain(";", false, p.term) }

// chain parses operands joined by separator. One that gives the decisive
// result settles the whole.
func (p *parser) chain(separator string, decisive bool, operand func() (Filter, error)) (Filter, error) {
	var operands []Filter
	for more := true; more; more = p.accept(separator) {
		f, err := operand()
		if err != nil {
			return nil, err
		}
		operands = append(operands, f)
	}
	return func(e Entity) bool {
		return slices.ContainsFunc(operands, func(f Filter) bool { return f(e) == decisive }) == decisive
	}, nil
}

func (p *parser) term() (Filter, error) {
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
	// The content is not a sub-attribute; brackets lead into it.
	nowhere := slices.ContainsFunc(target.Attributes[1:], func(name string) bool { return name == "value" || name == "object" })
	find := func(e Entity) Value {
		if nowhere {
			return Value{}
		}
		return e(target)
	}
	operator := p.scan(qOperator)
	switch {
	case operator == "":
		return func(e Entity) bool { return (find(e).Kind == Absent) == negated }, nil
	case negated:
		return nil, errors.New("! negates an attribute's presence, not a comparison")
	case strings.HasSuffix(operator, "~="):
		return nil, UnsupportedError("pattern matching in q")
	}
	literal, err := parseLiteral(p.scan(qLiteral))
	if err != nil {
		return nil, err
	}
	return func(e Entity) bool { return holds(find(e), operator, literal) }, nil
}

// A Path leads through an attribute and its sub-attributes, and then into the value of the last one.
type Path struct{ Attributes, Members []string }

func (p *parser) path() (Path, error) {
	attrs := p.scan(qPath)
	if attrs == "" {
		return Path{}, fmt.Errorf("expected an attribute name at %q", p.rest)
	}
	target := Path{Attributes: strings.Split(attrs, ".")}
	if p.accept("[") {
		inner := p.scan(qPath)
		if inner == "" || !p.accept("]") {
			return Path{}, fmt.Errorf("expected a member name and ] after %s[", attrs)
		}
		target.Members = strings.Split(inner, ".")
	}
	return target, nil
}
