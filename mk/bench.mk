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

# Its own process, because bench.py has the kernel time every BPF program, which slows them.
.PHONY: bench-events
bench-events: all
	@python3 tests/bench/events.py $(BUILD)

.PHONY: bench-page
bench-page: all $(TEST_TOOLS)
	@node tests/bench/page.js $(BUILD)

ifeq ($(BENCH),)
bench: | bench-events
endif
