# The libraries and the programs. Sources are found by wildcard.

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))
compile = $(CC) $(SOURCE_FLAGS) $(HARDENING_CFLAGS) $(SANITIZE_FLAGS) $(CPPFLAGS) $(CFLAGS)
link = $(CC) $(HARDENING_LDFLAGS) $(SANITIZE_FLAGS) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ $(LIBS)

# What each layer and program is linked with, users before what they use.
LAYERS := fleet rpc store format unwind runtime symbol profile object proc base
USES_base := base
USES_proc := proc base
USES_object := object base
USES_profile := profile base
USES_symbol := symbol object profile base
USES_runtime := runtime profile object base
USES_unwind := unwind object proc base
USES_format := format profile base
USES_store := store profile base
USES_rpc := rpc profile base
USES_fleet := fleet format profile base
USES_profd := rpc store unwind runtime symbol profile object proc base
USES_profctl := fleet rpc store format symbol profile object base
USES_profd-push := fleet rpc format profile base

OBJECTS_profd := $(call objects,daemon/profd/*.c daemon/profd/*/*.c)
OBJECTS_profctl := $(call objects,daemon/profctl/*.c daemon/profctl/*/*.c)
OBJECTS_profd-push := $(call objects,daemon/profd-push/*.c)
SKELETONS := $(patsubst bpf/%.bpf.c,$(BUILD)/generated/%.skel.h,$(wildcard bpf/*.bpf.c))

archives = $(patsubst %,$(BUILD)/lib%.a,$(1))
inputs = $(OBJECTS_$(1)) $(call archives,$(USES_$(1)))

PROGRAMS := $(BUILD)/profd $(BUILD)/profctl $(BUILD)/profd-push
all: $(PROGRAMS)

$(PROGRAMS): $(BUILD)/%: $$(call inputs,$$*)
	$(link) $(LIBS_$*)

# The directory is listed so that a deleted source leaves its archive.
$(call archives,$(LAYERS)): $(BUILD)/lib%.a: $$(call objects,lib/$$*/*.c) $$(wildcard lib/$$*)
	@mkdir -p $(@D) && rm -f $@
	$(AR) rcs $@ $(filter %.o,$^)

$(BUILD)/obj/%.o: %.c $(BUILD)/variant
	@mkdir -p $(@D)
	$(compile) -MD -MP -c $< -o $@

# The compiler does not report what .incbin reads.
$(call objects,lib/format/*.c): $(wildcard lib/format/*.js lib/format/*.css lib/format/web/*)

$(OBJECTS_profd): | $(SKELETONS)

$(BUILD)/generated/%.bpf.o: bpf/%.bpf.c $(wildcard bpf/*.h)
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
