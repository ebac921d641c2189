package main

import (
	"io"
	"log/slog"
	"math"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
)

// logJSON writes one JSON object a line. klog still picks the lines, by -v.
func logJSON(out io.Writer) {
	klog.SetLogger(logr.FromSlogHandler(slog.NewJSONHandler(out, &slog.HandlerOptions{Level: slog.Level(math.MinInt)})))
}
