# Tests, benchmarks and the demo.

programs = $(patsubst %.c,$(BUILD)/%,$(wildcard $(1)))
UNIT_TESTS := $(call programs,tests/unit/*/*.c)
SIM_TESTS := $(call programs,tests/sim/*.c)
BENCHMARKS := $(call programs,tests/bench/*.c)
TEST_TOOLS := $(call programs,tests/tools/*.c)
SYSTEM_TESTS := $(wildcard tests/system/*.bats tests/system/*/*.bats)

.PHONY: unit-tests benchmarks check check-build check-unit check-system check-versions \
	check-sanitized check-incidents demo

# tests/unit/PART/NAME.c is one cmocka program. PART is a layer, or a program less its main().
$(UNIT_TESTS): $(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o \
		$$(filter-out $(BUILD)/obj/daemon/$$(*D)/main.o,$$(call inputs,$$(*D)))
	@mkdir -p $(@D)
	$(link) $(LIBS_$(*D)) -lcmocka

$(BENCHMARKS) $(TEST_TOOLS): $(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(call archives,$(LAYERS))
	@mkdir -p $(@D)
	$(link)

unit-tests: $(UNIT_TESTS)
benchmarks: $(BENCHMARKS)

RESULTS ?= $(BUILD)/results.tap
run_tests = @PROFD_BUILD=$(abspath $(BUILD)) $(if $(SANITIZE),TAGS='!unsanitized') \
	scripts/run-tests $(RESULTS)

check-unit: $(UNIT_TESTS)
	$(run_tests) $(UNIT_TESTS)

check-system: all $(TEST_TOOLS)
	$(run_tests) $(SYSTEM_TESTS)

# What each build of `make check` runs. The main one runs everything.
system_tests = $(patsubst %,tests/system/%.bats,$(1))
SUITE ?= all
SUITE_all := $(SYSTEM_TESTS) $(UNIT_TESTS) $(SIM_TESTS)
# These check make, a shell, a browser or statistics, on paths that other tests take too.
SUITE_sanitized := $(filter-out $(call system_tests,install numbers ctl/completion ctl/flamegraph), \
	$(SUITE_all))
# To keep `make check` short, these run under the sanitizers only in `make check-sanitized`. Each
# starts the daemon many times for one runtime or unwinder, whose decoders also have fuzzers.
SUITE_memory := $(filter-out $(call system_tests,go python unwind detours layout mounts record \
	$(addprefix runtimes/,dotnet goroutines java node perl php ruby) events/looks events/probes \
	ctl/frames ctl/source names/go_lines share/page),$(SUITE_sanitized))
# These reach libelf or libdw.
SUITE_elfutils := $(filter $(call system_tests,unwind% assembly layout go names/inlined names/symbols) \
	$(foreach layer,object symbol debuginfo unwind,$(BUILD)/tests/unit/$(layer)/%) %/inline,$(SUITE_all))

check-build: all $(TEST_TOOLS) $(filter $(UNIT_TESTS) $(SIM_TESTS),$(SUITE_$(SUITE)))
	$(run_tests) $(SUITE_$(SUITE))

# A build that fails is one more failed test, and the other builds are still tried.
CHECK_RESULTS := $(BUILD)/check.tap
define check_variant
	+@echo "== $(1)"; mkdir -p $(2); rm -f $(2)/results.tap; \
	$(MAKE) -s $(PARALLEL) BUILD=$(2) RESULTS=$(2)/results.tap $(3) check-build; \
	{ cat $(2)/results.tap 2>/dev/null || echo "not ok - compiling"; } | \
		sed -E '/^(not )?ok /s/$$/ [$(1)]/' >>$(CHECK_RESULTS)
endef

# The sanitizers advise this level, and it compiles in about half the time.
QUICK := CFLAGS='-O1 -g1'

check:
	@rm -f $(CHECK_RESULTS)
	$(call check_variant,main build,$(BUILD))
	$(call check_variant,ASan and UBSan,$(BUILD)/sanitize,SANITIZE=1 SUITE=memory $(QUICK))
ifeq ($(ELFUTILS)$(SYSTEM_HAS_TRACKER),private)
	$(call check_variant,old elfutils,$(BUILD)/old-elfutils,ELFUTILS=system SUITE=elfutils $(QUICK))
else
	@echo "== This machine has elfutils only $(if $(SYSTEM_HAS_TRACKER),with,without) the" \
		"process tracker, so the build $(if $(SYSTEM_HAS_TRACKER),without,with) it is NOT TESTED."
endif
	@scripts/count-results $(CHECK_RESULTS)

check-sanitized:
	@$(MAKE) -s $(PARALLEL) BUILD=$(BUILD)/sanitize SANITIZE=1 SUITE=sanitized $(QUICK) check-build

JAVA_VERSIONS ?= 8 11 17 21 25
NODE_VERSIONS ?= 18 20 22 24 25 26 debian
# tests/system/runtimes/NAME.versions lists those of another runtime.
OTHER_VERSIONS ?= $(foreach list,$(wildcard tests/system/runtimes/*.versions), \
	$(addprefix $(basename $(notdir $(list)))-,$(file <$(list))))

check-versions: all
	@PROFD_BUILD=$(abspath $(BUILD)) scripts/check-versions $(BUILD)/versions.tap \
		$(JAVA_VERSIONS:%=java-%) $(NODE_VERSIONS:%=node-%) $(OTHER_VERSIONS) python

# One file at a time, and JOBS of its cases, unless they need a whole CPU each.
INCIDENTS ?= $(wildcard tests/incidents/*.bats)

check-incidents: all
	@PROFD_BUILD=$(abspath $(BUILD)) KEEP=$(abspath $(KEEP)) JOBS=1 CASE_JOBS=$(or $(JOBS),4) \
		scripts/run-tests $(BUILD)/incidents.tap $(INCIDENTS)

demo:
	@$(MAKE) -s $(PARALLEL) all
	@scripts/demo $(BUILD)
