package lab

import (
	"os"
	"path/filepath"

	"k8s.io/client-go/util/keyutil"
)

// None of these writes the status of a workload, which leaves that to tests.
const controllersWithoutNode = "namespace,garbagecollector,serviceaccount,root-ca-cert-publisher," +
	"resourcequota,pvc-protection,persistentvolume-binder"

const serviceCIDR = "10.96.0.0/16"

// Cluster is a Kubernetes control plane, and its administrator's access.
type Cluster struct {
	*Endpoint
	APIServer         *Process
	ControllerManager *Process
	Etcd              *Etcd
}

// StartCluster starts another cluster. It has no node.
func (l *Lab) StartCluster(apiServerFlags ...string) (*Cluster, error) {
	return l.startCluster(false, false, apiServerFlags)
}

// StartControlPlane is StartCluster with all controllers, so that a Deployment gets Pods. Nothing runs those.
func (l *Lab) StartControlPlane() (*Cluster, error) {
	return l.startCluster(false, true, nil)
}

// StartAggregatingCluster is StartCluster for a cluster to which other API servers can be added.
func (l *Lab) StartAggregatingCluster() (*Cluster, error) {
	dir, err := os.MkdirTemp(l.Dir, "aggregation-")
	if err != nil {
		return nil, err
	}
	ca, err := newAuthority(filepath.Join(dir, "ca.crt"))
	if err != nil {
		return nil, err
	}
	cert, key := filepath.Join(dir, "proxy.crt"), filepath.Join(dir, "proxy.key")
	if pair, err := ca.certifyUser("aggregator"); err != nil {
		return nil, err
	} else if err := pair.write(cert, key); err != nil {
		return nil, err
	}
	return l.StartCluster("--proxy-client-cert-file="+cert, "--proxy-client-key-file="+key, "--requestheader-client-ca-file="+ca.file,
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group", "--requestheader-extra-headers-prefix=X-Remote-Extra-")
}

// Stop ends all servers of the cluster.
func (c *Cluster) Stop() {
	c.ControllerManager.Stop()
	c.APIServer.Stop()
	c.Etcd.Stop()
}

func (l *Lab) startCluster(withNode, allControllers bool, apiServerFlags []string) (*Cluster, error) {
	api, err := l.newAPIServer("cluster", "system:masters")
	if err != nil {
		return nil, err
	}
	controllers := controllersWithoutNode
	if allControllers {
		controllers = "*"
	}
	if !withNode {
		// Kubernetes refuses a loopback address as the endpoint of its own Service.
		apiServerFlags = append([]string{"--endpoint-reconciler-type=none"}, apiServerFlags...)
	}

	c := &Cluster{}
	if c.Etcd, err = l.startEtcd(api.dir); err != nil {
		return nil, err
	}
	if c.APIServer, err = l.startKubeAPIServer(api, c.Etcd, apiServerFlags); err != nil {
		return nil, err
	}
	access, err := api.access()
	if err != nil {
		return nil, err
	}
	if c.Endpoint, err = l.NewEndpoint(access); err != nil {
		return nil, err
	}
	c.ControllerManager, err = l.startControllerManager(api, c.Kubeconfig, controllers)
	return c, err
}

func (l *Lab) startKubeAPIServer(api *apiServer, etcd *Etcd, extraFlags []string) (*Process, error) {
	signingKey := signingKeyFile(api)
	if _, _, err := keyutil.LoadOrGenerateKeyFile(signingKey); err != nil {
		return nil, err
	}
	flags := []string{
		"--bind-address=" + l.Host,
		"--advertise-address=" + l.Host,
		"--secure-port=" + api.port,
		"--cert-dir=" + api.dir,
		"--etcd-servers=" + etcd.URL,
		"--token-auth-file=" + api.tokenFile(),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + signingKey,
		"--service-account-signing-key-file=" + signingKey,
		"--service-cluster-ip-range=" + serviceCIDR,
		"--kubelet-preferred-address-types=InternalIP",
	}
	return l.startServer(api.dir, "kube-apiserver", api.answers("/readyz"), append(flags, extraFlags...)...)
}

func (l *Lab) startControllerManager(api *apiServer, kubeconfig, controllers string) (*Process, error) {
	ready := api.answers("/api/v1/namespaces/default/serviceaccounts/default")
	return l.startServer(api.dir, "kube-controller-manager", ready,
		"--kubeconfig="+kubeconfig,
		"--controllers="+controllers,
		"--root-ca-file="+api.certFile(),
		"--service-account-private-key-file="+signingKeyFile(api),
		"--kube-api-qps=500",
		"--kube-api-burst=1000",
		"--leader-elect=false",
		"--secure-port=0",
	)
}

func signingKeyFile(api *apiServer) string { return filepath.Join(api.dir, "service-accounts.key") }
