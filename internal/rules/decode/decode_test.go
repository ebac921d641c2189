package decode

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestOnlyAVastQuantityIsRefused(t *testing.T) {
	for cpu, want := range map[string]error{
		`"500m"`: nil, `"12e6"`: nil, `1e3`: nil,
		`"1e-99999"`: errVastNumber, `"1E+99999"`: errVastNumber, `1e99999`: errVastNumber, `"` + strings.Repeat("1", 100) + `"`: errVastNumber,
	} {
		container, err := JSON[corev1.Container]([]byte(`{"image": "app:1e34567", "args": ["\u003e2000", "\u0e1234"], "resources": {"limits": {"cpu": ` + cpu + `, "a.io/e1234": 1}}}`))
		if !errors.Is(err, want) {
			t.Errorf("%.20s gives %v, want %v", cpu, err, want)
		} else if err == nil && (container.Image != "app:1e34567" || len(container.Resources.Limits) != 2) {
			t.Errorf("%s gives %v", cpu, container)
		}
		if _, err := Quantity(strings.Trim(cpu, `"`)); !errors.Is(err, want) {
			t.Errorf("%.20s alone gives %v, want %v", cpu, err, want)
		}
	}
}

func TestAVastObjectIsRefused(t *testing.T) {
	if _, err := JSON[corev1.PodSpec]([]byte(`{"containers": [{}` + strings.Repeat(",{}", maxObjects) + `]}`)); !errors.Is(err, errVastObject) {
		t.Errorf("got %v", err)
	}
}
