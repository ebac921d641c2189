// Package decode turns what a user has written into Kubernetes' Go types, at a bounded cost. Left to themselves, those types spend
// minutes and gigabytes on the quantity 1e-2000000000, and hundreds of bytes on each {} in a list of containers.
package decode

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// maxObjects is more than fit in the annotations of an object, which count too.
const maxObjects = 100_000

var (
	vastNumber = regexp.MustCompile(`[eE][+-]?[0-9]{4}|[0-9]{100}`)

	errVastNumber = errors.New("a quantity has more than 99 digits, or more than 3 in its exponent")
	errVastObject = fmt.Errorf("it has more than %d nested objects", maxObjects)
)

// With calls a decoder of JSON or protobuf, unless the text would cost too much. The decoder must return a new value each time.
//
// Only the decoder knows which strings are quantities, and a commit's hash can look like one. So it first gets a text in which each
// vast number is spoilt. That does no harm to any other string.
func With[T any](text []byte, decoder func([]byte) (T, error)) (none T, _ error) {
	if bytes.Count(text, []byte("{")) > maxObjects && json.Valid(text) {
		return none, errVastObject
	}
	spoilt := vastNumber.ReplaceAllFunc(text, spoil)
	value, err := decoder(spoilt)
	switch {
	case bytes.Equal(spoilt, text):
		return value, err
	case err != nil:
		return none, fmt.Errorf("%w; or else %w", err, errVastNumber)
	}
	return decoder(text)
}

// spoil replaces a digit that is neither part of an escape before the number, nor a length in protobuf. The letter keeps base64 valid.
func spoil(number []byte) []byte { return slices.Concat(number[:2], []byte("a"), number[3:]) }

// JSON decodes a text into a new value.
func JSON[T any](text []byte) (*T, error) {
	return With(text, func(text []byte) (*T, error) {
		value := new(T)
		return value, utiljson.Unmarshal(text, value)
	})
}

// Content decodes a synced object, or a part of one.
func Content[T any](content any) (*T, error) {
	text, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	return JSON[T](text)
}

// Quantity parses one.
func Quantity(text string) (resource.Quantity, error) {
	if vastNumber.MatchString(text) {
		return resource.Quantity{}, errVastNumber
	}
	return resource.ParseQuantity(text)
}
