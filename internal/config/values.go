package config

import (
	"fmt"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kcp-syncer/syncer/internal/input"
)

// Values are those of the chart's values that bear on rights and on workspaces. Helm checks the others.
type Values struct {
	Config     ChartConfig               `json:"config"`
	DNS        ChartDNS                  `json:"dns"`
	WorkloadCA string                    `json:"workloadCA"`
	GatewayCA  string                    `json:"gatewayCA"`
	Home       ChartHome                 `json:"home"`
	Workspaces map[string]ChartWorkspace `json:"workspaces"`
}

// ChartConfig is a config file that need not say what it is.
type ChartConfig struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Options
}

// ChartDNS says whether the chart installs the name server.
type ChartDNS struct {
	Enabled *bool `json:"enabled"`
	// Image is in the values of earlier releases, where an empty one turned the name server off.
	Image *string `json:"image"`
}

// Installed reports whether the chart installs the name server.
func (d ChartDNS) Installed() bool {
	return (d.Enabled == nil || *d.Enabled) && (d.Image == nil || *d.Image != "")
}

// ChartHome is the agent's credential for its home.
type ChartHome struct {
	Kubeconfig string `json:"kubeconfig"`
}

// ChartWorkspace is the agent's credential for one workspace. Its key in the values is the workspace's origin.
type ChartWorkspace struct {
	LogicalCluster string `json:"logicalCluster"`
	// Kubeconfig is empty if the operator makes the Secret.
	Kubeconfig string `json:"kubeconfig,omitempty"`
	// RegisteredAt is the address at which the administrator reached kcp.
	RegisteredAt string `json:"registeredAt,omitempty"`

	// Server and DNSPort are in the values of earlier releases, and are ignored.
	Server  string `json:"server,omitempty"`
	DNSPort int    `json:"dnsPort,omitempty"`
}

// LoadValues reads files as Helm does: a later one wins, maps are merged, and null takes a key out.
func LoadValues(files []string) (Values, error) {
	merged := &yaml.Node{Kind: yaml.MappingNode}
	for _, name := range files {
		data, err := readFile(name)
		if err != nil {
			return Values{}, fmt.Errorf("--values: %w", err)
		}
		if merged, err = overlayValues(merged, data); err != nil {
			return Values{}, fmt.Errorf("%s:%w", name, err)
		}
	}
	return decodeValues(merged)
}

// overlayValues decodes the outcome, so that a mistake is found while its file is known.
func overlayValues(base *yaml.Node, data []byte) (*yaml.Node, error) {
	root, err := parseDocument(data)
	if err != nil || root == nil {
		return base, err
	}
	if checkHeader(root) == nil {
		return nil, input.ErrorOn(root.Line, "this is a config file, and not the chart's values: give it to --config")
	}
	merged, err := mergeNodes(base, root, "")
	if err == nil {
		_, err = decodeValues(merged)
	}
	return merged, err
}

func mergeNodes(base, over *yaml.Node, p place) (*yaml.Node, error) {
	if p != "" && input.Resolve(over).Kind != yaml.MappingNode {
		return over, nil
	}
	entries, err := entriesOf(over, p)
	if err != nil {
		return nil, err
	}
	old, _ := entriesOf(base, p) // What is no map is replaced.
	for _, e := range entries {
		earlier := &yaml.Node{}
		if i := slices.IndexFunc(old, func(o entry) bool { return o.key == e.key }); i >= 0 {
			earlier = old[i].value
			old = slices.Delete(old, i, i+1)
		}
		if e.value, err = mergeNodes(earlier, e.value, p.key(e.key)); err != nil {
			return nil, err
		} else if !input.IsNull(e.value) {
			old = append(old, e)
		}
	}
	merged := &yaml.Node{Kind: yaml.MappingNode, Line: over.Line}
	for _, e := range old {
		merged.Content = append(merged.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: e.key, Line: e.line}, e.value)
	}
	return merged, nil
}

func decodeValues(root *yaml.Node) (Values, error) {
	values := Values{Config: ChartConfig{Options: Default()}}
	d := decoder{lines: map[place]int{}, open: []place{"", ".dns"}}
	if err := d.decode(root, reflect.ValueOf(&values).Elem(), ""); err != nil {
		return values, err
	}
	for origin := range values.Workspaces {
		if !originPattern.MatchString(origin) {
			return values, input.ErrorOn(d.lines[place(".workspaces").key(origin)], "%q is not an origin: copy the workspace as syncer register printed it", origin)
		}
	}
	return values, nil
}
