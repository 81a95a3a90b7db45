# Holds views of Debezium's topics against the PostgreSQL tables that they come from, and runs docs/postgresql.md.
# SEEDS, FIRST_SEED and STEPS make it longer. Debian keeps PostgreSQL's programs off the PATH.
.PHONY: test-debezium
test-debezium:
	test/debezium/connect.sh
	PATH="$(addsuffix :,$(lastword $(wildcard /usr/lib/postgresql/*/bin)))$$PATH" WEIR_TEST_DEBEZIUM=1 KAFKA_PORT=$(or $(KAFKA_PORT),29292) \
		test/kafka/broker.sh with go test -pgo=off -count=1 -timeout 0 -v ./test/debezium \
		-seeds $(or $(SEEDS),1) -first-seed $(or $(FIRST_SEED),0) -steps $(or $(STEPS),200) $(FLAGS)
