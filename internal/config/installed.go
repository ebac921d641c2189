package config

import (
	"fmt"

	"github.com/spf13/pflag"
)

// Parse returns the settings in the text of an installed agent's config file. Its paths are left as they are.
func Parse(name string, data []byte) (Options, error) {
	parsed := file{Options: Default()}
	if _, err := parsed.decode(data); err != nil {
		return Options{}, fmt.Errorf("%s:%w", name, err)
	}
	return parsed.Options, nil
}

// Override returns an installed agent's settings under the flags that were given in fs. How to reach the two servers
// is always as in flags: the agent's own ways are of no use here, and no cluster may choose the files that we read.
func Override(installed, flags Options, fs *pflag.FlagSet) Options {
	o := installed
	o.Kinds = cloneKinds(o.Kinds)
	o.keepFlags(flags, fs)
	o.FromKubeconfig, o.FromContext, o.FromCluster, o.Workspaces = flags.FromKubeconfig, flags.FromContext, flags.FromCluster, nil
	o.ToKubeconfig, o.ToContext, o.Listen, o.CredentialsDir = flags.ToKubeconfig, flags.ToContext, flags.Listen, flags.CredentialsDir
	o.WorkloadCAFile, o.GatewayCAFile = flags.WorkloadCAFile, flags.GatewayCAFile
	return o
}

func cloneKinds(kinds []Kind) []Kind {
	var clones []Kind
	for _, kind := range kinds {
		kind.PodSpecPaths = append([]string(nil), kind.PodSpecPaths...)
		clones = append(clones, kind)
	}
	return clones
}
