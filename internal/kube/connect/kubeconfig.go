package connect

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// serviceAccountDir is where the kubelet puts a Pod's credential.
var serviceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

// locate finds the source's cluster and user, as they are written.
func locate(source Source, files fileSet) (endpoint, error) {
	if source.Kubeconfig != "" {
		if _, err := files.read("kubeconfig", source.Kubeconfig); err != nil {
			return endpoint{}, err
		}
		return fromKubeconfigs(source.Context, source.Kubeconfig)
	}
	if source.Side != Cluster {
		return endpoint{}, errors.New("no kubeconfig: set --from-kubeconfig")
	}
	if e, ok := inCluster(); ok && source.Context == "" {
		return e, nil
	}
	return locateDefault(source.Context, files)
}

func inCluster() (endpoint, bool) {
	host, port := os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT")
	token := filepath.Join(serviceAccountDir, "token")
	if _, err := os.Stat(token); err != nil || host == "" || port == "" {
		return endpoint{}, false
	}
	return endpoint{
		from: "the Pod's ServiceAccount",
		cluster: clientcmdapi.Cluster{
			Server:               "https://" + net.JoinHostPort(host, port),
			CertificateAuthority: filepath.Join(serviceAccountDir, "ca.crt"),
		},
		user: clientcmdapi.AuthInfo{TokenFile: token},
	}, true
}

// locateDefault uses the files of $KUBECONFIG, or else ~/.kube/config. As in kubectl, a missing one is passed over.
func locateDefault(context string, files fileSet) (endpoint, error) {
	paths := clientcmd.NewDefaultClientConfigLoadingRules().Precedence
	var found []string
	for _, path := range paths {
		switch _, err := files.read("kubeconfig", path); {
		case err == nil:
			found = append(found, path)
		case errors.Is(err, errMissing), errors.Is(err, errEmpty) && len(paths) > 1:
		default:
			return endpoint{}, err
		}
	}
	if len(found) == 0 {
		return endpoint{}, fmt.Errorf("found no in-cluster credential, and no kubeconfig at %s: set --to-kubeconfig", strings.Join(paths, " or "))
	}
	return fromKubeconfigs(context, found...)
}

// fromKubeconfigs has client-go parse and merge the files. They must have passed fileSet.read, which refuses a pipe or a huge file.
func fromKubeconfigs(context string, paths ...string) (endpoint, error) {
	from := "kubeconfig " + strings.Join(paths, " with ")
	config, err := (&clientcmd.ClientConfigLoadingRules{Precedence: paths}).Load()
	if all, ok := errors.AsType[utilerrors.Aggregate](err); ok {
		err = all.Errors()[0]
	}
	if err != nil {
		if m := brokenFile.FindStringSubmatch(err.Error()); m != nil {
			from = "kubeconfig " + m[1]
		}
		return endpoint{}, fmt.Errorf("%s is malformed: %s: correct it, or get a new one", from, syntaxError(err))
	}
	return choose(config, context, from)
}

var (
	brokenFile    = regexp.MustCompile(`error loading config file "(.*?)": `)
	yamlLine      = regexp.MustCompile(`yaml: (line \d+):`)
	duplicateName = regexp.MustCompile(`duplicate name ("[^"]*")`)
	mistypedField = regexp.MustCompile(`into Go struct field \w*\.([\w.-]+) of type`)
)

// syntaxError picks out of a parser's error what is safe to show. The rest can quote the file, tokens and all.
func syntaxError(err error) string {
	if m := yamlLine.FindStringSubmatch(err.Error()); m != nil {
		return "the YAML breaks at or after " + m[1]
	}
	if m := duplicateName.FindStringSubmatch(err.Error()); m != nil {
		return "the name " + m[1] + " is defined twice"
	}
	if m := mistypedField.FindStringSubmatch(err.Error()); m != nil {
		return m[1] + " has a value of the wrong type"
	}
	if strings.Contains(err.Error(), "illegal base64") {
		return "a field whose name ends in -data is not base64"
	}
	return "it is not YAML or JSON with apiVersion v1 and kind Config"
}

// choose returns the cluster and user of the named context, else of the current one.
func choose(config *clientcmdapi.Config, name, from string) (endpoint, error) {
	name = cmp.Or(name, config.CurrentContext)
	context, ok := config.Contexts[name]
	switch {
	case len(config.Contexts) == 0:
		return endpoint{}, fmt.Errorf("%s has no contexts: check that it is a whole kubeconfig", from)
	case name == "":
		return endpoint{}, fmt.Errorf("%s has no current-context: choose one of %s", from, names(config.Contexts))
	case !ok:
		return endpoint{}, fmt.Errorf("%s has no context %q: choose one of %s", from, name, names(config.Contexts))
	}
	cluster, ok := config.Clusters[context.Cluster]
	if !ok {
		return endpoint{}, fmt.Errorf("%s lacks cluster %q, which context %q names: add it", from, context.Cluster, name)
	}
	e := endpoint{from: from, cluster: *cluster}
	if user, ok := config.AuthInfos[context.AuthInfo]; ok {
		e.user = *user
	} else if context.AuthInfo != "" {
		return endpoint{}, fmt.Errorf("%s lacks user %q, which context %q names: add it", from, context.AuthInfo, name)
	}
	return e, nil
}

func names(contexts map[string]*clientcmdapi.Context) string {
	const most = 20
	sorted := slices.Sorted(maps.Keys(contexts))
	if len(sorted) > most {
		return fmt.Sprintf("%q and %d more", sorted[:most], len(sorted)-most)
	}
	return fmt.Sprintf("%q", sorted)
}
