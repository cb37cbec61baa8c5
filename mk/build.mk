# The libraries and the programs. Sources are found by wildcard.

# Only processes of this machine are read, so a runtime's code is known for that one alone. Go's
# frames are an exception, being a part of object/machine.h.
OTHER_MACHINE := $(if $(filter aarch64,$(MACHINE)),x86,arm64)
FOR_OTHER_MACHINE := $(filter-out lib/runtime/go_%, \
	$(wildcard $(addsuffix /*_$(OTHER_MACHINE).c,lib/runtime lib/runtime/* lib/managed/*)))

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out $(FOR_OTHER_MACHINE),$(wildcard $(1))))
compile = $(CC) $(SOURCE_FLAGS) $(HARDENING_CFLAGS) $(SANITIZE_FLAGS) $(CPPFLAGS) $(CFLAGS)
link = $(CC) $(HARDENING_LDFLAGS) $(SANITIZE_FLAGS) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ $(LIBS)

# What each layer and program is linked with, users before what they use.
LAYERS := explain query fleet rpc store format analysis debuginfo pipeline interval binary ring runtime managed \
	pressure unwind symbol profile object proc base
USES_base := base
USES_proc := proc base
USES_object := object base
USES_profile := profile base
USES_symbol := symbol object profile base
USES_unwind := unwind object base
USES_managed := managed unwind base
USES_runtime := runtime managed unwind profile object proc base
USES_ring := ring unwind object proc base
USES_binary := binary runtime managed unwind symbol profile object proc base
USES_interval := interval profile proc base
USES_pressure := pressure profile proc base
USES_pipeline := pipeline interval binary ring runtime managed unwind symbol profile object proc base
USES_debuginfo := debuginfo $(USES_symbol)
USES_analysis := analysis profile base
USES_format := format analysis profile base
USES_store := store profile base
USES_rpc := rpc profile base
USES_fleet := fleet $(USES_format)
USES_query := query fleet rpc store format analysis proc $(USES_debuginfo)
USES_profd := rpc store pressure $(USES_pipeline)
USES_explain := explain $(USES_query)
USES_profctl := pressure $(USES_explain)
USES_profd-push := fleet rpc $(USES_format)

# A folder's sources, with those of the folders within it.
below = $(1)/*.c $(1)/*/*.c $(1)/*/*/*.c
OBJECTS_profd := $(call objects,$(call below,daemon/profd))
OBJECTS_profctl := $(call objects,$(call below,daemon/profctl))
OBJECTS_profd-push := $(call objects,$(call below,daemon/profd-push))
SKELETONS := $(patsubst bpf/%.bpf.c,$(BUILD)/generated/%.skel.h,$(wildcard bpf/*.bpf.c))

archives = $(patsubst %,$(BUILD)/lib%.a,$(1))
inputs = $(OBJECTS_$(1)) $(call archives,$(USES_$(1)))

PROGRAMS := $(BUILD)/profd $(BUILD)/profctl $(BUILD)/profd-push
all: $(PROGRAMS)

$(PROGRAMS): $(BUILD)/%: $$(call inputs,$$*)
	$(link) $(LIBS_$*)

# The directory is listed so that a deleted source leaves its archive.
$(call archives,$(LAYERS)): $(BUILD)/lib%.a: $$(call objects,$$(call below,lib/$$*)) \
		$$(wildcard lib/$$* lib/$$*/*/)
	@mkdir -p $(@D) && rm -f $@
	$(AR) rcs $@ $(filter %.o,$^)

$(BUILD)/obj/%.o: %.c $(BUILD)/variant
	@mkdir -p $(@D)
	$(compile) -MD -MP -c $< -o $@

# The compiler does not report what .incbin reads.
$(call objects,lib/format/web/*.c): $(filter-out %.c %.h,$(wildcard lib/format/web/*.* lib/format/web/page/*))

$(OBJECTS_profd): | $(SKELETONS)

$(BUILD)/generated/%.bpf.o: bpf/%.bpf.c $(wildcard bpf/*.h bpf/*/*.h)
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -c $< -o $@

$(SKELETONS): $(BUILD)/generated/%.skel.h: $(BUILD)/generated/%.bpf.o
	$(BPFTOOL) gen skeleton $< name $*_bpf >$@

# Objects of two variants must never be linked together, so a change of variant rebuilds them all.
VARIANT := $(VERSION) $(ELFUTILS) $(SANITIZE_FLAGS)
ifneq ($(strip $(VARIANT)),$(strip $(file <$(BUILD)/variant)))
.PHONY: $(BUILD)/variant
endif
$(BUILD)/variant:
	@mkdir -p $(@D)
	@echo $(VARIANT) >$@

.PHONY: clean
clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
