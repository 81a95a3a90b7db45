package test

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/app"
)

// zombieAndSuccessor freezes an instance just before it writes its first cycle, lets another
// do the same work, and wakes the first. It returns when that one's transaction has ended.
func zombieAndSuccessor(w *world, a *app.App, h how) {
	w.Helper()
	h.tap = newTap()
	write := h.tap.hold(firstWrite...)
	h.tap.hold(kmsg.Heartbeat)
	zombie := w.start(a, h)
	w.eventually("the zombie is about to write", write.hit)
	w.evict(a)

	successor := w.start(a, how{id: "b", flush: h.flush})
	w.eventually("the successor has published", func() bool { return len(w.read(w.prefix+"out")) > 0 })
	successor.stop()
	write.release()
	w.eventually("the zombie has ended its transaction", func() bool { return len(zombie.sent(kmsg.EndTxn)) > 0 })
}
