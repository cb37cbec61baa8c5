# The tests and the benchmark of profd-push and `profctl --fleet`, which run real ClickHouse servers.

.PHONY: check-fleet bench-fleet

check-fleet: all $(TEST_TOOLS)
	@PROFD_BUILD=$(abspath $(BUILD)) scripts/run-tests $(BUILD)/fleet.tap $(wildcard tests/fleet/*.bats)

bench-fleet: all $(BUILD)/tests/bench/fleet
	@tests/bench/fleet.sh $(BUILD) $(BENCH)

.PHONY: bench-push
bench-push: all $(TEST_TOOLS)
	@PROFD_BUILD=$(abspath $(BUILD)) bats tests/bench/push.bats

FUZZED_push_settings := daemon/profd-push/settings.c
