package oracle

import (
	"errors"

	"weir/internal/data/row"
)

// reason is what became of a row, spelled as the late and dead topics spell it.
type reason string

const (
	accepted  reason = ""
	filtered  reason = "filtered"
	duplicate reason = "duplicate"
	// skipped records are no rows, and no fault.
	skipped reason = "skipped"
	// moved is late and not routed: it counts in the window that holds its stamp, or the other side of a self-join
	// routes it.
	moved reason = "moved"
	// deferred rows get their outcome once their step has all its input.
	deferred reason = "deferred"
	// undecided rows may be used, filtered or dead, as that depends on an unknown value.
	undecided reason = "undecided"

	reasonLate       reason = "late"
	reasonMalformed  reason = "malformed"
	reasonBadTime    reason = "bad_time"
	reasonFuture     reason = "future"
	reasonExpression reason = "expression"
	reasonTooLarge   reason = "too_large"
	reasonBadKey     reason = "bad_key"
	reasonNoMatch    reason = "no_match"
)

// isDead reports whether a stream writes a row with this outcome to the dead topic.
func (why reason) isDead() bool {
	return why == reasonExpression || why == reasonTooLarge || why == reasonNoMatch || why == reasonMalformed ||
		why == reasonBadKey || why == reasonBadTime
}

// outcome is a reason, with the error behind it if there is one. The zero outcome is accepted.
type outcome struct {
	reason reason
	cause  error
}

// errUnknown is what an expression gives when it computes with an unknown value, as it might fail.
var errUnknown = errors.New("it depends on an unknown value")

// errTooLarge is for an aggregate's result.
var errTooLarge = errors.New("it is too large")

// failure is the outcome that an expression's error, or its lack, gives a row.
func failure(err error) outcome {
	switch {
	case err == nil:
		return outcome{}
	case errors.Is(err, errUnknown):
		return outcome{reason: undecided}
	case errors.Is(err, errTooLarge):
		return outcome{reason: reasonTooLarge}
	case row.ReasonOf(err) == row.TooLarge: // of the app's code
		return outcome{reason: reasonTooLarge, cause: err}
	}
	return outcome{reason: reasonExpression, cause: err}
}

// asError is the reverse of failure, for an outcome that is accepted or dead.
func (o outcome) asError() error {
	if o.reason == reasonTooLarge {
		return errTooLarge
	}
	return o.cause
}

// goesOn reports whether the row may still be used.
func (o outcome) goesOn() bool { return o.reason == accepted || o.reason == undecided }

// then is the outcome of two tests in turn, the first of which the row may pass.
func (o outcome) then(next outcome) outcome {
	if o.reason == undecided {
		return o
	}
	return next
}
