// Package printable has moved to internal/printable.
package printable

import "github.com/kcp-syncer/syncer/internal/printable"

// Line is printable.Line.
var Line = printable.Line
