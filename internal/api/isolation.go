package api

// The reasons of the Events by which a workspace hears of the operator's rules.
const (
	// ReasonNotAllowed is for an object, or an edit, that does not go down.
	ReasonNotAllowed = "NotAllowed"
	// ReasonRunsAgainstPolicy is for a copy that is older than the rule which it breaks, and is left running.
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
