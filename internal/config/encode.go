package config

import "sigs.k8s.io/yaml"

// Encode returns the settings as a file that Load reads.
func (o Options) Encode() ([]byte, error) {
	return yaml.Marshal(struct {
		file
		// Left out, an empty list would come back as the defaults.
		Resources []string `json:"resources"`
		ServeOnly []string `json:"serveOnly"`
		Mirror    []string `json:"mirror"`
		Show      []string `json:"show"`
	}{file{fileAPIVersion, fileKind, o}, listed(o.Resources), listed(o.ServeOnly), listed(o.Mirror), listed(o.Show)})
}

func listed(names []string) []string { return append([]string{}, names...) }
