package window

import "weir/internal/state"

// backlog is a queue of the numbers of groups that owe a pane. It is not stored: a restore builds it
// again from the groups' flags. The zero backlog is empty.
type backlog struct {
	list  *state.Table
	taken int
}

func (b *backlog) len() int {
	if b.list == nil {
		return 0
	}
	return b.list.Len() - b.taken
}

func (b *backlog) push(group int) {
	if b.list == nil {
		b.list = state.NewList(1)
	}
	b.list.Words(b.list.Append(nil))[0] = uint64(group)
}

func (b *backlog) pop() (group int) {
	group = int(b.list.Words(b.taken)[0])
	if b.taken++; b.len() == 0 {
		b.clear()
	}
	return group
}

func (b *backlog) clear() {
	if b.taken = 0; b.list != nil {
		b.list.Reset()
	}
}
