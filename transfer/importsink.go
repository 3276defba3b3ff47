package transfer

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/widerow/widerow/internal/intake"
	"github.com/widerow/widerow/internal/layout"
	"github.com/widerow/widerow/internal/tabular"
	"github.com/widerow/widerow/internal/typed"
	"github.com/widerow/widerow/store"
)

// sink writes an import's rows, and settles each with the importer.
type sink interface {
	add(tabular.Row, intake.Entry) error
	commit() error
	close() error
}

// openSink applies the schema, if there is one, and picks the way to write.
func openSink(ctx context.Context, to store.Store, name string, schema *layout.File, im *importer) (sink, error) {
	created := false
	if schema != nil {
		_, err := to.Table(ctx, name)
		created = errors.Is(err, store.ErrNoTable)
		if err := typed.Apply(ctx, to, schema); err != nil {
			return nil, err
		}
	}
	table, err := typed.Open(ctx, to, name)
	if err != nil {
		return nil, err
	}
	// Only a bulk load shows a row and its index entries at the same moment.
	if _, bulk := to.(store.BulkLoader); !bulk || !created || table.Layout().NeedsChecks() || im.source.HasPairs() {
		return &editSink{ctx: ctx, table: table, importer: im}, nil
	}
	load, err := NewLoader(ctx, to, LoaderOptions{Created: []string{name, layout.IndexTable(name)}})
	return &bulkSink{load: load, table: table.Layout(), stamp: time.Now().UnixMilli(), importer: im}, err
}

// bulkSink fills a new table without reading it.
type bulkSink struct {
	*importer
	load  store.Load
	table *layout.Table
	stamp int64
}

func (s *bulkSink) add(source tabular.Row, e intake.Entry) error {
	row, err := s.table.Row(e.Record, s.stamp)
	if err != nil {
		return s.settle(source, err)
	}
	entries, err := s.table.IndexRows(row.Key, e.Record, s.stamp)
	if err == nil {
		err = s.load.Add(s.table.Name, row)
	}
	for i := 0; err == nil && i < len(entries); i++ {
		err = s.load.Add(layout.IndexTable(s.table.Name), entries[i])
	}
	return s.settle(source, err)
}

func (s *bulkSink) commit() error { return s.load.Commit() }
func (s *bulkSink) close() error  { return s.load.Close() }

// editSink writes as any typed client does, so others may write beside it.
type editSink struct {
	*importer
	ctx     context.Context
	table   *typed.Table
	sources []tabular.Row
	edits   []typed.Edit
	size    int
}

func (s *editSink) add(source tabular.Row, e intake.Entry) error {
	edit, err := s.edit(e)
	if err != nil {
		return s.settle(source, err)
	}
	s.sources, s.edits, s.size = append(s.sources, source), append(s.edits, edit), s.size+len(source.Source)
	if len(s.edits) < batchMutations && s.size < batchBytes {
		return nil
	}
	return s.commit()
}

func (s *editSink) edit(e intake.Entry) (typed.Edit, error) {
	if e.Pair == nil {
		return s.table.Put(e.Record, e.Fields)
	}
	return s.table.Update(e.Record, func(r layout.Record) (layout.Record, error) {
		if r == nil {
			return e.Record, nil
		}
		columns := layout.Columns{}
		for _, from := range []layout.Record{r, e.Record} {
			some, _ := from[e.Pair.Position].(layout.Columns)
			maps.Copy(columns, some)
		}
		for _, f := range e.Fields {
			r[f.Position] = e.Record[f.Position]
		}
		r[e.Pair.Position] = columns
		return r, nil
	})
}

func (s *editSink) commit() error {
	err := s.table.Edit(s.ctx, typed.EditOptions{}, s.edits...)
	for i, source := range s.sources {
		if err := s.settle(source, store.ItemError(err, i)); err != nil {
			return err
		}
	}
	s.sources, s.edits, s.size = s.sources[:0], s.edits[:0], 0
	return nil
}

func (s *editSink) close() error { return nil }
