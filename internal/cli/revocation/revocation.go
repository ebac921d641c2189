// Package revocation has moved to internal/credentials/revocation.
package revocation

import "github.com/kcp-syncer/syncer/internal/credentials/revocation"

// These are those of the moved package.
var (
	Try           = revocation.Try
	FindNamespace = revocation.FindNamespace
)
