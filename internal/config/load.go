package config

import (
	"os"

	"github.com/spf13/pflag"
	"sigs.k8s.io/yaml"
)

// Load applies the file of --config, if there is one.
func (o *Options) Load(_ *pflag.FlagSet) error {
	if o.ConfigFile == "" {
		return nil
	}
	data, err := os.ReadFile(o.ConfigFile)
	if err != nil {
		return err
	}
	return yaml.Unmarshal(data, o)
}
