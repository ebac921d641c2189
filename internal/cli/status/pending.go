package status

import "github.com/kcp-syncer/syncer/internal/api"

// consequences word what the end of the pause does.
var consequences = map[string]string{
	api.PendingCreate:  "a copy would be made",
	api.PendingChange:  "the copy would be changed to what kcp has",
	api.PendingReplace: "the copy would be deleted, and made anew from what kcp has",
	api.PendingDelete:  "the copy would be deleted",
	api.PendingOrphan:  "the copy would be deleted when the grace for orphans is over",
	api.PendingRetain:  "the claim would be given up, and keep its data",
}

func (s *snapshot) pending() []Problem {
	all := []Problem{}
	for _, target := range s.targets {
		if target.Status.Pending == nil {
			continue
		}
		for _, p := range target.Status.Pending.Items {
			if s.namespace == "" || s.namespace == p.Namespace {
				all = append(all, Problem{Object: Object{p.Resource, p.Namespace, p.Name, target.Name}, Reason: p.Action, Message: consequences[p.Action]})
			}
		}
	}
	return all
}
