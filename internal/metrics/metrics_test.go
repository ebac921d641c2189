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

func scrape(t *testing.T, trusted bool) string {
	t.Helper()
	m := New(func() []Workspace {
		return []Workspace{
			{Name: "team-a", Ready: true, Queued: 7, Failing: 1, NextExpiry: time.Now().Add(-time.Hour)},
			{Name: "team-b", Queued: 2, Failing: 3, NextExpiry: time.Now().Add(time.Hour), CredentialExpiry: time.Now()},
			{Name: "team-c", Ready: true},
		}
	})
	m.Synced(Down, "pods", time.Now())
	m.Failed("SyncFailed")
	m.Called(Answered, time.Now())
	answer := httptest.NewRecorder()
	m.Handler(func(*http.Request) bool { return trusted }).ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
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

func TestStrangersGetTheWorstValuesAndNoNames(t *testing.T) {
	summary := scrape(t, false)
	for _, line := range []string{`ready{workspace="all"} 0`, `depth{workspace="all"} 7`, `failing{workspace="all"} 3`, `token_expiry_seconds{workspace="all"} -`} {
		if !strings.Contains(summary, line) {
			t.Errorf("the summary lacks %s", line)
		}
	}
	if strings.Contains(summary, "team-") {
		t.Errorf("the summary names a workspace:\n%s", summary)
	}
	if each := scrape(t, true); !strings.Contains(each, `depth{workspace="team-b"} 2`) || strings.Contains(each, `"all"`) {
		t.Errorf("a trusted request gets:\n%s", each)
	}
}

func TestAlertsAndDashboardUseOnlyServedMetrics(t *testing.T) {
	var served []string
	for line := range strings.Lines(scrape(t, false)) {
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
	manual := read(t, "docs/reference/metrics.md")
	for _, match := range regexp.MustCompile(`# TYPE (kcp_syncer_\w+)`).FindAllStringSubmatch(scrape(t, true), -1) {
		if !strings.Contains(manual, "`"+match[1]+"`") {
			t.Errorf("docs/reference/metrics.md lacks %s", match[1])
		}
	}
}
