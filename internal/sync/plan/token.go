package plan

import "time"

// OwnFacts describe a Secret or ConfigMap that the agent makes for Pods.
type OwnFacts struct {
	Paused bool
	// Ending says that its Namespace is missing or being deleted upstream.
	Ending bool
	// Needed says that an original names it, and InUse that something in the cluster does.
	Exists, Needed, InUse bool
}

// DecideOwn returns Sync, DeleteCopy or Rest. A pause stops no token.
func DecideOwn(f OwnFacts) Action {
	switch {
	case !f.Needed && !f.Exists:
		return Rest
	case !f.Needed && !f.InUse && !f.Paused:
		return DeleteCopy
	case f.Ending:
		return Rest
	}
	return Sync
}

// TokenFacts describe the token in one of those Secrets.
type TokenFacts struct {
	// Current says that it is of the present ServiceAccount and anchor, and Intact that the Secret is as it was applied.
	Current, Intact bool
	// Due is when the token is to be renewed, and Issued when this agent last asked for one.
	Due, Issued, Now time.Time
}

// renewalPause keeps a clock that runs ahead of upstream's from renewing a token without end.
const renewalPause = time.Minute

// UntilRenewal returns how long the token is good for. Zero means that one must be issued.
func UntilRenewal(f TokenFacts) time.Duration {
	if !f.Current || !f.Intact {
		return 0
	}
	return max(f.Due.Sub(f.Now), f.Issued.Add(renewalPause).Sub(f.Now), 0)
}
