// Package origin names things in the cluster: the hash that stands for a workspace and target, the
// namespace that each upstream namespace maps to, and names cut to fit. Users' clusters hold these names,
// so no result here may ever change.
package origin

import (
	"crypto/sha256"
	"math/big"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
)

const digits = 8

// Root is the one name that workspaces of different kcps share.
const Root = logicalcluster.Name("root")

// Digest returns the first 8 base-36 digits of the SHA-256 of the parts, joined by newlines.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return new(big.Int).SetBytes(sum[:]).Text(36)[:digits]
}

// Of returns the origin of a workspace on a target. Every kcp has a workspace called root, so there the
// UID of the default Namespace stands for the name.
func Of(workspace logicalcluster.Name, defaultNamespace types.UID, target string) string {
	if workspace == Root {
		return Digest(string(defaultNamespace), target)
	}
	return Digest(workspace.String(), target)
}

// Fit returns the name if it has at most limit characters, and else its start with a digest of the whole.
func Fit(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	return strings.TrimRight(name[:limit-digits-1], ".") + "-" + Digest(name)
}

// Mapper maps one workspace's namespaces to the cluster's.
type Mapper struct {
	Origin string
	// Same keeps the names.
	Same bool
}

// Map returns the cluster's name for an upstream namespace.
func (m Mapper) Map(namespace string) string {
	if m.Same {
		return namespace
	}
	return Fit(namespace, validation.DNS1123LabelMaxLength-digits-1) + "-" + m.Origin
}

// Split takes a suffixed name apart. The namespace is the upstream name unless it MayBeCut.
func Split(mapped string) (namespace, origin string, ok bool) {
	i := len(mapped) - digits - 1
	if i < 1 || mapped[i] != '-' {
		return "", "", false
	}
	return mapped[:i], mapped[i+1:], true
}

// MayBeCut reports whether a suffixed name is so long that it may have been cut to fit.
func MayBeCut(mapped string) bool { return len(mapped) == validation.DNS1123LabelMaxLength }
