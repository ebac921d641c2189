package api

import "strings"

const (
	// IsolationPrefix starts the names of the NetworkPolicies by which the agent keeps workspaces apart.
	IsolationPrefix = ReservedPrefix + "isolation-"
	// LabelIsolation holds the origin on those. They have no LabelOrigin, so that no release takes them for copies.
	LabelIsolation = Prefix + "isolation"
)

// IsolationPolicy reports whether a NetworkPolicy's name is one that only the agent may use.
func IsolationPolicy(name string) bool { return strings.HasPrefix(name, IsolationPrefix) }
