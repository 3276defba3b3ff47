package shell

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/cli/shell/ruby"
)

// outsideTheStore matches scripts that could read this machine's files or settings.
var outsideTheStore = regexp.MustCompile(`(?i)file|env|load|source`)

func FuzzCommands(f *testing.F) {
	for _, name := range []string{"alter", "create", "scan", "get", "put", "incr", "deleteall", "count"} {
		for line := range strings.Lines(examples(commands[name].help)) {
			f.Add(line)
		}
	}
	f.Add(`t.scan FILTER => FuzzyRowFilter.new([Pair.new(Bytes.toBytes(1), "\x01\x00")])`)
	f.Fuzz(func(t *testing.T, script string) {
		if outsideTheStore.MatchString(script) {
			t.Skip()
		}
		session := newFixture(t)
		// The limit only ends loops.
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		err := session.run(ctx, script)
		_, placed := errors.AsType[*ruby.Error](err)
		_, exited := errors.AsType[*ExitError](err)
		if err != nil && !placed && !exited && ctx.Err() == nil {
			t.Errorf("%v has no position in the script", err)
		}
		if err := session.run(t.Context(), "list()"); err != nil {
			t.Errorf("the session is left broken: %v", err)
		}
	})
}
