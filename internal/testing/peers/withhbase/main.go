// Command withhbase starts one HBase, runs a command with WIDEROW_TEST_HBASE
// naming it, and stops it. All the packages of a test run then share a server:
//
//	go run ./internal/testing/peers/withhbase go test ./...
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/widerow/widerow/internal/testing/peers"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "withhbase:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 {
		return errors.New("usage: withhbase COMMAND [ARGUMENT...]")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	hbase, err := peers.LaunchHBase(ctx, peers.Options{})
	if err != nil {
		return fmt.Errorf("start HBase: %w", err)
	}
	defer hbase.Stop()

	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env = append(os.Environ(), peers.HBaseEnv+"="+hbase.Addr())
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
