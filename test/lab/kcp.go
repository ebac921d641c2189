package lab

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/kcp-dev/logicalcluster/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

const (
	kcpAdminGroup = "system:kcp:admin"
	// rootNamespacePath is among the last things that a new kcp serves.
	rootNamespacePath = "/clusters/root/api/v1/namespaces/default"
)

// KCP is a stock kcp: one shard, or several behind a front proxy.
type KCP struct {
	// URL has no /clusters/ suffix: it is where Pods send their requests.
	URL  string
	Root *Workspace
	// Server answers at URL.
	Server *Process
	// Shards starts with the root shard.
	Shards []*Shard
	// Etcd and Dir are the root shard's. Its directory holds kcp's own admin.kubeconfig.
	Etcd *Etcd
	Dir  string

	// workspaceShard, where set, names the shard for new workspaces.
	workspaceShard string
}

// Shard is one kcp process with its storage, and an administrator's direct access to it.
type Shard struct {
	Access
	Server *Process
	Etcd   *Etcd
}

// Workspace is an administrator's access to one workspace.
type Workspace struct {
	*Endpoint
	// Path is a name such as root:team.
	Path string
	// LogicalCluster is the name by which kcp stores the workspace.
	LogicalCluster string
}

// StartKCP starts another kcp with one shard, and with flags besides the usual ones.
func (l *Lab) StartKCP(flags ...string) (*KCP, error) {
	// kcp's own administrator gets a new token at each start; one from a file outlasts a restart.
	api, err := l.newAPIServer("kcp", kcpAdminGroup)
	if err != nil {
		return nil, err
	}
	shard, err := l.startShard(api, api.answers("/readyz", rootNamespacePath), flags)
	if err != nil {
		return nil, err
	}
	root, err := l.rootWorkspace(shard.Access)
	return &KCP{URL: api.url, Root: root, Server: shard.Server, Shards: []*Shard{shard}, Etcd: shard.Etcd, Dir: api.dir}, err
}

func (l *Lab) startShard(api *apiServer, ready func() error, flags []string) (*Shard, error) {
	etcd, err := l.startEtcd(api.dir)
	if err != nil {
		return nil, err
	}
	closed, err := l.FreePort()
	if err != nil {
		return nil, err
	}
	server := l.NewProcess(filepath.Join(api.dir, "kcp.log"), l.Bin("kcp"), append([]string{
		"start",
		"--root-directory=" + api.dir,
		"--bind-address=" + l.Host,
		"--secure-port=" + api.port,
		"--etcd-servers=" + etcd.URL,
		"--token-auth-file=" + api.tokenFile(),
	}, flags...)...)
	if !inSandbox() {
		// kcp would look up the name of a webhook's Service. With a proxy that is not there, the call fails on this machine.
		server.env = []string{"HTTPS_PROXY=http://127.0.0.1:" + closed}
	}
	server.ready = ready
	if err := server.Start(); err != nil {
		return nil, err
	}
	access, err := api.access()
	return &Shard{Access: access, Server: server, Etcd: etcd}, err
}

func (l *Lab) rootWorkspace(access Access) (*Workspace, error) {
	access.URL += "/clusters/root"
	endpoint, err := l.NewEndpoint(access)
	return &Workspace{Endpoint: endpoint, Path: "root", LogicalCluster: "root"}, err
}

// Stop ends all servers of the kcp.
func (k *KCP) Stop() {
	k.Server.Stop()
	for _, shard := range k.Shards {
		shard.Server.Stop()
		shard.Etcd.Stop()
	}
}

// NewWorkspace makes an empty workspace under root and waits until it can be used.
func (k *KCP) NewWorkspace(name string) (*Workspace, error) {
	return k.NewWorkspaceIn(k.Root, name, "root:universal")
}

// NewWorkspaceIn is NewWorkspace with another parent and type.
func (k *KCP) NewWorkspaceIn(parent *Workspace, name, workspaceType string) (*Workspace, error) {
	client, err := dynamic.NewForConfig(parent.Config())
	if err != nil {
		return nil, err
	}
	workspaces := client.Resource(schema.GroupVersionResource{Group: "tenancy.kcp.io", Version: "v1alpha1", Resource: "workspaces"})
	w := &Workspace{Path: parent.Path + ":" + name}
	access := parent.Access
	access.URL += ":" + name

	err = k.Server.Await(func() (err error) {
		if w.LogicalCluster, err = k.ensureWorkspace(workspaces, name, workspaceType); err != nil {
			return fmt.Errorf("workspace %s: %w", w.Path, err)
		}
		return access.Probe("/api/v1/namespaces/default")
	})
	if err != nil {
		return nil, err
	}
	w.Endpoint, err = k.Root.lab.NewEndpoint(access)
	return w, err
}

// ensureWorkspace creates the workspace if need be, and fails until it is ready.
func (k *KCP) ensureWorkspace(workspaces dynamic.ResourceInterface, name, workspaceType string) (logicalCluster string, err error) {
	ctx := context.Background()
	workspace, err := workspaces.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		typePath, typeName := logicalcluster.NewPath(workspaceType).Split()
		spec := map[string]any{"type": map[string]any{"name": typeName, "path": typePath.String()}}
		if k.workspaceShard != "" {
			spec["location"] = map[string]any{"selector": map[string]any{"matchLabels": map[string]any{"name": k.workspaceShard}}}
		}
		workspace, err = workspaces.Create(ctx, &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "tenancy.kcp.io/v1alpha1",
			"kind":       "Workspace",
			"metadata":   map[string]any{"name": name},
			"spec":       spec,
		}}, metav1.CreateOptions{})
	}
	if err != nil {
		return "", err
	}
	if phase, _, _ := unstructured.NestedString(workspace.Object, "status", "phase"); phase != "Ready" {
		return "", errors.New("its phase is " + phase)
	}
	logicalCluster, _, err = unstructured.NestedString(workspace.Object, "spec", "cluster")
	return logicalCluster, err
}
