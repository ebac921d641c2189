package api

// The reasons of the agent's Warning Events. The comment on each Reason constant in this package is its text in the manual,
// so it gives the cause and the remedy.
const (
	// ReasonInvalid says that the agent will not sync the object as it is written. Correct the field that the message names.
	ReasonInvalid = "InvalidObject"
	// ReasonRefused says that the cluster's validation, quota or admission refused the copy. The message has the cluster's answer.
	ReasonRefused = "RefusedByCluster"
	// ReasonNameTaken says that the cluster has an object of that name which the agent did not make. Rename your object, or ask
	// the operator to remove the other one.
	ReasonNameTaken = "NameTaken"
	// ReasonContested says that something in the cluster keeps changing a field back, so the agent has slowed its repairs to one
	// in 5 minutes. Take the field out of your object, or ask the operator to list it in the kind's sharedFields. On a
	// ResourceQuota, it says that something in the workspace keeps removing the limits that the agent adds.
	ReasonContested = "FieldContested"
	// ReasonWaiting says that the object's ServiceAccount, claim, namespace or name server is not there yet, or that the agent may
	// not list a resource that the object needs. Create what the message names. kcp gets 5 minutes to make the ServiceAccount
	// "default" before this is reported.
	ReasonWaiting = "WaitingForDependency"
	// ReasonHeld says that the object has moved, and that the old cluster still has a copy. While that cluster's agent runs, this
	// is reported only after 5 minutes. Start that agent, or run syncer unregister --force if its cluster is gone for good.
	ReasonHeld = "HeldByOtherCluster"
	// ReasonRetained says that the object's volume is in another cluster. Move the object back, or remove the annotation
	// kcp-syncer.dev/retained to start on an empty volume.
	ReasonRetained = "DataRetained"
	// ReasonUnschedulable says that the SyncTarget takes nothing new. Choose another cluster, or make this one schedulable again.
	ReasonUnschedulable = "TargetUnschedulable"
	// ReasonWebhook, on a webhook configuration, says that it names a synced Service that kcp cannot call. On a CRD, it says that
	// the agent cannot redirect the conversion webhook. The message names what is missing, and syncer check tests the set-up.
	ReasonWebhook = "WebhookUnreachable"
	// ReasonBlindSpot is a notice that a webhook configuration asks for requests that never reach kcp, such as the creation of a
	// Deployment's Pods. The webhook is not called for those requests.
	ReasonBlindSpot = "WebhookBlindSpot"
	// ReasonBoundKind is a notice that a webhook configuration asks for a kind from an APIBinding, for which kcp calls none of
	// the workspace's webhooks. If you need the webhook, use a workspace that has the kind as a CRD.
	ReasonBoundKind = "WebhookSkipped"
	// ReasonLimit says that the workspace has as many namespaces in the cluster as the operator allows. Remove one, or ask the
	// operator to raise maxNamespaces.
	ReasonLimit = "NamespaceLimit"
	// ReasonStarted says that an object which runs only once has lost its copy or has moved, and that its status cannot show the
	// failure. To run it again, delete it and create it anew.
	ReasonStarted = "AlreadyStarted"
	// ReasonUnproven, on the mirror of a claim, says that nothing in the cluster shows that the claim belongs to this workspace.
	ReasonUnproven = "OriginUnproven"
	// ReasonUndone is a notice that an edit of a mirror, or of an object that --show shows, could not reach the real object in the
	// cluster and was taken back. Edit the workload that owns the mirror.
	ReasonUndone = "EditUndone"
	// ReasonAddress says that Endpoints or an EndpointSlice name an address that neither belongs to a running Pod of the workspace
	// nor lies in --endpoint-ranges. The copy has only the other addresses. Remove the address, or ask the operator to allow its range.
	ReasonAddress = "ForeignAddress"
	// ReasonMoveBlocked is a notice that the object should move to another cluster but is pinned, for example by its data.
	// It stays in sync where it is. The message says what pins it.
	ReasonMoveBlocked = "MoveBlocked"
	// ReasonNotPlaced is a notice that the object's Placement is missing, or that no cluster qualifies or has room.
	// The Placement's status says why each cluster is passed over.
	ReasonNotPlaced = "NotPlaced"
	// ReasonElsewhere is a notice that the Pods which a Service selects run only in another cluster. Place the Service with its Pods.
	ReasonElsewhere = "PodsElsewhere"
	// ReasonFailedOver is a notice that the object's cluster was silent for longer than its Placement's failoverAfter, and that
	// other clusters have taken the object over.
	ReasonFailedOver = "FailedOver"
	// ReasonOrphaned says that a workload was deleted while the agent was away, and that the agent cannot tell whether its Pods
	// were meant to stay. They keep running. Delete them if you no longer want them.
	ReasonOrphaned = "PodsOrphaned"
	// ReasonFixed says that the object asks for a value that its copy was made without, and that the cluster does not let it set
	// later. The object's other edits still reach the cluster. Delete the object and create it anew.
	ReasonFixed = "FieldImmutable"
	// ReasonFailed says that a server failed, or denied the agent a permission. If it lasts, run syncer check.
	ReasonFailed = "SyncFailed"
)
