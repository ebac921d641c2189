package config

import (
	"errors"
	"fmt"
	"strings"
)

// place is the way to a setting from the top of the file, such as .kinds[0].identity.
type place string

func (p place) key(name string) place { return p + "." + place(name) }
func (p place) index(i int) place     { return p + place(fmt.Sprintf("[%d]", i)) }

func (p place) String() string {
	if p == "" {
		return "the file"
	}
	return strings.TrimPrefix(string(p), ".")
}

// placedError adds one step of a place to an error, and nothing to its text.
type placedError struct {
	error
	step place
}

func (e placedError) Unwrap() error { return e.error }

// at and atIndex say where an error is, if there is one.
func at(key string, err error) error { return placed(place("").key(key), err) }
func atIndex(i int, err error) error { return placed(place("").index(i), err) }

func placed(step place, err error) error {
	if err == nil {
		return nil
	}
	return placedError{err, step}
}

func placeOf(err error) place {
	if e, ok := errors.AsType[placedError](err); ok {
		return e.step + placeOf(e.error)
	}
	return ""
}

// suggest returns the remedy for a word that is not among the known ones.
func suggest(word string, known []string) string {
	word = letters(word)
	best, least := "", max(2, len(word)/3)+1
	for _, candidate := range known {
		if d := distance(word, letters(candidate)); d < least {
			best, least = candidate, d
		}
	}
	if best == "" {
		return "use one of " + strings.Join(known, ", ")
	}
	return "did you mean " + best + "?"
}

// letters is what sync-target-name, sync_target_name and syncTargetName have in common.
func letters(name string) string {
	return strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(name))
}

// distance counts the insertions, deletions and replacements that turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		replace := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				replace++
			}
			replace, row[j+1] = row[j+1], min(replace, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
