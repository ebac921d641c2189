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
	}{file{fileAPIVersion, fileKind, o}, append([]string{}, o.Resources...), append([]string{}, o.ServeOnly...), append([]string{}, o.Mirror...)})
}
