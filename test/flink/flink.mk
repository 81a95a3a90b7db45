FLINK := $(CACHE)/flink-$(firstword $(shell cksum test/flink/pom.xml))

# Holds matches against a real Flink SQL, on SEEDS patterns from FIRST_SEED.
.PHONY: test-flink
test-flink: $(FLINK)/installed
	WEIR_TEST_FLINK_JARS=$(FLINK) go test -pgo=off -count=1 -timeout 0 -v ./test/flink \
		-seeds $(or $(SEEDS),40) -first-seed $(or $(FIRST_SEED),0) $(FLAGS)

$(FLINK)/installed:
	mvn -q -B -f test/flink/pom.xml dependency:copy-dependencies -DoutputDirectory=$(FLINK)
	touch $@
