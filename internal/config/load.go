package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/kcp-syncer/syncer/internal/input"
)

const (
	fileAPIVersion = "kcp-syncer.dev/v1alpha1"
	fileKind       = "SyncerConfig"
	headerRemedy   = `start it with the lines "apiVersion: ` + fileAPIVersion + `" and "kind: ` + fileKind + `"`
)

// file holds the settings of a kcp syncer.
type file struct {
	// APIVersion is the version of this format.
	APIVersion string `json:"apiVersion" config:"required"`
	// Kind says what this file is.
	Kind string `json:"kind" config:"required"`
	Options
}

// Load applies the file of --config, if there is one, under the flags that were given in fs, and checks the
// values. Whether the required settings are there is left to Validate. Call it once, after parsing fs.
func (o *Options) Load(fs *pflag.FlagSet) error {
	if o.ConfigFile == "" {
		return nil
	}
	data, err := readFile(o.ConfigFile)
	if err != nil {
		return fmt.Errorf("--config: %w", err)
	}
	return o.load(data, fs)
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := input.ReadAll(f, maxFileSize)
	if err != nil {
		return nil, fmt.Errorf("%s %w", path, err)
	}
	return data, nil
}

func (o *Options) load(data []byte, fs *pflag.FlagSet) error {
	loaded := file{Options: *o}
	loaded.Kinds = nil
	lines, err := loaded.decode(data)
	if err != nil {
		return fmt.Errorf("%s:%w", o.ConfigFile, err)
	}
	given := loaded.keepFlags(*o, fs)
	if err := loaded.validateValues(); err != nil {
		where := placeOf(err)
		if line := lines[where]; line > 0 && !given[topKey.FindString(string(where))] {
			return fmt.Errorf("%s:%d: %s", o.ConfigFile, line, flagsAsKeys(err.Error()))
		}
		return err
	}
	*o = loaded.Options
	return nil
}

// decode sets what data holds, and returns the line of each value.
func (f *file) decode(data []byte) (map[place]int, error) {
	root, err := parseDocument(data)
	if err != nil {
		return nil, err
	} else if root == nil {
		return nil, input.ErrorOn(1, "the file is empty: %s", headerRemedy)
	}
	if err := checkHeader(root); err != nil {
		return nil, err
	}
	d := decoder{folder: filepath.Dir(f.ConfigFile), lines: map[place]int{}}
	return d.lines, d.decode(root, reflect.ValueOf(f).Elem(), "")
}

// checkHeader comes first, since the keys of another kind of file would only give misleading errors.
func checkHeader(root *yaml.Node) error {
	entries, err := entriesOf(root, "")
	if err != nil {
		return err
	}
	for _, want := range []struct{ key, value string }{{"kind", fileKind}, {"apiVersion", fileAPIVersion}} {
		i := slices.IndexFunc(entries, func(e entry) bool { return e.key == want.key })
		if i < 0 {
			return input.ErrorOn(root.Line, "the file has no %s: %s", want.key, headerRemedy)
		}
		if got := input.Resolve(entries[i].value).Value; got != want.value {
			return input.ErrorOn(entries[i].line, "%s is %q, but this agent reads only %s", want.key, got, want.value)
		}
	}
	return nil
}

// keepFlags puts back what the given flags set, and returns the keys that they replace.
func (o *Options) keepFlags(flags Options, fs *pflag.FlagSet) map[string]bool {
	given := map[string]bool{}
	fs.VisitAll(func(f *pflag.Flag) {
		if s, ok := settingOfFlag(f.Name); ok && f.Changed {
			reflect.ValueOf(o).Elem().FieldByIndex(s.Index).Set(reflect.ValueOf(flags).FieldByIndex(s.Index))
			given[s.key] = true
		}
	})
	for _, kind := range flags.Kinds {
		o.Kinds = addPodSpecPaths(o.Kinds, kind.Resource, kind.PodSpecPaths...)
	}
	return given
}

func settingOfFlag(name string) (setting, bool) {
	for _, s := range settingsOf(reflect.TypeFor[Options]()) {
		if letters(s.key) == letters(name) {
			return s, true
		}
	}
	return setting{}, false
}

var (
	topKey   = regexp.MustCompile(`\w+`)
	flagName = regexp.MustCompile(`\B--[a-z-]+`)
)

// flagsAsKeys makes a message name settings as the file does.
func flagsAsKeys(message string) string {
	return flagName.ReplaceAllStringFunc(message, func(name string) string {
		if s, ok := settingOfFlag(name); ok {
			return s.key
		}
		return name
	})
}
