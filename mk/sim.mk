# The simulator: lib/pipeline on scripted records and a fake clock, with no root.

SIM_PARTS := $(call objects,tests/sim/machine/*.c)
SIM_LIBRARIES := $(patsubst %,$(BUILD)/tests/sim/lib%.so,0 1 2 3 4 5 6)

$(SIM_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(SIM_PARTS) $(call archives,$(USES_pipeline)) | $(SIM_LIBRARIES)
	$(link) -lcmocka

$(SIM_LIBRARIES): $(BUILD)/tests/sim/lib%.so: tests/sim/machine/library.S
	@mkdir -p $(@D)
	$(CC) -shared -nostdlib -Wl,--build-id -DNUMBER=$* -o $@ $<

.PHONY: check-sim
check-sim: $(SIM_TESTS)
	$(run_tests) $(SIM_TESTS)
