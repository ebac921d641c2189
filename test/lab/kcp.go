package lab

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// KCP is a stock kcp with one shard.
type KCP struct {
	// URL has no /clusters/ suffix: it is where Pods send their requests.
	URL    string
	Root   *Workspace
	Server *Process
	Etcd   *Etcd
	// Dir is kcp's root directory, which holds its own admin.kubeconfig.
	Dir string
}

// Workspace is an administrator's access to one workspace.
type Workspace struct {
	*Endpoint
	// Path is a name such as root:team.
	Path string
	// LogicalCluster is the name by which kcp stores the workspace.
	LogicalCluster string
}

// StartKCP starts another kcp, with flags besides the usual ones.
func (l *Lab) StartKCP(flags ...string) (*KCP, error) {
	// kcp's own administrator gets a new token at each start; one from a file outlasts a restart.
	api, err := l.newAPIServer("kcp", "system:kcp:admin")
	if err != nil {
		return nil, err
	}
	k := &KCP{URL: api.url, Dir: api.dir}
	if k.Etcd, err = l.startEtcd(api.dir); err != nil {
		return nil, err
	}
	closed, err := l.FreePort()
	if err != nil {
		return nil, err
	}
	k.Server = l.NewProcess(filepath.Join(api.dir, "kcp.log"), l.Bin("kcp"), append([]string{
		"start",
		"--root-directory=" + api.dir,
		"--bind-address=" + l.Host,
		"--secure-port=" + api.port,
		"--etcd-servers=" + k.Etcd.URL,
		"--token-auth-file=" + api.tokenFile(),
	}, flags...)...)
	if !inSandbox() {
		// kcp would look up the name of a webhook's Service. With a proxy that is not there, the call fails on this machine.
		k.Server.env = []string{"HTTPS_PROXY=http://127.0.0.1:" + closed}
	}
	k.Server.ready = api.answers("/readyz", "/clusters/root/api/v1/namespaces/default")
	if err := k.Server.Start(); err != nil {
		return nil, err
	}
	access, err := api.access()
	if err != nil {
		return nil, err
	}
	access.URL += "/clusters/root"
	root, err := l.NewEndpoint(access)
	k.Root = &Workspace{Endpoint: root, Path: "root", LogicalCluster: "root"}
	return k, err
}

// Stop ends kcp and its etcd.
func (k *KCP) Stop() {
	k.Server.Stop()
	k.Etcd.Stop()
}

// NewWorkspace makes an empty workspace under root and waits until it can be used.
func (k *KCP) NewWorkspace(name string) (*Workspace, error) {
	client, err := dynamic.NewForConfig(k.Root.Config())
	if err != nil {
		return nil, err
	}
	workspaces := client.Resource(schema.GroupVersionResource{Group: "tenancy.kcp.io", Version: "v1alpha1", Resource: "workspaces"})
	w := &Workspace{Path: "root:" + name}
	access := k.Root.Access
	access.URL += ":" + name

	err = k.Server.Await(func() (err error) {
		if w.LogicalCluster, err = ensureWorkspace(workspaces, name); err != nil {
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
func ensureWorkspace(workspaces dynamic.ResourceInterface, name string) (logicalCluster string, err error) {
	ctx := context.Background()
	workspace, err := workspaces.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		workspace, err = workspaces.Create(ctx, &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "tenancy.kcp.io/v1alpha1",
			"kind":       "Workspace",
			"metadata":   map[string]any{"name": name},
			"spec":       map[string]any{"type": map[string]any{"name": "universal", "path": "root"}},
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
