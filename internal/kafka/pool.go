package kafka

import (
	"math/bits"
	"sync"
)

// slicePool recycles slices in classes by powers of two, so that a small batch never holds a large one's memory.
type slicePool[T any] struct{ classes [bits.UintSize]sync.Pool }

// get returns an empty slice with room for n.
func (p *slicePool[T]) get(n int) []T {
	class := bits.Len(uint(max(n, 1) - 1))
	if s, ok := p.classes[class].Get().(*[]T); ok {
		return (*s)[:0]
	}
	return make([]T, 0, 1<<class)
}

func (p *slicePool[T]) put(s []T) {
	if cap(s) > 0 {
		p.classes[bits.Len(uint(cap(s)))-1].Put(&s)
	}
}

// grow returns s, or a copy of it, with room for n more.
func (p *slicePool[T]) grow(s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	defer p.put(s)
	return append(p.get(len(s)+n), s...)
}
