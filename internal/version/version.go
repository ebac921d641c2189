// Package version says which build of the syncer this is.
package version

import "runtime/debug"

// release is set by the linker: -ldflags "-X github.com/kcp-syncer/syncer/internal/version.release=v1.2.3".
var release string

// String returns the version that the linker set, else the one that the go command recorded, else "devel".
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
