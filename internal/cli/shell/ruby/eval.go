package ruby

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// These unwind to the nearest loop. Their text shows if there is none.
var (
	errBreak = errors.New("break is only for loops")
	errNext  = errors.New("next is only for loops")
)

// Interpreter runs statements and keeps their variables.
type Interpreter struct {
	host    Host
	globals *scope
	depth   int
}

// New returns an interpreter with no variables.
func New(host Host) *Interpreter {
	return &Interpreter{host: host, globals: &scope{values: map[string]Value{}}}
}

// Run runs a statement until it ends or ctx does. A failure is an [*Error].
func (in *Interpreter) Run(ctx context.Context, s Statement) (Value, error) {
	return (&frame{Interpreter: in, ctx: ctx, scope: in.globals}).eval(s.root)
}

// Variable returns the value of a top-level variable, or nil.
func (in *Interpreter) Variable(name string) Value { return in.globals.values[name] }

type scope struct {
	values map[string]Value
	outer  *scope
}

// owner returns the nearest scope that has the name, or nil.
func (s *scope) owner(name string) *scope {
	for ; s != nil; s = s.outer {
		if _, ok := s.values[name]; ok {
			return s
		}
	}
	return nil
}

func (s *scope) set(name string, v Value) {
	if owner := s.owner(name); owner != nil {
		s = owner
	}
	s.values[name] = v
}

// frame is the surroundings in which a node is evaluated.
type frame struct {
	*Interpreter
	ctx    context.Context
	scope  *scope
	inLoop bool
}

func (f *frame) eval(n node) (Value, error) {
	if f.depth >= maxChain {
		return nil, at(n.position(), fmt.Errorf("more than %d operations in one chain", maxChain))
	}
	f.depth++
	v, err := n.eval(f)
	f.depth--
	return v, at(n.position(), err)
}

func (f *frame) evalAll(nodes []node) ([]Value, error) {
	values := &Array{}
	for _, n := range nodes {
		v, err := f.eval(n)
		if err != nil {
			return nil, err
		}
		if err := values.push(v); err != nil {
			return nil, err
		}
	}
	return values.Items, nil
}

// turn runs one turn of a loop's body.
func (f frame) turn(body node) (Value, error) {
	if err := f.ctx.Err(); err != nil {
		return nil, err
	}
	f.inLoop = true
	v, err := f.eval(body)
	return v, except(err, errNext)
}

func except(err, signal error) error {
	if errors.Is(err, signal) {
		return nil
	}
	return err
}

// block is a block ready to be called.
type block func(args ...Value) (Value, error)

// bind gives parameters their values. Several share out a single array.
func bind(params []string, args []Value, set func(string, Value)) {
	if array, ok := args[0].(*Array); ok && len(args) == 1 && len(params) > 1 {
		args = array.Items
	}
	for i, name := range params {
		set(name, Args(args).At(i))
	}
}

func (f *frame) closure(b *blockNode) block {
	if b == nil {
		return nil
	}
	return func(args ...Value) (Value, error) {
		inner := *f
		inner.scope = &scope{values: map[string]Value{}, outer: f.scope}
		bind(b.params, args, func(name string, v Value) { inner.scope.values[name] = v })
		return inner.turn(b.body)
	}
}

func (n *literalNode) eval(*frame) (Value, error) { return n.value, nil }

func (n *jumpNode) eval(*frame) (Value, error) { return nil, n.signal }

func (n *textNode) eval(f *frame) (Value, error) {
	parts, err := f.evalAll(n.parts)
	if err != nil {
		return nil, err
	}
	return join(parts, "")
}

func (n *arrayNode) eval(f *frame) (Value, error) {
	items, err := f.evalAll(n.items)
	if err != nil {
		return nil, err
	}
	return arrayOf(items)
}

func (n *hashNode) eval(f *frame) (Value, error) {
	h := &Hash{}
	for i := range n.keys {
		pair, err := f.evalAll([]node{n.keys[i], n.values[i]})
		if err != nil {
			return nil, err
		}
		if err := h.set(pair[0], pair[1]); err != nil {
			return nil, err
		}
	}
	return h, nil
}

func (n *nameNode) eval(f *frame) (Value, error) {
	if owner := f.scope.owner(n.name); owner != nil {
		return owner.values[n.name], nil
	}
	if v, ok := f.host.Constant(n.name); ok {
		return v, nil
	}
	switch {
	case !isConstant(n.name):
		return f.host.Call(f.ctx, Call{Name: n.name, InLoop: f.inLoop})
	case n.isKey && n.name == strings.ToUpper(n.name):
		return n.name, nil
	}
	return nil, fmt.Errorf("unknown constant or class %s; if it is text, put it in quotes", n.name)
}

func (n *assignNode) eval(f *frame) (Value, error) {
	if _, orAssign := n.value.(*logicNode); orAssign && f.scope.owner(n.name) == nil {
		f.scope.set(n.name, nil)
	}
	v, err := f.eval(n.value)
	if err == nil {
		f.scope.set(n.name, v)
	}
	return v, err
}

func (n *callNode) eval(f *frame) (receiver Value, err error) {
	if n.receiver != nil {
		if receiver, err = f.eval(n.receiver); err != nil {
			return nil, err
		}
	}
	call := Call{Name: n.name, InLoop: f.inLoop}
	if call.Args, err = f.evalAll(n.args); err != nil {
		return nil, err
	}
	if err := f.ctx.Err(); err != nil {
		return nil, err
	}
	if n.block != nil {
		v, err := iterate(receiver, call, f.closure(n.block))
		return v, except(err, errBreak)
	}
	if n.receiver != nil {
		return send(f.ctx, receiver, call)
	}
	if function, ok := functions[n.name]; ok {
		return function(call.Args)
	}
	return f.host.Call(f.ctx, call)
}

func (n *logicNode) eval(f *frame) (Value, error) {
	left, err := f.eval(n.left)
	if err != nil || truthy(left) == n.stopOn {
		return left, err
	}
	return f.eval(n.right)
}

func (n *ifNode) eval(f *frame) (Value, error) {
	condition, err := f.eval(n.condition)
	switch {
	case err != nil:
		return nil, err
	case truthy(condition):
		return f.eval(n.then)
	}
	return f.eval(n.otherwise)
}

func (n *whileNode) eval(f *frame) (Value, error) {
	for {
		condition, err := f.eval(n.condition)
		if err != nil || !truthy(condition) {
			return nil, err
		}
		if _, err := f.turn(n.body); err != nil {
			return nil, except(err, errBreak)
		}
	}
}

func (n *forNode) eval(f *frame) (Value, error) {
	over, err := f.eval(n.over)
	if err != nil {
		return nil, err
	}
	_, err = iterate(over, Call{Name: "each"}, func(args ...Value) (Value, error) {
		bind(n.params, args, f.scope.set)
		return f.turn(n.body)
	})
	return nil, except(err, errBreak)
}

func (n *sequenceNode) eval(f *frame) (v Value, err error) {
	for _, step := range n.steps {
		if v, err = f.eval(step); err != nil {
			return nil, err
		}
	}
	return v, nil
}
