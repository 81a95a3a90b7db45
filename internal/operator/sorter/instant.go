package sorter

// instant orders the rows of one time. It is a heap, as a sort could not be spread over
// several turns, and unlike container/heap does not allocate for each row.
type instant struct {
	rows    []int
	compare func(a, b int) int
}

func (h *instant) add(row int) {
	at := len(h.rows)
	for h.rows = append(h.rows, row); at > 0 && h.compare(h.rows[(at-1)/2], row) > 0; at = (at - 1) / 2 {
		h.rows[at] = h.rows[(at-1)/2]
	}
	h.rows[at] = row
}

func (h *instant) take() (first int) {
	n := len(h.rows) - 1
	first, last, at := h.rows[0], h.rows[n], 0
	for child := 1; child < n; child = 2*at + 1 {
		if child+1 < n && h.compare(h.rows[child+1], h.rows[child]) < 0 {
			child++
		}
		if h.compare(h.rows[child], last) >= 0 {
			break
		}
		h.rows[at], at = h.rows[child], child
	}
	h.rows[at] = last
	h.rows = h.rows[:n]
	return first
}
