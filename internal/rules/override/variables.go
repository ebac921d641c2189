package override

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"
)

// variables matches all that starts like one. Any other ${...} is the user's own text, as in a shell script.
var variables = regexp.MustCompile(`\$\{cluster\.([^}]*)(\}?)`)

// lookup returns the value of a variable, by its name without the "cluster.".
type lookup func(name string) (string, error)

func (c Cluster) variable(name string) (string, error) {
	key, isLabel := strings.CutPrefix(name, "labels.")
	switch value, set := c.Labels[key]; {
	case name == "name":
		return c.Name, nil
	case !isLabel || len(validation.IsQualifiedName(key)) > 0:
		return "", fmt.Errorf("there is no variable ${cluster.%s}: use ${cluster.name} or ${cluster.labels.KEY}", name)
	case !set:
		return "", fmt.Errorf("%w: the cluster %s lacks %s", errNoLabel, c.Name, key)
	default:
		return value, nil
	}
}

var errNoLabel = errors.New("it needs a label")

// patch returns the patch with its variables replaced. That happens within the parsed strings, so no value can become anything but text.
func (o Override) patch(variable lookup) (_ []byte, err error) {
	var parsed map[string]any
	if utiljson.Unmarshal(o.Patch.Raw, &parsed) != nil || parsed == nil {
		return nil, errors.New("the patch is not an object")
	}
	var replace func(any) any
	replace = func(value any) any {
		switch value := value.(type) {
		case map[string]any:
			for key, item := range value {
				if value[key] = replace(item); variables.MatchString(key) {
					err = cmp.Or(err, fmt.Errorf("the key %s has a variable, which only a value can", key))
				}
			}
		case []any:
			for i, item := range value {
				value[i] = replace(item)
			}
		case string:
			return variables.ReplaceAllStringFunc(value, func(match string) string {
				parts := variables.FindStringSubmatch(match)
				text, failure := variable(parts[1])
				if parts[2] == "" {
					failure = errors.New("a variable lacks its closing brace")
				}
				// The order of a map must not change the message.
				if failure != nil && (err == nil || failure.Error() < err.Error()) {
					err = failure
				}
				return text
			})
		}
		return value
	}
	if replace(parsed); err != nil {
		return nil, err
	}
	return json.Marshal(parsed)
}
