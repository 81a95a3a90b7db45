// Package flink holds Weir's matches against a real Flink SQL's MATCH_RECOGNIZE. Run it with `make test-flink`.
package flink
