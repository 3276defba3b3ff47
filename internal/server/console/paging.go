package console

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
)

// maxTrailBytes bounds the cursors of earlier pages that an address carries.
const maxTrailBytes = 2000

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
// only leads forward, so the address keeps the latest of those that led here.
func (c *call) cursorPager(next string) (p pager) {
	after, trail := c.param("after"), c.r.URL.Query()["back"]
	if after != "" {
		p.First = c.here(url.Values{"after": nil, "back": nil})
	}
	if n := len(trail); n > 0 {
		p.Previous = c.here(url.Values{"after": trail[n-1:], "back": trail[:n-1]})
	}
	if next != "" {
		trail = append(slices.Clone(trail), after)
		for len(url.Values{"back": trail}.Encode()) > maxTrailBytes {
			trail = trail[1:]
		}
		p.Next = c.here(url.Values{"after": {next}, "back": trail})
	}
	return p
}
