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
	options := &slog.HandlerOptions{Level: slog.Level(math.MinInt), ReplaceAttr: plainLevel}
	klog.SetLogger(logr.FromSlogHandler(slog.NewJSONHandler(out, options)))
}

// plainLevel calls every verbose line DEBUG. Log collectors do not know levels such as DEBUG+3.
func plainLevel(_ []string, a slog.Attr) slog.Attr {
	if level, ok := a.Value.Any().(slog.Level); ok && level < slog.LevelInfo {
		return slog.Any(a.Key, slog.LevelDebug)
	}
	return a
}
