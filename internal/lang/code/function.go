package code

import (
	"fmt"
	"strings"

	"go.starlark.net/starlark"

	"weir/internal/data/row"
)

// Function is a top-level function of a program.
type Function struct {
	program  *Program
	name     string
	callable *starlark.Function
	uses     *uses
}

// positional is how many parameters can be given by their place.
func (f *Function) positional() int {
	count := f.callable.NumParams() - f.callable.NumKwonlyParams()
	if f.callable.HasVarargs() {
		count--
	}
	if f.callable.HasKwargs() {
		count--
	}
	return count
}

// Takes reports whether a call may have that many arguments.
func (f *Function) Takes(count int) bool {
	for i := range f.callable.NumKwonlyParams() { // no call from outside can name one
		if f.callable.ParamDefault(f.positional()+i) == nil {
			return false
		}
	}
	if count >= f.positional() {
		return count == f.positional() || f.callable.HasVarargs()
	}
	return f.callable.ParamDefault(count) != nil
}

// Usage spells a call.
func (f *Function) Usage() string {
	names := make([]string, f.positional())
	for i := range names {
		names[i], _ = f.callable.Param(i)
	}
	if f.callable.HasVarargs() {
		names = append(names, "...")
	}
	return f.name + "(" + strings.Join(names, ", ") + ")"
}

// Digest changes with the function's text, with that of the functions that it uses, and with the top-level values.
func (f *Function) Digest() string { return f.uses.digest(f.name) }

// NewCall returns the function for one goroutine. effort is about the bytes that a task could have read meanwhile.
func (f *Function) NewCall() func(args []row.Value) (result row.Value, effort int, err error) {
	r := f.program.newRun()
	return func(args []row.Value) (row.Value, int, error) {
		r.begin()
		result, err := r.callWith(f, args)
		return result, r.effort(), err
	}
}

func (r *run) callWith(f *Function, args []row.Value) (row.Value, error) {
	given := make(starlark.Tuple, len(args))
	for i, arg := range args {
		var err error
		if given[i], err = r.fromValue(arg); err != nil {
			return row.Null, f.failure("an argument", err)
		}
	}
	result, err := r.call(f, given)
	if err != nil {
		return row.Null, err
	}
	v, err := toValue(result)
	r.converted += v.Size()
	return v, f.failure("its result", err)
}

// failure is for what goes wrong before or after a call. It returns nil for nil.
func (f *Function) failure(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s, in %s: %s %w", f.program.place(f.callable.Position().Line), f.name, what, err)
}
