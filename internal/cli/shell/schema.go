package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/cli/shell/ruby"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/value"
	"github.com/widerow/widerow/store"
)

// schemaOf returns a table's schema, or nil if it has none. It asks the store
// once in a statement, unless a command changes a descriptor meanwhile.
func (s *Session) schemaOf(ctx context.Context, table string) (*layout.Table, error) {
	if schema, ok := s.schemas[table]; ok {
		return schema, nil
	}
	descriptor, err := s.store.Table(ctx, table)
	if err != nil {
		return nil, err
	}
	schema, err := layout.FromDescriptor(descriptor)
	if err != nil && !errors.Is(err, layout.ErrNoSchema) {
		return nil, err
	}
	s.schemas[table] = schema
	return schema, nil
}

// codecOf returns how a schema, which may be nil, stores a column.
func codecOf(schema *layout.Table, c store.Column) (value.Codec, bool) {
	if schema == nil || schema.Family(c.Family) == nil {
		return value.Codec{}, false
	}
	family := schema.Family(c.Family)
	described := family.Column(c.Qualifier)
	if described == nil {
		described = family.Value
	}
	if described == nil {
		return value.Codec{}, false
	}
	return described.Codec, true
}

// typeName leaves out a type's precision, which the column supplies.
func typeName(t value.Type) string { return value.Type{Kind: t.Kind}.String() }

// typedValue is a value such as int32(20), for put to encode as its column does.
type typedValue struct{ typeName, text string }

func (v typedValue) String() string { return v.typeName + "(" + v.text + ")" }

// typedLiteral evaluates a call whose name is that of a type.
func typedLiteral(call ruby.Call) (v typedValue, ok bool) {
	t, err := value.ParseType(call.Name)
	if err != nil || len(call.Args) != 1 || ruby.Convert(call.Args[0], &v.text) != nil {
		return v, false
	}
	v.typeName = typeName(t)
	return v, true
}

func encode(codec value.Codec, text string) ([]byte, error) {
	v, err := parseTyped(codec.Type, text)
	if err != nil {
		return nil, err
	}
	return codec.Append(nil, v)
}

// parseTyped reads text as it was printed, or else as people type it.
func parseTyped(t value.Type, text string) (any, error) {
	if v, err := t.ParseStored(text); err == nil {
		return v, nil
	}
	return t.Parse(text)
}

// storedBytes returns what put stores for v. Only a typed value is encoded: all
// else is stored as HBase would, with a warning if the schema will misread it.
func (s *Session) storedBytes(ctx context.Context, w write, v ruby.Value) (stored []byte, err error) {
	schema, err := s.schemaOf(ctx, w.table)
	if err != nil {
		return nil, err
	}
	codec, described := codecOf(schema, w.column.Column)
	name := s.columnName(w.column.Column)
	if typed, ok := v.(typedValue); ok {
		switch {
		case !described:
			return nil, fmt.Errorf("no schema describes %s, so %s has no encoding; Bytes.toBytes gives Java's bytes", name, typed.typeName)
		case typed.typeName != typeName(codec.Type):
			return nil, fmt.Errorf("%s holds %s, not %s", name, codec.Type, typed.typeName)
		}
		return encode(codec, typed.text)
	}
	if err := ruby.Convert(v, cellValue(&stored)); err != nil {
		return nil, usageError{err}
	}
	if described && misreads(codec, stored) {
		s.warnf("the schema will not read %s as you wrote it; put %s(...) there, which encodes the value", name, typeName(codec.Type))
	}
	return stored, nil
}

// misreads also catches text of the right width, such as '1234' for four bytes.
func misreads(codec value.Codec, stored []byte) bool {
	_, unreadable := codec.Decode(stored)
	_, notText := codec.Type.Parse(string(stored))
	return unreadable != nil || codec.Binary() && !codec.Type.Verbatim() && notText == nil
}

// exactNumber matches the numbers that Ruby reads and prints back unchanged.
var exactNumber = regexp.MustCompile(`^(0|-?[1-9]\d{0,17}|-?(0|[1-9]\d{0,8})\.\d{0,3}[1-9])$`)

func (s *Session) literal(t value.Type, v any) string {
	text := t.Format(v)
	if _, isBool := v.(bool); (t.Numeric() || isBool) && exactNumber.MatchString(text) {
		return text
	}
	return s.quote(text)
}

// typedText shows a cell as a typed value, if its bytes do not already read as one.
func (v view) typedText(c cell.Cell) (string, bool) {
	column := store.Column{Family: c.Family, Qualifier: c.Qualifier}
	codec, described := codecOf(v.schema, column)
	if !described || codec.Type.Verbatim() {
		return "", false
	}
	decoded, err := codec.Decode(c.Value)
	if err != nil {
		v.warnf("a value of %s is not the %s that the schema expects, so it is shown as it is stored", v.columnName(column), codec.Type)
		return "", false
	}
	// Text that put would not turn back into these very bytes is not shown.
	text := codec.Type.Format(decoded)
	if again, err := encode(codec, text); err != nil || !bytes.Equal(again, c.Value) || text == string(c.Value) {
		return "", false
	}
	return typedValue{typeName(codec.Type), v.literal(codec.Type, decoded)}.String(), true
}

var plainFieldName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// decodedKey writes the call of key that makes a row key, unless the key is just
// its one field.
func (v view) decodedKey(key []byte) (string, bool) {
	if v.schema == nil {
		return "", false
	}
	fields := v.schema.Recipe.Fields
	values := make([]any, len(fields))
	if err := v.schema.Recipe.Decode(values, key); err != nil {
		v.warnf("a row key does not follow the schema's %s", v.schema.Key)
		return "", false
	}
	if len(fields) == 1 && fields[0].Type.Format(values[0]) == string(key) {
		return "", false
	}
	parts := []string{v.quote(v.schema.Name)}
	for i, field := range fields {
		label := field.Name + ": "
		if !plainFieldName.MatchString(field.Name) {
			label = v.quote(field.Name) + " => "
		}
		parts = append(parts, label+v.literal(field.Type, values[i]))
	}
	return "key(" + strings.Join(parts, ", ") + ")", true
}

// key builds a row key from its fields, given by name or in order.
func (s *Session) key(ctx context.Context, args ruby.Args) (ruby.Value, error) {
	table, ok := args.At(0).(string)
	if !ok {
		return nil, errors.New("key takes a table and the fields of its row key, as in key('orders', id: 7)")
	}
	schema, err := s.schemaOf(ctx, table)
	if err != nil {
		return nil, err
	}
	if schema == nil {
		return nil, fmt.Errorf("table %q: %w", table, layout.ErrNoSchema)
	}
	texts, err := keyFields(schema, args[1:])
	if err != nil {
		return nil, fmt.Errorf("the key of %q is %s: %w", table, schema.Key, err)
	}
	values := make([]any, len(texts))
	for i, field := range schema.Recipe.Fields {
		if values[i], err = parseTyped(field.Type, texts[i]); err != nil {
			return nil, fmt.Errorf("key field %s: %w", field.Name, err)
		}
	}
	key, err := schema.RowKey(values)
	return string(key), err
}

func keyFields(schema *layout.Table, args ruby.Args) ([]string, error) {
	texts := make([]string, len(schema.Recipe.Fields))
	if named, ok := args.At(0).(*ruby.Hash); ok && len(args) == 1 {
		args = nil
		known := options{}
		for _, field := range schema.Recipe.Fields {
			args, known[field.Name] = append(args, named.Get(field.Name)), new(string)
		}
		if err := known.read(named); err != nil {
			return nil, err
		}
	}
	targets := make([]any, len(texts))
	for i := range texts {
		targets[i] = &texts[i]
	}
	return texts, args.Scan(len(targets), targets...)
}

func (s *Session) columnName(c store.Column) string {
	return s.out.Bytes([]byte(c.Family)) + ":" + s.out.Bytes(c.Qualifier)
}
