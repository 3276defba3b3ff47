package schema

import (
	"context"
	"iter"

	"github.com/widerow/widerow/internal/typed/query"
)

// Query asks for rows. They come in the order of the key, or of the index that
// the planner chose. The zero Query is the whole table.
type Query struct {
	// Where is a condition, such as "price < ? and name like 'A%'".
	Where string
	// Args has a value for each ? in Where. A slice fills an "in (?)".
	Args []any
	// Fields limits what is read, besides the key. The rest are left zero.
	Fields []string
	// Index names an index to read through, which fixes the order. NULLs come first.
	Index string
	// Distinct names a field of the key. Of the rows that pass and agree in the key up
	// to that field, only the first is returned, and the rest are passed by a seek.
	// It is refused over fields with a collation if those hold a value in two spellings,
	// or more than 1,024 values.
	Distinct string
	Reverse  bool
	// Limit is the most rows to return. Zero is no limit.
	Limit int
	// After is the Next of the page before.
	After string
}

// Where returns the query for a condition and its arguments.
func Where(condition string, args ...any) Query { return Query{Where: condition, Args: args} }

// Page is the rows of a query, up to its limit.
type Page[T any] struct {
	Rows []T
	// Next is the cursor for [Query.After], safe in a URL. It is empty on the last page.
	Next string
}

// Find returns the rows of a query.
func (t *Table[T]) Find(ctx context.Context, q Query) (page Page[T], _ error) {
	result, err := t.plan(ctx, q)
	if err != nil {
		return page, err
	}
	defer result.Close()
	for row, err := range t.rows(result) {
		if err != nil {
			return Page[T]{}, err
		}
		page.Rows = append(page.Rows, row)
	}
	page.Next = result.Next()
	return page, nil
}

// All streams the rows of a query. An error is the sequence's last element.
func (t *Table[T]) All(ctx context.Context, q Query) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if result, err := t.plan(ctx, q); err != nil {
			var none T
			yield(none, err)
		} else {
			defer result.Close()
			t.rows(result)(yield)
		}
	}
}

// Count returns how many rows a query has.
func (t *Table[T]) Count(ctx context.Context, q Query) (int64, error) {
	result, err := t.plan(ctx, q)
	if err != nil {
		return 0, err
	}
	defer result.Close()
	return result.Count()
}

// Explain runs a query and describes, for people, how it found its rows and how
// many it had to read.
func (t *Table[T]) Explain(ctx context.Context, q Query) (string, error) {
	result, err := t.plan(ctx, q)
	if err != nil {
		return "", err
	}
	defer result.Close()
	return result.Explain()
}

func (t *Table[T]) plan(ctx context.Context, q Query) (*query.Result, error) {
	var names []string
	if len(q.Fields) == 0 {
		for _, f := range t.binding.fields() {
			names = append(names, f.Name)
		}
	} else {
		for _, f := range t.layout.KeyFields {
			names = append(names, f.Name)
		}
	}
	q.Fields = append(names, q.Fields...)
	return query.Plan(ctx, t.table, query.Query(q))
}

func (t *Table[T]) rows(result *query.Result) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for r, err := range result.Records() {
			var row T
			if err == nil {
				row, err = t.load(r, result.Fields)
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}
