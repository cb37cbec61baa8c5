# `make bench BENCH='cost --repeats 5'` passes arguments to tests/bench/bench.py.

DAEMON_BENCHMARKS := $(call programs,tests/bench/profd/*.c)

$(DAEMON_BENCHMARKS): $(BUILD)/%: $(BUILD)/obj/%.o \
		$(filter-out %/main.o,$(call inputs,profd))
	@mkdir -p $(@D)
	$(link)

.PHONY: bench
benchmarks: $(DAEMON_BENCHMARKS)
bench: all benchmarks
	@env -u MAKEFLAGS -u MAKELEVEL python3 tests/bench/bench.py $(BUILD) $(BENCH)

.PHONY: bench-page
bench-page: all $(TEST_TOOLS)
	@node tests/bench/page.js $(BUILD)
