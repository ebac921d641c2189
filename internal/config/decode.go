package config

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/input"
)

// setting is a struct's field as the file sees it.
type setting struct {
	reflect.StructField
	key            string
	required, path bool
}

func settingsOf(t reflect.Type) []setting {
	var settings []setting
	for _, f := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(f.Tag.Get("json"), ","); key != "" && key != "-" {
			marks := strings.Split(f.Tag.Get("config"), ",")
			settings = append(settings, setting{f, key, slices.Contains(marks, "required"), slices.Contains(marks, "path")})
		}
	}
	return settings
}

// decoder fills structs from YAML. The library's own knows neither json tags nor the line of a value.
type decoder struct {
	folder string
	lines  map[place]int
	// open are the places at which unknown keys are someone else's.
	open []place
}

func (d decoder) decode(n *yaml.Node, v reflect.Value, p place) error {
	if v.Type() == reflect.TypeFor[metav1.Duration]() {
		return decodeScalar(n, v, p)
	}
	if v.Type() == reflect.TypeFor[Manifest]() {
		if n.Decode(v.Addr().Interface()) != nil {
			return wrongType(n, p, "a Kubernetes object, with no key given twice")
		}
		return nil
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.decode(n, v.Elem(), p)
	case reflect.Struct:
		return d.decodeStruct(n, v, p)
	case reflect.Map:
		return d.decodeMap(n, v, p)
	case reflect.Slice:
		return d.decodeList(n, v, p)
	default:
		return decodeScalar(n, v, p)
	}
}

func (d decoder) decodeStruct(n *yaml.Node, v reflect.Value, p place) error {
	entries, err := entriesOf(n, p)
	if err != nil {
		return err
	}
	settings := settingsOf(v.Type())
	for _, e := range entries {
		i := slices.IndexFunc(settings, func(s setting) bool { return s.key == e.key })
		if i < 0 && !slices.Contains(d.open, p) {
			return unknownKey(e, settings, p)
		}
		if i < 0 || input.IsNull(e.value) {
			continue
		}
		d.lines[p.key(e.key)] = e.line
		value := v.FieldByIndex(settings[i].Index)
		if err := d.decode(e.value, value, p.key(e.key)); err != nil {
			return err
		}
		if settings[i].path {
			d.rebase(value)
		}
	}
	for _, s := range settings {
		if s.required && d.lines[p.key(s.key)] == 0 {
			return input.ErrorOn(n.Line, "%s has no %s: add it", p, s.key)
		}
	}
	return nil
}

func unknownKey(e entry, settings []setting, p place) error {
	var keys []string
	for _, s := range settings {
		keys = append(keys, s.key)
	}
	return input.ErrorOn(e.line, "unknown key %q in %s: %s", e.key, p, suggest(e.key, keys))
}

// rebase makes a path, or each of a list, relative to the file.
func (d decoder) rebase(v reflect.Value) {
	if v.Kind() == reflect.Slice {
		for i := range v.Len() {
			d.rebase(v.Index(i))
		}
	} else if path := v.String(); path != "" && !filepath.IsAbs(path) {
		v.SetString(filepath.Join(d.folder, path))
	}
}

func (d decoder) decodeMap(n *yaml.Node, v reflect.Value, p place) error {
	entries, err := entriesOf(n, p)
	if err != nil {
		return err
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, e := range entries {
		d.lines[p.key(e.key)] = e.line
		value := reflect.New(v.Type().Elem()).Elem()
		if err := d.decode(e.value, value, p.key(e.key)); err != nil {
			return err
		}
		v.SetMapIndex(reflect.ValueOf(e.key).Convert(v.Type().Key()), value)
	}
	return nil
}

func (d decoder) decodeList(n *yaml.Node, v reflect.Value, p place) error {
	list := input.Resolve(n)
	if list.Kind != yaml.SequenceNode {
		return wrongType(n, p, "a list, such as [a, b]")
	}
	v.Set(reflect.MakeSlice(v.Type(), len(list.Content), len(list.Content)))
	for i, item := range list.Content {
		d.lines[p.index(i)] = item.Line
		if err := d.decode(item, v.Index(i), p.index(i)); err != nil {
			return err
		}
	}
	return nil
}

// decodeScalar reads numbers in decimal, as the library would take 010 for 8 and 1.5 for 1.
func decodeScalar(n *yaml.Node, v reflect.Value, p place) error {
	text, tag := input.Resolve(n).Value, n.ShortTag()
	number := tag == "!!int" || tag == "!!float"
	switch {
	case v.Type() == reflect.TypeFor[Quantity]():
		if !number && tag != "!!str" || input.Resolve(n).Kind != yaml.ScalarNode {
			return wrongType(n, p, "an amount, such as 10, 500m or 8Gi")
		}
		v.SetString(text)
	case v.Kind() == reflect.String:
		if tag != "!!str" || input.Resolve(n).Kind != yaml.ScalarNode {
			return wrongType(n, p, "text, in quotes if it looks like something else")
		}
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		if input.IsNull(n) || n.Decode(v.Addr().Interface()) != nil {
			return wrongType(n, p, "true or false")
		}
	case v.CanInt():
		i, err := strconv.ParseInt(text, 10, v.Type().Bits())
		if err != nil || !number {
			return wrongType(n, p, "a whole number")
		}
		v.SetInt(i)
	case v.CanFloat():
		f, err := strconv.ParseFloat(text, v.Type().Bits())
		if err != nil || !number {
			return wrongType(n, p, "a number")
		}
		v.SetFloat(f)
	default:
		duration, err := time.ParseDuration(text)
		if err != nil {
			return wrongType(n, p, "a duration in h, m or s, such as 1h30m")
		}
		v.Set(reflect.ValueOf(metav1.Duration{Duration: duration}))
	}
	return nil
}

// wrongType does not quote text, as a misplaced line may hold a credential.
func wrongType(n *yaml.Node, p place, want string) error {
	found := "text"
	switch value := input.Resolve(n); {
	case value.Kind == yaml.MappingNode:
		found = "keys with values"
	case value.Kind == yaml.SequenceNode:
		found = "a list"
	case input.IsNull(value):
		found = "no value"
	case value.Style&yaml.TaggedStyle != 0:
		found = fmt.Sprintf("the tag %q", value.Tag)
	case value.ShortTag() != "!!str":
		found = value.Value
	case value.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		found = "text in quotes"
	}
	return input.ErrorOn(n.Line, "%q has %s, but needs %s", p, found, want)
}
