// Package fuzz holds the fuzz tests of what Weir parses and of what it reads back. They share a
// package because each instrumented build is slow. `make fuzz` runs them.
package fuzz
