package app

import (
	"maps"
	"slices"

	"gopkg.in/yaml.v3"

	"weir/internal/lang/yamlfile"
)

// ReadShown is Read for `weir sql`. text is the sql of one of root's streams, and the app has only what that needs.
// That stream writes each change as it comes, and no other writes anything.
func ReadShown(file *yamlfile.File, root, text *yaml.Node) *App {
	l := newLoader(file)
	l.shownText = text
	a := l.read(root)
	needed := map[string]bool{}
	for _, s := range slices.Backward(a.Streams) {
		if needed[s.Name] || s.flow.Shown != nil {
			needed[s.Name] = true
			maps.Copy(needed, setOf(s.From))
			if s.Join != nil {
				needed[s.Join.With] = true
			}
		}
	}
	a.Streams = slices.DeleteFunc(a.Streams, func(s *Stream) bool { return !needed[s.Name] })
	a.Sources = slices.DeleteFunc(a.Sources, func(s *Source) bool { return !needed[s.Name] })
	isUnneeded := func(source string) bool { return !needed[source] }
	a.Guesses = slices.DeleteFunc(a.Guesses, func(g Guess) bool { return slices.ContainsFunc(g.Sources, isUnneeded) })
	a.NestedGuesses = slices.DeleteFunc(a.NestedGuesses, func(g NestedGuess) bool {
		return slices.ContainsFunc(g.Sources, isUnneeded)
	})
	return a
}
