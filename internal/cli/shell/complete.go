package shell

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/widerow/widerow/store"
)

// completionTimeout keeps Tab from hanging on a store that does not answer.
const completionTimeout = 5 * time.Second

var (
	// statementStart finds the last command on a line, and its receiver if it has one.
	statementStart = regexp.MustCompile(`(?:^|[;\n=]|\| |\bdo )\s*(?:(\w+)\.)?([a-z_]+)[ (]`)
	lastWord       = regexp.MustCompile(`(?:(\w+)\.)?(\w*)$`)
	quotedText     = regexp.MustCompile(`'[^']*'|"[^"]*"`)
)

// complete returns the part of a word that line ends with, and the words that it
// could be.
func (s *Session) complete(ctx context.Context, line string) (prefix string, words []string) {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	// Blanking finished strings leaves only code and any open quote.
	code := quotedText.ReplaceAllStringFunc(line, func(text string) string { return strings.Repeat("~", len(text)) })
	c, table := s.commandBeingTyped(line, code)
	if quote := strings.IndexAny(code, `'"`); quote >= 0 {
		prefix, words = line[quote+1:], s.namesFor(ctx, c, table, line[quote:quote+1])
	} else {
		match := lastWord.FindStringSubmatch(code)
		prefix, words = match[2], s.wordsFor(ctx, c, table, match[1])
	}
	words = slices.DeleteFunc(words, func(word string) bool { return !strings.HasPrefix(word, prefix) })
	slices.Sort(words)
	return prefix, slices.Compact(words)
}

// commandBeingTyped returns the command, if its name is finished, and its first
// argument, if that is.
func (s *Session) commandBeingTyped(line, code string) (c command, first string) {
	for _, at := range statementStart.FindAllStringSubmatchIndex(code, -1) {
		found, ok := commands[code[at[4]:at[5]]]
		if !ok {
			continue
		}
		c, first = found, strings.Trim(quotedText.FindString(line[at[1]:]), `'"`)
		if at[2] >= 0 {
			ref, _ := s.ruby.Variable(code[at[2]:at[3]]).(tableRef)
			first = ref.name
		}
	}
	return c, first
}

// wordsFor lists what can stand outside quotes.
func (s *Session) wordsFor(ctx context.Context, c command, first, receiver string) (words []string) {
	switch {
	case c.name == "":
		for name, c := range commands {
			if receiver == "" || c.subject == ofTable {
				words = append(words, name+" ")
			}
		}
	case first == "":
		for _, name := range s.namesFor(ctx, c, "", "'") {
			words = append(words, "'"+name)
		}
	default:
		for name := range s.optionsOf(c) {
			words = append(words, name+" => ")
		}
	}
	return words
}

func (s *Session) optionsOf(c command) options {
	switch c.name {
	case "get":
		return new(read).selectOptions()
	case "scan", "count":
		return s.scanOptions(new(read))
	case "create", "alter":
		opts := familyOptions(new(store.Family))
		maps.Copy(opts, tableOptions(new(store.Table)))
		maps.Copy(opts, new(splitSpec).options())
		return opts
	}
	return nil
}

// namesFor lists what can follow an opening quote, each with its ending: the
// closing quote, or the colon after a family. A store's failure only means
// that there is nothing to offer.
func (s *Session) namesFor(ctx context.Context, c command, first, ending string) (names []string) {
	switch {
	case c.name == "help":
		names = slices.AppendSeq(slices.Collect(maps.Keys(commands)), maps.Keys(helpTopics))
	case c.subject == ofTable && first != "":
		table, _ := s.store.Table(ctx, first)
		for _, f := range table.Families {
			names = append(names, f.Name)
		}
		if isDataCommand(c.name) {
			ending = ":"
		}
	case first != "":
	case c.subject == ofTable:
		names, _ = s.tableNames(ctx, matchAll)
	case c.subject == ofNamespace:
		namespaces, _ := s.store.Namespaces(ctx)
		for _, ns := range namespaces {
			names = append(names, ns.Name)
		}
	case c.subject == ofSnapshot:
		snapshots, _ := s.store.Snapshots(ctx)
		for _, snapshot := range snapshots {
			names = append(names, snapshot.Name)
		}
	}
	for i := range names {
		names[i] += ending
	}
	return names
}
