package podspec

import (
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/kcp-syncer/syncer/internal/api"
)

// rootCAConfigMap is in every namespace of every cluster, with that cluster's own CA.
const rootCAConfigMap = "kube-root-ca.crt"

// Injection is the identity that Rewrite gives a PodSpec. A name in it may be left out as long as the
// PodSpec has no use for it.
type Injection struct {
	// Namespace is the upstream name, which the downward API is to show.
	Namespace string
	// UID is what metadata.uid is to show. Only a bare Pod has one upstream.
	UID string
	// UIDAnnotation is the annotation in which the caller puts UID on the Pod. Volumes read it from there.
	UIDAnnotation string

	// TokenSecret names the Secret that holds the files of package kubeconfig for the PodSpec's
	// ServiceAccount and an audience, which is empty for the API server.
	TokenSecret func(audience string) string
	// CAConfigMap has upstream's CA under ca.crt, and takes the place of kube-root-ca.crt.
	CAConfigMap string
	// NamespaceConfigMap has Namespace under the key "namespace", for downward API volumes.
	NamespaceConfigMap string

	// Env goes before each container's own variables, which can refer to it and override it.
	// $KUBECONFIG is left out where the token Secret is not mounted.
	Env []corev1.EnvVar
	// Mount allows mounting the token Secret. The PodSpec, or else its ServiceAccount, can still decline.
	Mount bool

	// AccountAutomount and AccountPullSecrets are the settings of the upstream ServiceAccount.
	AccountAutomount   *bool
	AccountPullSecrets []string

	// ClusterAccount is the ServiceAccount of the cluster that the Pods run as, if the operator mapped one.
	ClusterAccount string
	// ClusterIdentity leaves tokens, CA, variables and downward API to the cluster. It needs ClusterAccount.
	ClusterIdentity bool
}

// Rewrite edits a PodSpec so that its Pods hold upstream's credentials and none of the cluster's:
//
//  1. The cluster mounts no token, and the ServiceAccount's name is taken out or mapped.
//  2. Containers get the token Secret at the standard path, and Env. What the user put there stays.
//  3. There is no such mount if the PodSpec, or else its ServiceAccount, turns automounting off.
//  4. Projected tokens and kube-root-ca.crt become upstream's.
//  5. The downward API shows upstream's namespace, ServiceAccount and UID.
//  6. A PodSpec without imagePullSecrets gets those of its ServiceAccount.
//
// It also folds the repeated variables, ports, host aliases and pull secrets that Kubernetes takes in a
// create but refuses in a server-side apply. Fields that it does not know stay as they are.
//
// It refuses wrongly typed fields, podCertificate sources and names that start with "kcp-syncer-", so a
// PodSpec cannot be rewritten twice. An error names the field, from the PodSpec down. After one, the
// PodSpec is half done and must be thrown away.
func Rewrite(spec map[string]any, in Injection) error {
	if spec == nil {
		return errors.New("the PodSpec is null")
	}
	if in.ClusterIdentity && in.ClusterAccount == "" {
		return errors.New("the cluster's identity needs a ServiceAccount of the cluster: ask the operator to map one")
	}
	r := rewriter{Injection: in, spec: root(spec), inlineBudget: maxInlinedBytes}
	r.rewrite()
	return r.spec.err
}

type rewriter struct {
	Injection
	spec *object
	// inlineBudget is how many more bytes folding may copy from one variable into another.
	inlineBudget int
}

func (r *rewriter) rewrite() {
	r.inheritPullSecrets()
	r.refuseReservedNames()
	r.refuseHiddenCredentials()
	account := r.replaceAccount()
	if !r.ClusterIdentity {
		r.replaceRootCA()
		r.rewriteVolumes()
		r.rewriteDownwardEnv(account)
		r.mountIdentity()
	}
	for _, container := range containers(r.spec) {
		r.setEnv(container)
		foldPorts(container)
	}
	foldPullSecrets(r.spec)
	foldHostAliases(r.spec)
}

func (r *rewriter) inheritPullSecrets() {
	if len(r.spec.list("imagePullSecrets")) > 0 {
		return
	}
	for _, name := range r.AccountPullSecrets {
		r.spec.add("imagePullSecrets", map[string]any{"name": name})
	}
}

// refuseReservedNames keeps a PodSpec from helping itself to the token of another ServiceAccount.
func (r *rewriter) refuseReservedNames() {
	check := func(o *object, key string) {
		if name := o.text(key); api.Reserved(name) {
			o.fail(key, "is %q, but names that start with %q are the syncer's own: choose another", name, api.ReservedPrefix)
		}
	}
	for _, volume := range r.spec.list("volumes") {
		check(volume, "name")
	}
	for _, container := range containers(r.spec) {
		for _, mount := range container.list("volumeMounts") {
			check(mount, "name")
		}
	}
	for _, m := range mentions(r.spec) {
		check(m.holder, m.key)
	}
}

// refuseHiddenCredentials refuses the ways to a credential of the cluster that the rewrite cannot redirect.
func (r *rewriter) refuseHiddenCredentials() {
	r.spec.requireSpelling("serviceAccountName", "serviceAccount", "automountServiceAccountToken", "volumes")
	for _, volume := range r.spec.list("volumes") {
		volume.requireSpelling("projected")
		volume.child("projected").requireSpelling("sources")
	}
	for _, source := range projections(r.spec) {
		source.requireSpelling("serviceAccountToken", "podCertificate")
		if source.has("podCertificate") {
			source.fail("podCertificate", "would be a credential of the cluster: mount a certificate from a Secret")
		}
	}
}

// replaceAccount returns the upstream account's name.
func (r *rewriter) replaceAccount() string {
	account := serviceAccount(r.spec)
	delete(r.spec.fields, "serviceAccount")
	delete(r.spec.fields, "serviceAccountName")
	if r.ClusterAccount != "" {
		r.spec.fields["serviceAccountName"] = r.ClusterAccount
	}
	return account
}

func (r *rewriter) replaceRootCA() {
	for _, m := range mentions(r.spec) {
		if m.Reference == (Reference{configMaps, rootCAConfigMap}) {
			m.holder.fields[m.key] = r.need("CAConfigMap", r.CAConfigMap)
		}
	}
}

func (r *rewriter) tokenSecret(audience string) string {
	var name string
	if r.TokenSecret != nil {
		name = r.TokenSecret(audience)
	}
	return r.need("TokenSecret", name)
}

// need returns a value of the Injection that the PodSpec cannot do without.
func (r *rewriter) need(setting, value string) string {
	if value == "" {
		r.spec.fail("Injection."+setting, "gives no value, and this PodSpec needs one")
	}
	return value
}
