package apply

import (
	"bytes"
	"context"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/migrate/internal/binlog"
	"github.com/widerow/widerow/migrate/internal/mapping"
	"github.com/widerow/widerow/migrate/internal/pack"
	"github.com/widerow/widerow/migrate/internal/source"
	"github.com/widerow/widerow/migrate/internal/sqltext"
	"github.com/widerow/widerow/store"
)

// linkPage is how many children are read at a time.
const linkPage = 256

// cascade is what carrying out foreign keys needs beside the stored links.
//
// Children change before their parent, and a changed child no longer has the
// link that led to it. So a batch may end in the middle of a cascade: reading the
// parent's change again carries on with the children that are left.
type cascade struct {
	// added lists, by prefix, the keys of the children that the batch links.
	added map[string][][]byte
	// path holds the rows whose cascades are under way, which ends a cycle.
	path []sourceKey
	// batches counts the batches written, which tells when a page is out of date.
	batches int
	// counts holds how many equal rows there are, by their digest.
	counts map[sourceKey]uint64
}

func (c *cascade) reset() {
	c.added, c.counts, c.batches = map[string][][]byte{}, map[sourceKey]uint64{}, c.batches+1
}

// relink brings a row's image and links up to date at once, as the very next
// change may cascade through them.
func (a *applier) relink(ctx context.Context, table *mapping.Source, change binlog.Change) error {
	if table.Links == nil || a.paused[table.Links] {
		return nil
	}
	old, err := a.mapper.Links(ctx, nil, table, change.Before)
	if err != nil {
		return err
	}
	fresh, err := a.mapper.Links(ctx, nil, table, change.After)
	if err != nil {
		return err
	}
	a.remove(old, fresh)
	for i := range fresh {
		p := &fresh[i]
		was := counterpart(p, old)
		a.put(p, was)
		if prefix := string(p.Qualifier); was == nil && prefix != "" {
			a.cascade.added[prefix] = append(a.cascade.added[prefix], p.Key[len(prefix):])
		}
	}
	return nil
}

func (a *applier) cascadeFrom(ctx context.Context, table *mapping.Source, key []byte, change binlog.Change) error {
	a.cascade.path = append(a.cascade.path, sourceKey{table, string(key)})
	defer func() { a.cascade.path = a.cascade.path[:len(a.cascade.path)-1] }()
	for _, r := range table.Children {
		action := r.OnDelete
		if change.After != nil {
			if action = r.OnUpdate; bytes.Equal(pack.Values(nil, change.Before, r.ParentColumns), pack.Values(nil, change.After, r.ParentColumns)) {
				continue
			}
		}
		switch {
		case action == sqltext.Restrict, a.paused[r.Child.Links]:
		case !a.exact(), r.Child.Numbered && len(r.Child.Children) > 0, r.Recomputes && (change.After != nil || action == sqltext.SetNull):
			a.markStale([]string{r.Child.Name})
		default:
			prefix, err := r.LinkPrefix(ctx, change.Before, r.ParentColumns)
			if err == nil && prefix != nil {
				err = a.followLinks(ctx, sweep{r, prefix, change.After, action})
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// sweep is one action on all the children of one parent.
type sweep struct {
	*mapping.Relation
	prefix []byte
	parent source.Row
	action sqltext.Action
}

func (a *applier) followLinks(ctx context.Context, s sweep) error {
	for keys := range slices.Chunk(a.cascade.added[string(s.prefix)], linkPage) {
		if err := a.changeChildren(ctx, s, keys); err != nil {
			return err
		}
	}
	scan := store.Prefix(s.prefix)
	for scan.Limit = linkPage; ; {
		var keys [][]byte
		for link, err := range a.Store.Scan(ctx, s.Child.Links.Table, scan) {
			if err != nil {
				return err
			}
			keys, scan.Start, scan.ExcludeStart = append(keys, link.Key[len(s.prefix):]), link.Key, true
		}
		if err := a.changeChildren(ctx, s, keys); err != nil || len(keys) < linkPage {
			return err
		}
	}
}

func (a *applier) changeChildren(ctx context.Context, s sweep, keys [][]byte) (err error) {
	gets := make([]store.Get, len(keys))
	for i, key := range keys {
		gets[i].Row = s.Child.ImageKey(key)
	}
	var images []cell.Row
	for readAt := 0; len(gets) > 0; keys, gets, images = keys[1:], gets[1:], images[1:] {
		if readAt != a.cascade.batches {
			if images, err = a.Store.GetMany(ctx, s.Child.Links.Table, gets); err != nil {
				return err
			}
			readAt = a.cascade.batches
		}
		image := images[0]
		if change := a.batch.byKey[rowKey{s.Child.Links, string(gets[0].Row)}]; change != nil {
			image = change.after(image)
		}
		if image.Empty() || slices.Contains(a.cascade.path, sourceKey{s.Child, string(keys[0])}) {
			continue
		}
		if err := a.changeChild(ctx, s, image.Cells[0].Value); err != nil {
			return err
		}
	}
	return nil
}

func (a *applier) changeChild(ctx context.Context, s sweep, image []byte) error {
	child, count, err := s.Child.ReadImage(bytes.Clone(image)) // the child may outlive the batch
	if err != nil {
		return err
	}
	// The link may be one that the batch has since removed.
	if prefix, err := s.LinkPrefix(ctx, child, s.Columns); err != nil || !bytes.Equal(prefix, s.prefix) {
		return err
	}
	for ; count > 0 && err == nil; count-- {
		if err = a.take(ctx, s.Child, binlog.Change{Before: child, After: s.Follow(child, s.parent, s.action)}, true); err == nil {
			err = a.grow(ctx, 2*len(image)+64*len(child))
		}
	}
	return err
}
