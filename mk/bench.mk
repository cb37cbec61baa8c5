# `make bench BENCH='cost --repeats 5'` passes arguments to tests/bench/bench.py.

# It is profd itself, with these calls diverted.
MANY_CPUS := $(BUILD)/tests/bench/profd/many_cpus
MANY_CPUS_WRAPS := doorbells_turn loader_load jobs_new rings_add ring_maps_open worker_main

$(MANY_CPUS): $(BUILD)/%: $(BUILD)/obj/%.o $(call inputs,profd)
	@mkdir -p $(@D)
	$(link) $(MANY_CPUS_WRAPS:%=-Wl,--wrap=%)

.PHONY: bench
benchmarks: $(MANY_CPUS)
bench: all benchmarks
	@env -u MAKEFLAGS -u MAKELEVEL python3 tests/bench/bench.py $(BUILD) $(BENCH)

.PHONY: bench-page
bench-page: all $(TEST_TOOLS)
	@node tests/bench/page.js $(BUILD)
