// Package nature says, from an app file alone, what kind of rows each stream gives and how its state grows.
// It quotes no expression, as those may hold values from the environment.
package nature

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"weir/app"
	"weir/internal/operator"
)

// What a stream gives.
const (
	Events       = "events"
	ChangingRows = "changing rows"
)

// Stream describes one stream.
type Stream struct {
	Name  string `json:"stream"`
	Gives string `json:"gives"`
	// Identity names what tells changing rows apart. It is nil if nothing does, and empty if there is only one row.
	Identity []string `json:"identity"`
	// Key names the parts of the Kafka key in the first of its topics.
	// It is nil if it has no topic or its rows keep their records' keys, and empty if the key is null.
	Key []string `json:"key"`
	// Bounded says that its state stops growing while input comes at a steady rate, whatever the keys.
	Bounded bool     `json:"bounded"`
	Grows   []Growth `json:"grows,omitempty"`

	stream *app.Stream
}

// Describe returns the streams of an app, in its order.
func Describe(a *app.App) []Stream {
	described := []Stream{}
	sizes := newSizes(a)
	for _, s := range a.Streams {
		grows := sizes.add(s)
		if s.Flow().Query != "" {
			grows = forQuery(grows)
		}
		d := Stream{Name: s.Name, Gives: Events, Key: kafkaKey(s), Bounded: len(grows) == 0, Grows: grows, stream: s}
		if s.Flow().Changes {
			d.Gives = ChangingRows
			d.Identity = Identity(s)
		}
		described = append(described, d)
	}
	return described
}

// Identity names the parts of the identity of a stream's rows. It is nil if they have none.
func Identity(s *app.Stream) []string {
	if !s.Flow().Identified {
		return nil
	}
	names := []string{}
	for i, name := range s.Flow().Identity {
		if name == "" {
			name = fmt.Sprint("part ", i+1)
		}
		names = append(names, name)
	}
	return names
}

func kafkaKey(s *app.Stream) []string {
	switch {
	case s.To == nil:
		return nil
	case len(s.To.Key) > 0:
		return s.To.Key
	case s.Flow().Upserts || s.View != nil:
		return Identity(s)
	case s.Grouped():
		return append([]string{}, s.KeyColumns(s.To)...)
	case s.RowByRow != nil && s.RowByRow.Over == nil:
		return operator.PerNames(s)
	}
	return nil
}

// WriteText writes the description for people.
func (d Stream) WriteText(w io.Writer) {
	parts := []string{d.Name + " gives " + d.Gives}
	switch {
	case d.Gives == Events:
	case d.Identity == nil:
		parts = append(parts, "with no identity")
	case len(d.Identity) == 0:
		parts = append(parts, "one at most")
	default:
		parts = append(parts, "one for each "+inBrackets(d.Identity))
	}
	switch {
	case d.stream.To == nil:
	case d.Key == nil:
		parts = append(parts, "under their records' Kafka keys")
	case len(d.Key) == 0:
		parts = append(parts, "under a null Kafka key")
	case slices.Equal(d.Key, d.Identity):
		parts = append(parts, "which is the Kafka key")
	default:
		parts = append(parts, "under the Kafka key "+inBrackets(d.Key))
	}
	fmt.Fprintf(w, "  %s\n", strings.Join(parts, ", "))
	if d.Bounded {
		fmt.Fprintln(w, "    its state is bounded")
	}
	for _, g := range d.Grows {
		fmt.Fprintf(w, "    its state grows with %s; to bound it, %s\n", g.With, g.Bound)
	}
}

func inBrackets(names []string) string { return "(" + strings.Join(names, ", ") + ")" }
