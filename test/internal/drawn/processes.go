package drawn

// functions is the code of each row-by-row app. Much of it fails on a value that is no number, or is 0.
const functions = `functions:
  code: |
    def halved(v):
        return None if v == None else v / 2

    def total(row, state, out):
        sofar = (state or 0) + row["v"]
        out.emit({"k": row["k"], "v": sofar, "at": row["_time"]})
        return None if sofar > 9 else sofar

    def echo(row, state, out):
        for i in range((state or 0) % 3):
            out.emit({"k": row.get("k"), "v": 6 - 3 * i, "row": row})
        return (state or 0) + 1

    def postpone(row, state, out):
        if state:
            out.cancel(state["due"])
        if row["v"] == 4:
            return None
        due = row["_time"] + 1000 * row["v"]
        out.timer(due)
        return {"due": due, "k": row["k"], "v": row["v"]}

    def remind(row, state, out):
        out.timer(row["_time"] // 1000 * 1000 + 2000)
        out.timer(row["_time"] + 3500)
        if row["v"] == 1:
            out.emit({"k": row["k"], "v": 1})
        return {"k": row["k"], "v": row["v"]}

    def report(time, state, out):
        out.emit({"k": state["k"], "v": 6 // state["v"], "at": time})

    def repeat(time, state, out):
        out.emit({"k": state["k"], "v": state["v"], "at": time})
        out.timer(time // 1000 * 1000 + 3000)
        return state

    def juggle(time, state, out):
        out.emit({"k": state["k"], "v": time % 7})
        out.cancel(time + 1500)
        if time % 3 == 0:
            out.timer(time + 1000 * state["v"])
        return state
`

// process draws that key, and the select and having that go with it.
func (r RowByRow) process() []string {
	handlers := "on_row: " + r.oneOf("total", "echo")
	if r.IntN(3) > 0 {
		handlers = "on_row: " + r.oneOf("postpone", "remind") + ", on_timer: " + r.oneOf("report", "repeat", "juggle")
	}
	per := r.oneOf("k", "k", "k", "k", "", "k, v > 1 as high", "6 / v > 1 as low", "k as id")
	return []string{
		"process: " + flow("per: ["+per+"]", handlers),
		r.oneOf(
			"", "", "select: {k: k, v: 6 / v}", "select: ['*', _time as time]", "select: {k: k, v: v, "+facts+"}",
			"select: {k: k, v: v, op: _change.op}",
		),
		r.oneOf("", "", "", "having: v != 1"),
	}
}
