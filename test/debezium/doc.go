// Package debezium holds views against the PostgreSQL tables that Debezium's connector captures,
// and runs the recipe of docs/postgresql.md.
// `make test-debezium` runs it.
package debezium
