// Package test holds the integration tests. They run on the broker that WEIR_TEST_BROKERS
// names, in topics of their own, and otherwise on the embedded one.
package test
