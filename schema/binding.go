package schema

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// binding moves values between records and rows, which are pointers to a T.
type binding interface {
	// fields returns those that a row holds.
	fields() []*layout.Field
	// named returns those that one row gives a value, even NULL. The others can take defaults.
	named(row any) []*layout.Field
	load(row any, r layout.Record, fields []*layout.Field) error
	store(row any, r layout.Record) error
	// storeChanges stores only what differs between two rows, so that a NULL
	// which was read as a zero stays NULL.
	storeChanges(before, after any, r layout.Record) error
}

func bind[T any](t *layout.Table) (binding, error) {
	goType := reflect.TypeFor[T]()
	if goType == reflect.TypeFor[Record]() {
		return recordBinding{t}, nil
	}
	if goType.Kind() != reflect.Struct {
		return nil, fmt.Errorf("a row is a struct or a schema.Record, not %v", goType)
	}
	b := &structBinding{paths: make([][]int, len(t.Fields))}
	for _, member := range members(goType) {
		f, err := fieldFor(t, member)
		switch {
		case err != nil:
			return nil, fmt.Errorf(`%v.%s needs a tag such as widerow:"name", or widerow:"-": %w`, goType, member.Name, err)
		case b.paths[f.Position] != nil:
			return nil, fmt.Errorf("%v has two fields for %s", goType, f.Name)
		case !suits(f, member.Type):
			return nil, fmt.Errorf("%v.%s is a %v, which cannot hold %s (%v)", goType, member.Name, member.Type, f.Name, f.Type)
		}
		b.bound, b.paths[f.Position] = append(b.bound, f), member.Index
	}
	for _, key := range t.KeyFields {
		if b.paths[key.Field.Position] == nil {
			return nil, fmt.Errorf("%v lacks the key's field %s", goType, key.Name)
		}
	}
	return b, nil
}

// members returns a struct's fields and those of the structs that it embeds.
func members(goType reflect.Type) (found []reflect.StructField) {
	for member := range goType.Fields() {
		switch tag := member.Tag.Get("widerow"); {
		case tag == "" && member.Anonymous && member.Type.Kind() == reflect.Struct && member.Type != timeType:
			for _, inner := range members(member.Type) {
				inner.Index = slices.Concat(member.Index, inner.Index)
				found = append(found, inner)
			}
		case tag != "-" && member.IsExported():
			found = append(found, member)
		}
	}
	return found
}

func isNamed(member reflect.StructField, name string) bool {
	if tag := member.Tag.Get("widerow"); tag != "" {
		return tag == name
	}
	bare := strings.NewReplacer("_", "", ".", "")
	return strings.EqualFold(bare.Replace(member.Name), bare.Replace(name))
}

func fieldFor(t *layout.Table, member reflect.StructField) (*layout.Field, error) {
	if tag := member.Tag.Get("widerow"); tag != "" {
		return t.Field(tag)
	}
	f, err := t.Field(member.Name)
	alike := slices.DeleteFunc(slices.Clone(t.Fields), func(f *layout.Field) bool { return !isNamed(member, f.Name) })
	if err != nil && len(alike) == 1 {
		return alike[0], nil
	}
	return f, err
}

type structBinding struct {
	bound []*layout.Field
	paths [][]int // to the struct's member, by the field's position
}

func (b *structBinding) fields() []*layout.Field { return b.bound }

func (b *structBinding) named(any) []*layout.Field { return b.bound }

func (b *structBinding) member(row any, f *layout.Field) reflect.Value {
	return reflect.ValueOf(row).Elem().FieldByIndex(b.paths[f.Position])
}

func (b *structBinding) load(row any, r layout.Record, fields []*layout.Field) error {
	for _, f := range fields {
		if b.paths[f.Position] == nil {
			continue
		}
		if err := assignField(b.member(row, f), f, r[f.Position]); err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
	}
	return nil
}

func (b *structBinding) store(row any, r layout.Record) (err error) {
	for _, f := range b.bound {
		if r[f.Position], err = canonical(f, b.member(row, f).Interface()); err != nil {
			return err
		}
	}
	return nil
}

func (b *structBinding) storeChanges(before, after any, r layout.Record) error {
	for _, f := range b.bound {
		if err := storeChange(r, f, b.member(before, f).Interface(), b.member(after, f).Interface()); err != nil {
			return err
		}
	}
	return nil
}

func storeChange(r layout.Record, f *layout.Field, before, after any) error {
	if reflect.DeepEqual(before, after) {
		return nil
	}
	v, err := canonical(f, after)
	if columns, ok := v.(layout.Columns); ok {
		was, _ := canonical(f, before)
		read, _ := was.(layout.Columns)
		stored, _ := r[f.Position].(layout.Columns)
		for label, old := range read {
			if now, kept := columns[label]; kept && reflect.DeepEqual(old, now) {
				columns[label] = stored[label]
			}
		}
	}
	r[f.Position] = v
	return err
}

type recordBinding struct{ table *layout.Table }

func (b recordBinding) fields() []*layout.Field { return b.table.Fields }

func (b recordBinding) named(row any) (fields []*layout.Field) {
	for name := range *row.(*Record) {
		if f, err := b.table.Field(name); err == nil {
			fields = append(fields, f)
		}
	}
	return fields
}

func (b recordBinding) load(row any, r layout.Record, fields []*layout.Field) error {
	record := make(Record, len(fields))
	r = r.Clone()
	for _, f := range fields {
		if record[f.Name] = r[f.Position]; f.Dynamic() && r[f.Position] == nil {
			record[f.Name] = layout.Columns{}
		} else if b, ok := r[f.Position].([]byte); ok {
			record[f.Name] = slices.Clone(b)
		}
	}
	*row.(*Record) = record
	return nil
}

func (b recordBinding) store(row any, r layout.Record) error {
	clear(r)
	given := b.table.Mask()
	for name, v := range *row.(*Record) {
		f, err := b.table.Field(name)
		if err != nil {
			return err
		}
		if given[f.Position] {
			return store.Invalidf("the record gives %s under two names", f.Name)
		}
		given[f.Position] = true
		if r[f.Position], err = canonical(f, v); err != nil {
			return err
		}
	}
	return nil
}

func (b recordBinding) storeChanges(before, after any, r layout.Record) error {
	old, changed := *before.(*Record), *after.(*Record)
	for name, was := range old {
		if _, kept := changed[name]; !kept && was != nil {
			f, _ := b.table.Field(name)
			r[f.Position] = nil
		}
	}
	for name, v := range changed {
		f, err := b.table.Field(name)
		if err == nil {
			err = storeChange(r, f, old[f.Name], v)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
