package shell

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/widerow/widerow/internal/cli/shell/java"
	"github.com/widerow/widerow/internal/cli/shell/ruby"
)

// functions are the parts of Ruby that reach outside the interpreter.
var functions = map[string]runFunc{
	"puts":        (*Session).puts,
	"print":       (*Session).print,
	"p":           (*Session).inspect,
	"key":         (*Session).key,
	"sleep":       (*Session).sleep,
	"import":      (*Session).importClass,
	"java_import": (*Session).importClass,
	"include":     (*Session).importClass,
	"require":     (*Session).require,
	"org":         javaPackage("org"),
	"java":        javaPackage("java"),
}

func (s *Session) puts(_ context.Context, args ruby.Args) (ruby.Value, error) {
	lines, err := args.Flatten()
	if len(lines) == 0 {
		lines = ruby.Args{""}
	}
	for _, line := range lines {
		s.out.Print(strings.TrimSuffix(ruby.Text(line), "\n") + "\n")
	}
	return nil, err
}

func (s *Session) print(_ context.Context, args ruby.Args) (ruby.Value, error) {
	for _, arg := range args {
		s.out.Print(ruby.Text(arg))
	}
	return nil, nil
}

func (s *Session) inspect(_ context.Context, args ruby.Args) (ruby.Value, error) {
	for _, arg := range args {
		s.out.Linef("%s", ruby.Inspect(arg, s.out.Escape))
	}
	return nil, nil
}

func (s *Session) sleep(ctx context.Context, args ruby.Args) (ruby.Value, error) {
	var seconds float64
	if err := args.Scan(1, &seconds); err != nil {
		return nil, fmt.Errorf("sleep: %w", err)
	}
	if err := s.out.Flush(); err != nil {
		return nil, err
	}
	select {
	case <-time.After(time.Duration(seconds * float64(time.Second))):
		return nil, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (*Session) importClass(_ context.Context, args ruby.Args) (ruby.Value, error) {
	return java.Import(args)
}

func (*Session) require(_ context.Context, args ruby.Args) (ruby.Value, error) {
	if library := args.At(0); library != "java" && library != "time" {
		return nil, fmt.Errorf("cannot require %s: this shell has no Ruby libraries", ruby.Describe(library))
	}
	return nil, nil
}

func javaPackage(root java.Package) runFunc {
	return func(_ *Session, _ context.Context, args ruby.Args) (ruby.Value, error) { return root, args.Scan(0) }
}
