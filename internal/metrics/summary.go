package metrics

import "time"

// summarize returns one workspace, named "all", with the worst value that any has in each figure. So it tells neither
// their names nor their number, and every alert fires when it would for one of them.
func summarize(workspaces []Workspace) []Workspace {
	if len(workspaces) == 0 {
		return nil
	}
	all := Workspace{Name: "all", Ready: true}
	for _, w := range workspaces {
		all.Ready = all.Ready && w.Ready
		all.Queued, all.Failing, all.Pending = max(all.Queued, w.Queued), max(all.Failing, w.Failing), max(all.Pending, w.Pending)
		all.Orphans, all.OrphansHeld = max(all.Orphans, w.Orphans), max(all.OrphansHeld, w.OrphansHeld)
		all.NextExpiry, all.CredentialExpiry = earlier(all.NextExpiry, w.NextExpiry), earlier(all.CredentialExpiry, w.CredentialExpiry)
	}
	return []Workspace{all}
}

// earlier takes the zero time for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
