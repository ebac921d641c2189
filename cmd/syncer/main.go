// Command syncer runs the workloads of kcp workspaces in a physical cluster.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"k8s.io/klog/v2"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM)
	// With the handler gone after the first signal, a second one kills.
	context.AfterFunc(ctx, stop)

	err := commandFor(os.Args).ExecuteContext(klog.NewContext(ctx, klog.Background()))
	klog.Flush()
	if interrupted := ctx.Err() != nil && errors.Is(err, context.Canceled); err != nil && !interrupted {
		fmt.Fprintln(os.Stderr, "syncer:", oneLine(err))
		os.Exit(1)
	}
}

func oneLine(err error) string {
	return strings.ReplaceAll(strings.TrimSpace(err.Error()), "\n", "; ")
}
