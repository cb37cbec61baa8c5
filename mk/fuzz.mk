# The fuzzers, which have a build of their own with clang, and the soak.

FUZZERS := $(call programs,tests/fuzz/*.c tests/fuzz/*/*.c)
FUZZ_BUILD := $(if $(FUZZ),$(BUILD),$(BUILD)/fuzz)
FUZZ_SECONDS ?= 60

# The files of the two programs that a fuzzer needs beside the layers.
FUZZED_config := daemon/profd/config_file.c daemon/profd/settings.c
FUZZED_calls := $(addprefix daemon/profd/,worker/server/methods.c worker/server/catch_up.c \
	worker/usage.c kernel_clock.c)

.PHONY: fuzzers check-fuzz fuzz soak

# clang links the sanitizer from an archive, and libc must see its malloc.
$(FUZZERS): LIBS := $(LIBS:%--exclude-libs,ALL=)
$(FUZZERS): $(BUILD)/tests/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $$(call objects,$$(FUZZED_$$*)) \
		$(call archives,$(LAYERS))
	@mkdir -p $(@D)
	$(link) -fsanitize=fuzzer

ifdef FUZZ
fuzzers: $(FUZZERS)
else
fuzzers:
	@$(MAKE) -s $(PARALLEL) BUILD=$(FUZZ_BUILD) CC=$(CLANG) CFLAGS='-O1 -gline-tables-only' FUZZ=1 fuzzers
endif

$(FUZZ_BUILD)/seeds: tests/fuzz/make-seeds
	rm -rf $@ $@.new && tests/fuzz/make-seeds $@.new && mv $@.new $@

check-fuzz: fuzzers $(FUZZ_BUILD)/seeds
	@tests/fuzz/run $(FUZZ_BUILD) -seed=1 -runs=5000 | tee $(FUZZ_BUILD)/results.tap
	@scripts/count-results $(FUZZ_BUILD)/results.tap

fuzz: fuzzers $(FUZZ_BUILD)/seeds
	@CORPUS=$(FUZZ_BUILD)/corpus tests/fuzz/run $(FUZZ_BUILD) -max_total_time=$(FUZZ_SECONDS)

soak: all
	@PROFD_BUILD=$(abspath $(BUILD)) bats tests/soak/soak.bats
