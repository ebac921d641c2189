package metrics

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"
)

var metricName = regexp.MustCompile(`\b(kcp_syncer|process|go)_\w+`)

func scrape(t *testing.T) string {
	t.Helper()
	m := New(func() []Workspace {
		return []Workspace{{Name: "team", NextExpiry: time.Now(), CredentialExpiry: time.Now()}}
	})
	m.Synced(Down, "pods", time.Now())
	m.Failed("SyncFailed")
	m.Called(Answered, time.Now())
	answer := httptest.NewRecorder()
	m.Handler().ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	return answer.Body.String()
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestAlertsAndDashboardUseOnlyServedMetrics(t *testing.T) {
	var served []string
	for line := range strings.Lines(scrape(t)) {
		if !strings.HasPrefix(line, "#") {
			served = append(served, metricName.FindString(line))
		}
	}
	for _, file := range []string{"alerts.yaml", "dashboard.json"} {
		found := queries(t, read(t, "deploy/monitoring/"+file))
		if len(found) == 0 {
			t.Errorf("%s has no queries", file)
		}
		for _, query := range found {
			names := metricName.FindAllString(query, -1)
			if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(served, name) }) {
				t.Errorf("%s asks for a metric that the agent lacks: %s", file, query)
			}
		}
	}
}

// queries returns those of a rule file or a dashboard.
func queries(t *testing.T, text string) []string {
	t.Helper()
	var file struct {
		Groups, Panels []struct {
			Rules, Targets []struct{ Expr string }
		}
	}
	if err := yaml.Unmarshal([]byte(text), &file); err != nil {
		t.Fatal(err)
	}
	var all []string
	for _, part := range slices.Concat(file.Groups, file.Panels) {
		for _, query := range slices.Concat(part.Rules, part.Targets) {
			all = append(all, query.Expr)
		}
	}
	return all
}

func TestEveryMetricIsDocumented(t *testing.T) {
	manual := read(t, "docs/operations.md")
	for _, match := range regexp.MustCompile(`# TYPE (kcp_syncer_\w+)`).FindAllStringSubmatch(scrape(t), -1) {
		if !strings.Contains(manual, "`"+match[1]+"`") {
			t.Errorf("docs/operations.md lacks %s", match[1])
		}
	}
}
