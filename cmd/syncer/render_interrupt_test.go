package main

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"os/signal"
	"testing"
	"time"
)

func TestRenderEndsAtTheFirstInterrupt(t *testing.T) {
	const child = "SYNCER_TEST_RENDER"
	if os.Getenv(child) != "" {
		os.Args = []string{"syncer", "render", "-f", "-"}
		main()
		return
	}
	// A background job ignores the signal, and would hand that down. One that is caught is not inherited.
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()

	cmd := exec.CommandContext(ctx, os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), child+"=1")
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	// This is more than a pipe holds, so the write returns only once render is reading.
	if _, err := stdin.Write(bytes.Repeat([]byte("#"), 2<<20)); err != nil {
		t.Error(err)
	}
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Error(err)
	}
	if err := cmd.Wait(); err == nil || err.Error() != "signal: interrupt" {
		t.Errorf("render ended with %v, want the interrupt", err)
	}
}
