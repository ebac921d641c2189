package lab

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/util/keyutil"
)

// FrontProxy says what kcp's front proxy does with a ServiceAccount's token.
type FrontProxy int

const (
	// AcceptsServiceAccounts gives it the signing key of each shard or, on the pinned kcp, has it pass all tokens on.
	AcceptsServiceAccounts FrontProxy = iota
	// RefusesServiceAccounts gives it other tokens to check and no such key, as kcp-operator does unless it is told otherwise.
	RefusesServiceAccounts
)

const secondShard = "second"

// shardedSetup is what the servers of a sharded kcp must know of each other before any of them starts.
type shardedSetup struct {
	lab                 *Lab
	proxy, root, second *apiServer
	// ca signs for servers and users. The shards believe whoever has a certificate of proxyCA when it names a user.
	ca, proxyCA *authority
	// These kubeconfigs are kcp's own. The first two lead to the root shard, and the third to the front proxy.
	shardAdmin, workspaceAdmin, externalWorkspaceAdmin string
}

// StartShardedKCP starts a kcp as kcp-operator runs it: behind its front proxy, with two shards that each have their
// own signing key, and with ServiceAccount lookup off. Its administrator has a client certificate and no token, and
// new workspaces go to the second shard. It needs Options.TestTools.
func (l *Lab) StartShardedKCP(proxy FrontProxy) (*KCP, error) {
	if (os.Getenv(kcpVariable) == "") != (os.Getenv(frontProxyVariable) == "") {
		return nil, fmt.Errorf("set both %s and %s, so that the shards and the front proxy are of one version", kcpVariable, frontProxyVariable)
	}
	s, err := l.newShardedSetup()
	if err != nil {
		return nil, err
	}
	admin, err := s.ca.certifyUser("admin", kcpAdminGroup)
	if err != nil {
		return nil, err
	}
	access := Access{URL: s.proxy.url, CA: s.ca.pem, Client: admin}
	k := &KCP{URL: s.proxy.url, Dir: s.root.dir, Shards: make([]*Shard, 2), workspaceShard: secondShard}

	if k.Shards[0], err = s.startShard(s.root, "--shard-name=root"); err != nil {
		return nil, err
	}
	k.Etcd = k.Shards[0].Etcd
	var g errgroup.Group
	g.Go(func() (err error) {
		// The root shard has the cache server that all shards share.
		k.Shards[1], err = s.startShard(s.second,
			"--shard-name="+secondShard, "--root-shard-kubeconfig-file="+s.shardAdmin, "--cache-kubeconfig="+s.shardAdmin)
		return err
	})
	g.Go(func() (err error) {
		k.Server, err = s.startFrontProxy(proxy, func() error { return access.Probe(rootNamespacePath) })
		return err
	})
	if err := g.Wait(); err != nil {
		return nil, err
	}
	k.Root, err = l.rootWorkspace(access)
	return k, err
}

func (l *Lab) newShardedSetup() (*shardedSetup, error) {
	s := &shardedSetup{lab: l}
	var errs [3]error
	s.proxy, errs[0] = l.newAPIServer("kcp-front-proxy", kcpAdminGroup)
	s.root, errs[1] = l.newAPIServer("kcp-root", "system:masters")
	s.second, errs[2] = l.newAPIServer("kcp-"+secondShard, "system:masters")
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	for _, shard := range []*apiServer{s.root, s.second} {
		if _, _, err := keyutil.LoadOrGenerateKeyFile(signingKeyFile(shard)); err != nil {
			return nil, err
		}
	}
	s.ca, errs[0] = newAuthority(filepath.Join(s.proxy.dir, "ca.crt"))
	s.proxyCA, errs[1] = newAuthority(filepath.Join(s.proxy.dir, "proxy-ca.crt"))
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	s.shardAdmin, errs[0] = s.kubeconfig(s.root, "shard-admin", "system:masters")
	s.workspaceAdmin, errs[1] = s.kubeconfig(s.root, "logical-cluster-admin", "system:kcp:logical-cluster-admin")
	s.externalWorkspaceAdmin, errs[2] = s.kubeconfig(s.proxy, "external-logical-cluster-admin", "system:kcp:external-logical-cluster-admin")
	return s, errors.Join(errs[:]...)
}

func (s *shardedSetup) kubeconfig(server *apiServer, user, group string) (string, error) {
	client, err := s.ca.certifyUser(user, group)
	if err != nil {
		return "", err
	}
	path := filepath.Join(s.proxy.dir, user+".kubeconfig")
	// A shard looks for the root shard in the context of this name.
	return path, Access{URL: server.url, CA: s.ca.pem, Client: client}.writeKubeconfig(path, "shard-base")
}

// commonFlags makes a server's certificate, and returns the flags that the shards and the front proxy share.
func (s *shardedSetup) commonFlags(server *apiServer) ([]string, error) {
	serving, err := s.ca.certifyServer(s.lab.Host)
	if err != nil {
		return nil, err
	}
	keyFile := filepath.Join(server.dir, "apiserver.key")
	return []string{
		"--tls-cert-file=" + server.certFile(),
		"--tls-private-key-file=" + keyFile,
		"--client-ca-file=" + s.ca.file,
		"--service-account-lookup=false",
	}, serving.write(server.certFile(), keyFile)
}

func (s *shardedSetup) startShard(api *apiServer, ownFlags ...string) (*Shard, error) {
	flags, err := s.commonFlags(api)
	if err != nil {
		return nil, err
	}
	flags = append(flags,
		"--shard-base-url="+api.url,
		"--shard-external-url="+s.proxy.url,
		"--shard-virtual-workspace-ca-file="+s.ca.file,
		"--logical-cluster-admin-kubeconfig="+s.workspaceAdmin,
		"--external-logical-cluster-admin-kubeconfig="+s.externalWorkspaceAdmin,
		"--service-account-key-file="+signingKeyFile(api),
		"--service-account-private-key-file="+signingKeyFile(api),
		"--requestheader-client-ca-file="+s.proxyCA.file,
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
	)
	return s.lab.startShard(api, api.answers("/readyz"), append(flags, ownFlags...))
}

func (s *shardedSetup) startFrontProxy(proxy FrontProxy, ready func() error) (*Process, error) {
	flags, err := s.commonFlags(s.proxy)
	if err != nil {
		return nil, err
	}
	mapping, err := s.writeMapping()
	if err != nil {
		return nil, err
	}
	flags = append(flags,
		"--root-directory="+s.proxy.dir,
		"--bind-address="+s.lab.Host,
		"--secure-port="+s.proxy.port,
		"--mapping-file="+mapping,
		"--root-kubeconfig="+s.shardAdmin,
		"--shards-kubeconfig="+s.shardAdmin,
	)
	return s.lab.startServer(s.proxy.dir, frontProxyServer.name, ready, append(flags, s.tokenFlags(proxy)...)...)
}

func (s *shardedSetup) tokenFlags(proxy FrontProxy) []string {
	// This stands in for OIDC. A front proxy that can check any token refuses all those that it cannot.
	userTokens := "--token-auth-file=" + s.proxy.tokenFile()
	switch {
	case proxy == RefusesServiceAccounts:
		return []string{userTokens}
	case os.Getenv(frontProxyVariable) == "":
		// 0.26 looks a token's account up whatever the flags say, and its front proxy asks only the root shard.
		// So it must check no token, and leave each to the shards.
		return nil
	}
	return []string{userTokens, "--service-account-key-file=" + signingKeyFile(s.root), "--service-account-key-file=" + signingKeyFile(s.second)}
}

// writeMapping tells the front proxy how to call the shards. It learns their addresses from the root shard.
func (s *shardedSetup) writeMapping() (string, error) {
	client, err := s.proxyCA.certifyUser("front-proxy")
	if err != nil {
		return "", err
	}
	path, certFile, keyFile := filepath.Join(s.proxy.dir, "mapping.yaml"), filepath.Join(s.proxy.dir, "client.crt"), filepath.Join(s.proxy.dir, "client.key")
	mapping := fmt.Appendf(nil, `[{path: /clusters/, backend: %q, backend_server_ca: %q, proxy_client_cert: %q, proxy_client_key: %q}]`,
		s.root.url, s.ca.file, certFile, keyFile)
	return path, errors.Join(client.write(certFile, keyFile), os.WriteFile(path, mapping, 0o600))
}
