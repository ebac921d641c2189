package home

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/mailbox"
	"github.com/kcp-syncer/syncer/internal/version"
)

// heartbeat shows onboard that the agent runs, which no workspace can while there is none. It also claims the name for this
// cluster, so that two clusters of one name do not share the workspaces out between them. Its queue has one key.
type heartbeat struct {
	*queue.Queue[struct{}, time.Time]
	config Config
	view   *mailboxView
	// others counts the workspaces that are served without the home.
	others func() (int, error)
	// claims hears when the name has been claimed.
	claims watch.Listeners[struct{}]
}

func newHeartbeat(ctx context.Context, c Config, view *mailboxView) *heartbeat {
	h := &heartbeat{config: c, view: view}
	h.Queue = newQueue(view, 1, h.reconcile)
	view.orders.Add(ctx, h.Add)
	return h
}

func (h *heartbeat) last() (*watch.Object, api.SyncTargetStatus) {
	o := h.view.reports.Get(h.view.namespace, api.HeartbeatName)
	text, _ := o.Mark(api.AnnotationReport)
	return o, mailbox.Heartbeat(text)
}

// claimed reports whether the home is known to be this cluster's, and to want it.
func (h *heartbeat) claimed() bool {
	_, last := h.last()
	target := h.view.target.Load()
	return h.view.listed() == nil && last.ClusterID == h.config.ClusterID && target != nil && !target.Unregistering()
}

// reconcile remembers when it has last written.
func (h *heartbeat) reconcile(ctx context.Context, _ struct{}, turn *queue.Turn[time.Time]) error {
	others, err := h.others()
	if err := cmp.Or(h.view.listed(), err); err != nil {
		return err
	}
	o, last := h.last()
	if last.ClusterID != "" && last.ClusterID != h.config.ClusterID {
		return fmt.Errorf("the home gives the name %s to the cluster with the ID %s, and this one's is %s: register this cluster under another name, "+
			"or if that cluster is gone, run in the home: syncer unregister %[1]s --force", h.view.name, last.ClusterID, h.config.ClusterID)
	}
	if rest := api.HeartbeatInterval - time.Since(turn.Memo); o != nil && rest > 0 && last.Workspaces != nil && last.Workspaces.Others == others {
		turn.After(rest)
		return nil
	}
	status, err := json.Marshal(api.SyncTargetStatus{
		ClusterID: h.config.ClusterID, LastHeartbeatTime: metav1.Now(), AgentVersion: version.String(), KubernetesVersion: h.config.Discovery.Served().Version,
		Workspaces: &api.WorkspaceCounts{Others: others},
	})
	if err != nil {
		return err
	}
	if err := h.view.report(ctx, api.HeartbeatName, string(status), nil, o); err != nil {
		return err
	}
	if o == nil || last.ClusterID == "" {
		h.claims.Notify(struct{}{})
	}
	turn.Memo = time.Now()
	turn.After(api.HeartbeatInterval)
	return nil
}
