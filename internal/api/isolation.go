package api

// The reasons of the Events by which a workspace hears of the operator's rules.
const (
	// ReasonNotAllowed says that an object or an edit breaks one of the operator's rules for hosts, backends, volumes, priority
	// or nodes, and does not reach the cluster. Change what the message names, or ask the operator to allow it.
	ReasonNotAllowed = "NotAllowed"
	// ReasonRunsAgainstPolicy is a notice that a copy breaks a rule of the operator's that is newer than the copy. It is left running.
	// Change what the message names.
	ReasonRunsAgainstPolicy = "RunsAgainstPolicy"
)

const (
	// AnnotationNodeSelector holds the operator's nodeSelector that a copy's Pods were given, written as a label selector.
	AnnotationNodeSelector = Prefix + "node-selector"
	// QuotaName is that of the ResourceQuota which holds a namespace to its share of the workspace's quota.
	QuotaName = ReservedPrefix + "quota"
	// HostClaimsName is that of the ConfigMap, in the cluster's namespace default, in which agents claim hosts.
	HostClaimsName = ReservedPrefix + "host-claims"
)
