package console

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/widerow/widerow/store"
)

const recordKeys = `aria-label="Open the row 0*([^"]*)"`

func TestPagesOfAFilterThatCountsMatchItsDownload(t *testing.T) {
	s := startSite(t, openEmbedded(t), Options{})
	check(t, s.db.CreateTable(t.Context(), store.NewTable("t", "d")))
	for i := range 200 {
		s.put("t", fmt.Sprintf("k%03d", i), "d:", fmt.Sprint(i%60))
	}
	for filter, rows := range map[string]int{
		"PageFilter(50)":                       50,
		"PrefixFilter('k') AND PageFilter(50)": 50,
		"WHILE ValueFilter(!=, 'binary:30') OR ValueFilter(=, 'binary:7')": 0,
	} {
		for _, reverse := range []string{"", "yes"} {
			form := []string{"prefix", "k", "filter", filter, "reverse", reverse, "limit", "2"}
			paged, _ := s.get("/tables/t/cells", form...).walk("next", listedKeys)
			whole := s.get("/tables/t/cells/download", append(form, "format", "csv")...).all(`\n(k\d+),`)
			if !slices.Equal(paged, whole) || len(whole) == 0 || rows > 0 && len(whole) != rows {
				t.Errorf("%s, reversed %q: the pages have %v, and the download %v", filter, reverse, paged, whole)
			}
		}
	}
}

func TestPreviousLeadsAllTheWayBack(t *testing.T) {
	s := startSite(t, openEmbedded(t), Options{})
	s.createProducts("products", 2*maxTrail+10)
	for path, keys := range map[string]string{"/tables/products/data": recordKeys, "/tables/products/cells": listedKeys} {
		forth, last := s.get(path, "limit", "1").walk("next", keys)
		back, _ := last.walk("prev", keys)
		if slices.Reverse(back); len(forth) != 2*maxTrail+10 || !slices.Equal(forth, back) {
			t.Errorf("%s: forth %v, back %v", path, forth, back)
		}
		s.wantList(s.get(path, "limit", "1", "page", "999").all(keys), forth[len(forth)-1])
	}
}

func TestRecordsGoOnPastRowsThatDoNotFit(t *testing.T) {
	const path = "/tables/products/data"
	s := startSite(t, openEmbedded(t), Options{})
	s.createProducts("products", 2000)
	for _, key := range []string{"00000002", "00000003", "00001999"} {
		s.put("products", key, "counters:stock", "many")
	}
	for _, where := range []string{"id <= 5", "price <= 50"} {
		got, _ := s.get(path, "where", where, "limit", "2").want(200, "do not fit").walk("next", recordKeys)
		s.wantList(got, "1 2 3 4 5")
		got, _ = s.get(path, "where", where, "limit", "2", "fitting", "yes").walk("next", recordKeys)
		s.wantList(got, "1 4 5")
	}
	link := s.get(path).want(200, "leave such rows out").all(`href="([^"]*format=jsonl[^"]*)"`)[0]
	if lines := strings.Count(s.get(link).body, "\n"); lines != 1997 {
		t.Errorf("the download has %d lines", lines)
	}

	// A download that has not been told to leave rows out never does.
	s.get(path+"/download", "format", "csv").want(409, "00000002", "Only rows that fit")
	response := must(s.client.Do(s.request("GET", path+"/download", "format", "csv", "where", "id > 3")))
	defer response.Body.Close()
	if _, err := io.ReadAll(response.Body); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("the download ends with %v", err)
	}
	s.get(path).want(200, "is incomplete", "00001999")
}
