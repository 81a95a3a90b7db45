package code

import (
	"fmt"

	"go.starlark.net/starlark"

	"weir/internal/data/row"
)

// The library counts callSteps for each call and each turn of a loop. This package adds what built-ins and operators
// read and make: a step for each element, or for bytesPerStep of text. So the limit bounds time and memory too.
const (
	callSteps    = 10
	bytesPerStep = 64
	// effortPerStep is how many bytes of records a task reads in the time of a step.
	effortPerStep = 4

	// A frame takes a kilobyte and more, so the depth of calls is looked at every few steps.
	maxCallDepth = 1000
	depthSteps   = 1000
)

// run is one goroutine's calls of a program.
type run struct {
	program   *Program
	thread    starlark.Thread
	converted int // bytes, for the current call
}

const runKey = "run"

func (p *Program) newRun() *run {
	r := &run{program: p}
	r.thread.SetLocal(runKey, r)
	r.thread.OnMaxSteps = func(*starlark.Thread) { r.checkLimits() }
	r.thread.Print = func(thread *starlark.Thread, line string) {
		if show := p.printer.Load(); show != nil {
			(*show)(p.place(thread.CallFrame(1).Pos.Line) + ": " + line)
		}
	}
	return r
}

func (r *run) begin() {
	r.converted = 0
	r.thread.Steps = 0
	r.thread.Uncancel()
	r.checkLimits()
}

func (r *run) checkLimits() {
	thread := &r.thread
	switch {
	case thread.Steps > r.program.maxSteps:
		thread.Cancel(r.tooManySteps().Error())
	case thread.CallStackDepth() > maxCallDepth:
		thread.Cancel(fmt.Sprintf("calls nest more than %d deep; use a loop", maxCallDepth))
	default:
		thread.SetMaxExecutionSteps(min(thread.Steps+depthSteps, r.program.maxSteps+1))
	}
}

func (r *run) tooManySteps() error {
	const fix = "look for an endless loop, or raise functions.max_steps"
	return fmt.Errorf("the call passed its limit of %d steps; %s", r.program.maxSteps, fix)
}

func (r *run) effort() int {
	return r.converted + effortPerStep*int(min(r.thread.Steps, r.program.maxSteps))
}

// call gives its failure the line at which it happened.
func (r *run) call(f *Function, args starlark.Tuple) (starlark.Value, error) {
	result, err := starlark.Call(&r.thread, f.callable, args, nil)
	if err == nil {
		return result, nil
	}
	frame, message := describe(err)
	if frame.Name == "" {
		frame = starlark.CallFrame{Name: f.name, Pos: f.callable.Position()}
	}
	return nil, row.Refusef(row.ReasonOf(err), "%s, in %s: %s", r.program.place(frame.Pos.Line), frame.Name, message)
}

// spend must come before the work that it counts.
func spend(thread *starlark.Thread, steps int) error {
	if steps == 0 {
		return nil
	}
	r := thread.Local(runKey).(*run)
	thread.Steps += min(uint64(steps), r.program.maxSteps+1)
	if thread.Steps > r.program.maxSteps {
		return r.tooManySteps()
	}
	return nil
}

// sizeOf is the steps that it takes to copy or scan a value, without those in it.
func sizeOf(v starlark.Value) int {
	const mostSteps = 1 << 40 // a range can be as long as an int is large
	switch v := v.(type) {
	case starlark.String:
		return len(v) / bytesPerStep
	case starlark.Bytes:
		return len(v) / bytesPerStep
	case decimal:
		return v.number.Size()
	case starlark.Int:
		if _, fits := v.Int64(); !fits {
			const bitsPerDigit = 3
			return v.BigInt().BitLen() / bitsPerDigit / bytesPerStep
		}
	case starlark.Sequence:
		return min(v.Len(), mostSteps)
	case starlark.Iterable:
		return countOf(v)
	}
	return 0
}

func countOf(v starlark.Iterable) (count int) {
	for range starlark.Elements(v) {
		count++
	}
	return count
}

func spendOn(thread *starlark.Thread, values ...starlark.Value) error {
	steps := 0
	for _, v := range values {
		steps += sizeOf(v)
		switch v.(type) {
		case *starlark.Dict, *starlark.Set: // a copy hashes each key again
			for key := range starlark.Elements(v.(starlark.Iterable)) {
				steps += sizeOf(key)
			}
		}
	}
	return spend(thread, steps)
}

// spendOnText counts the spelling of a value that many times. A list may hold another twice, and so double at each
// level. One that holds itself runs into the depth.
func spendOnText(thread *starlark.Thread, v starlark.Value, times, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	var parts starlark.Iterable
	switch v := v.(type) {
	case *starlark.Dict:
		parts = append(starlark.Tuple(v.Keys()), valuesOf(v)...)
	case *starlark.List:
		parts = v
	case *starlark.Set:
		parts = v
	case starlark.Tuple:
		parts = v
	case starlark.String, starlark.Bytes, starlark.Int, decimal:
		return spend(thread, sizeOf(v)*times)
	default:
		return nil
	}
	if err := spend(thread, sizeOf(parts)*times); err != nil {
		return err
	}
	for part := range starlark.Elements(parts) {
		if err := spendOnText(thread, part, times, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func valuesOf(d *starlark.Dict) (values []starlark.Value) {
	for _, v := range d.Entries() {
		values = append(values, v)
	}
	return values
}
