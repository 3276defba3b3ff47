package ruby

// node is a part of a parsed statement. Each embeds the position that its
// errors are reported at.
type node interface {
	position() Position
	eval(in *frame) (Value, error)
}

func (p Position) position() Position { return p }

type (
	literalNode struct {
		Position
		value Value
	}
	textNode struct {
		Position
		parts []node
	}
	arrayNode struct {
		Position
		items []node
	}
	hashNode struct {
		Position
		keys, values []node
	}
	// nameNode is a variable or a constant.
	nameNode struct {
		Position
		name string
		// isKey lets an unknown constant stand for its own name, as NAME does in
		// NAME => 'f'. The command then accepts or refuses it.
		isKey bool
	}
	assignNode struct {
		Position
		name  string
		value node
	}
	// callNode is also an operator or an index, named "+" or "[]".
	callNode struct {
		Position
		receiver node // nil for the host
		name     string
		args     []node
		block    *blockNode
	}
	blockNode struct {
		params []string
		body   node
	}
	// logicNode is && or ||.
	logicNode struct {
		Position
		left, right node
		stopOn      bool
	}
	ifNode struct {
		Position
		condition, then, otherwise node
	}
	whileNode struct {
		Position
		condition, body node
	}
	forNode struct {
		Position
		over node
		blockNode
	}
	// jumpNode is break or next.
	jumpNode struct {
		Position
		signal error
	}
	sequenceNode struct {
		Position
		steps []node
	}
)

// Statement is a parsed statement, ready for [Interpreter.Run].
type Statement struct{ root node }

// Quiet reports whether the statement is an assignment or a loop, whose value
// is of no interest.
func (s Statement) Quiet() bool {
	switch n := s.root.(type) {
	case *assignNode, *forNode, *whileNode:
		return true
	case *callNode:
		return n.name == "[]=" || n.name == "<<" || n.block != nil && loops[n.name]
	}
	return false
}
