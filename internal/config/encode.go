package config

import (
	"slices"

	"sigs.k8s.io/yaml"
)

// Encode returns the settings as a file that Load reads. It leaves out the lists that nobody chose, so that they
// follow the defaults of later releases.
func (o Options) Encode() ([]byte, error) {
	defaults := Default()
	return yaml.Marshal(struct {
		file
		Resources *[]string `json:"resources,omitempty"`
		ServeOnly *[]string `json:"serveOnly,omitempty"`
		Mirror    *[]string `json:"mirror,omitempty"`
		Show      *[]string `json:"show,omitempty"`
	}{
		file{fileAPIVersion, fileKind, o},
		chosen(o.Resources, defaults.Resources), chosen(o.ServeOnly, defaults.ServeOnly), chosen(o.Mirror, defaults.Mirror), chosen(o.Show, defaults.Show),
	})
}

// chosen keeps an empty list, which would come back as the default if it were left out.
func chosen(names, defaults []string) *[]string {
	if slices.Equal(names, defaults) {
		return nil
	}
	return new(append([]string{}, names...))
}
