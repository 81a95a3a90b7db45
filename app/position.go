package app

import (
	"gopkg.in/yaml.v3"
)

type place struct{ name, key string }

// Position returns the file, line and column of a key of a stream.
// For any other key, and for a source or a table, it is that of the declaration.
func (a *App) Position(name, key string) string {
	if at, known := a.positions[place{name, key}]; known {
		return at
	}
	return a.positions[place{name: name}]
}

func (l *loader) keepPositions() {
	positions := map[place]string{}
	keep := func(p place, n *yaml.Node) { positions[p] = l.Place(n) }
	for name, n := range l.names {
		keep(place{name: name}, n)
	}
	for _, d := range l.drafts {
		for key, n := range d.keys {
			keep(place{d.Name, key}, n)
		}
	}
	l.app.positions = positions
}
