package translate

import (
	"cmp"
	"reflect"
	"testing"
)

func TestQuotaGetsTheLimitsThatKCPEnforces(t *testing.T) {
	quota := parse(t, "{metadata: {name: small}, spec: {hard: {}}}")
	for _, step := range []struct{ edit, want string }{
		{`secrets: "999", configmaps: "2"`, `secrets: "999", count/secrets: 1k, configmaps: "2", count/configmaps: "2"`},
		{`secrets: "0", count/secrets: 1k, count/configmaps: "2"`, `secrets: "0", count/secrets: "1"`},
		{`secrets: "9", count/secrets: "7"`, `secrets: "9", count/secrets: "7"`},
	} {
		quota.Object["spec"] = parse(t, "hard: {"+step.edit+"}").Object
		quota = cmp.Or(WithCounts(quota, 1), quota)
		if want := parse(t, "hard: {"+step.want+"}").Object; !reflect.DeepEqual(quota.Object["spec"], want) {
			t.Errorf("%s gives %v, want %v", step.edit, quota.Object["spec"], want)
		}
		if again := WithCounts(quota, 1); again != nil {
			t.Errorf("%s: a second pass writes %v", step.edit, again)
		}
	}
}
