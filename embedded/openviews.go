package embedded

import (
	"maps"
	"slices"
	"sync"

	"github.com/widerow/widerow/embedded/internal/cellkey"
)

// openViews keeps the spaces that views can read from being cut out, which would
// empty Pebble's snapshots too. Its EventuallyFileOnlySnapshot is meant for this,
// but in 2.1.7 an Excise can panic on one, even one made before it began.
type openViews struct {
	mu sync.Mutex
	// held lists, for each view, the spaces that lost their table while it was open.
	held    map[*moment][]cellkey.Space
	holders map[cellkey.Space]int
}

// addView gives a view the present catalog.
func (s *Store) addView(m *moment) {
	v := &s.views
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.held == nil {
		v.held, v.holders = map[*moment][]cellkey.Space{}, map[cellkey.Space]int{}
	}
	m.catalog, v.held[m] = s.catalog.Load(), nil
}

// hold reports whether views may still read a space that the catalog has given up.
// If so, the last of them frees it.
func (v *openViews) hold(space cellkey.Space, now *catalog) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	for m, held := range v.held {
		if space < m.catalog.NextSpace && m.catalog != now {
			v.held[m] = append(held, space)
			v.holders[space]++
		}
	}
	return v.holders[space] > 0
}

// remove returns the spaces that the view was the last to hold.
func (v *openViews) remove(m *moment) (unheld []cellkey.Space) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, space := range v.held[m] {
		if v.holders[space]--; v.holders[space] == 0 {
			delete(v.holders, space)
			unheld = append(unheld, space)
		}
	}
	delete(v.held, m)
	return unheld
}

func (v *openViews) list() []*moment {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Collect(maps.Keys(v.held))
}
