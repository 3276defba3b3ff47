package console

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
)

// These bound the cursors of earlier pages that an address carries.
const maxTrail, maxTrailBytes = 50, 2000

// pager holds the addresses of the neighbouring pages, where they exist.
type pager struct{ First, Previous, Next string }

// here returns the address of this page with some parameters replaced or removed.
func (c *call) here(changes url.Values) string {
	query := c.r.URL.Query()
	maps.Copy(query, changes)
	return c.r.URL.EscapedPath() + "?" + query.Encode()
}

// number returns a parameter as a number from 1 to most, or else the default.
func (c *call) number(name string, most, otherwise int) int {
	n, err := strconv.Atoi(c.param(name))
	if err != nil {
		return otherwise
	}
	return min(max(n, 1), most)
}

// numberedPager links the pages around one, which counts from 1.
func (c *call) numberedPager(page int, more bool) (p pager) {
	link := func(page int) string { return c.here(url.Values{"page": {strconv.Itoa(page)}}) }
	if page > 1 {
		p.First, p.Previous = link(1), link(page-1)
	}
	if more {
		p.Next = link(page + 1)
	}
	return p
}

// pageOf returns the part of a list that the call asks for.
func pageOf[T any](c *call, all []T, size int) ([]T, pager) {
	last := max(1, (len(all)+size-1)/size)
	page := c.number("page", last, 1)
	return all[(page-1)*size : min(page*size, len(all))], c.numberedPager(page, page < last)
}

// cursorPager links the pages around the one after the parameter "after". A cursor
// only leads forward, so the address keeps the latest of those that led here. Beyond
// those, Previous has just the page's number, for [call.findPage].
func (c *call) cursorPager(next string) (p pager) {
	after, trail, page := c.param("after"), c.r.URL.Query()["back"], c.cursorPage()
	if after != "" {
		p.First = c.cursorLink(1, nil)
	}
	if after != "" && page > 1 {
		p.Previous = c.cursorLink(page-1, trail)
	}
	if next != "" {
		p.Next = c.cursorLink(page+1, slices.Concat(trail, []string{after, next}))
	}
	return p
}

func (c *call) cursorPage() int { return c.pageNumber(maxPageRows) }

// cursorLink returns the address of a page, given the cursors of those up to it.
func (c *call) cursorLink(page int, cursors []string) string {
	changes := url.Values{"page": nil, "after": nil, "back": nil}
	if page > 1 {
		changes.Set("page", strconv.Itoa(page))
	}
	if last := len(cursors) - 1; last >= 0 {
		trail := cursors[max(0, last-maxTrail):last]
		for len(url.Values{"back": trail}.Encode()) > maxTrailBytes {
			trail = trail[1:]
		}
		changes["after"], changes["back"] = cursors[last:], trail
	}
	return c.here(changes)
}

// lacksCursor reports whether the address names a later page by its number alone.
func (c *call) lacksCursor() bool { return c.param("after") == "" && c.cursorPage() > 1 }

// findPage walks a list from its start, and redirects to the page that the address
// numbers, or to the last. next returns the cursor that follows a page.
func (c *call) findPage(next func(after string) (string, error)) error {
	page, cursors := 1, []string{""}
	for ; page < c.cursorPage(); page++ {
		cursor, err := next(cursors[len(cursors)-1])
		if err != nil {
			return err
		}
		if cursor == "" {
			break
		}
		cursors = append(cursors[max(0, len(cursors)-maxTrail):], cursor)
	}
	return c.redirect(c.cursorLink(page, cursors))
}
