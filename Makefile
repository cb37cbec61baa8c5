VERSION := 0.1.0
BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
CFLAGS ?= -O2 -g

.PHONY: all clean
.SECONDARY:
.DELETE_ON_ERROR:
all: $(BUILD)/profd $(BUILD)/profctl

PRIVATE_ELFUTILS := .deps/elfutils
ELFUTILS ?= private
ifeq ($(ELFUTILS),private)
ELFUTILS_CFLAGS := -isystem $(PRIVATE_ELFUTILS)/include
ELFUTILS_LIBS := $(addprefix $(PRIVATE_ELFUTILS)/lib/,libdw.a libelf.a) -lbz2 -Wl,--exclude-libs,ALL
else
ELFUTILS_LIBS := -ldw -lelf
endif

PROJECT_CFLAGS := -std=gnu11 -D_GNU_SOURCE -DPROFD_VERSION='"$(VERSION)"' -Wall -Wextra -pthread \
	-Ilib -Ibpf -Idaemon -I$(BUILD)/generated $(ELFUTILS_CFLAGS)
LIBS := -Wl,--as-needed -l:libbpf.a $(ELFUTILS_LIBS) -lcap -lseccomp -lsystemd -ljansson -lsqlite3 \
	-lzstd -llzma -lz -liberty -linih -lpcre2-8 -lm
ifdef SANITIZE
SANITIZE_FLAGS := -fsanitize=address,undefined -fno-sanitize-recover=all
endif

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $(1)))

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(SANITIZE_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/lib%.a:
	@rm -f $@
	$(AR) rcs $@ $^

# Each layer may use only those after it.
LAYERS := $(filter $(notdir $(wildcard lib/*)),rpc store format unwind symbol profile object proc base)
$(foreach layer,$(LAYERS),$(eval $(BUILD)/lib$(layer).a: $(call objects,lib/$(layer)/*.c)))
archives = $(patsubst %,$(BUILD)/lib%.a,$(filter $(1),$(LAYERS)))
link = $(CC) $(SANITIZE_FLAGS) $(CFLAGS) $(LDFLAGS) -pthread $^ $(LIBS) -o $@

$(BUILD)/profd: $(call objects,daemon/profd/*.c daemon/profd/*/*.c) \
		$(call archives,rpc store unwind symbol profile object proc base)
	$(link)

$(BUILD)/profctl: $(call objects,daemon/profctl/*.c) \
		$(call archives,rpc store format symbol profile object base)
	$(link)

$(BUILD)/generated/%.bpf.o: bpf/%.bpf.c $(wildcard bpf/*.h)
	@mkdir -p $(@D)
	$(CLANG) -target bpf -mcpu=v3 -O2 -g -Wall -Wextra -D__TARGET_ARCH_x86 \
		-idirafter /usr/include/$(shell $(CC) -print-multiarch) -c $< -o $@

$(BUILD)/generated/%.skel.h: $(BUILD)/generated/%.bpf.o
	$(BPFTOOL) gen skeleton $< name $*_bpf >$@

$(BUILD)/obj/daemon/profd/monitor/sampler.o: $(BUILD)/generated/sampler.skel.h

# tests/unit/LAYER/NAME.c is one cmocka program, linked with that layer and those that it uses.
USES_base := base
USES_proc := proc base
USES_object := object base
USES_profile := profile base
USES_symbol := symbol object profile base
USES_unwind := unwind object base
USES_format := format profile base
USES_store := store profile base
USES_rpc := rpc profile base
.SECONDEXPANSION:
$(BUILD)/tests/unit/%: $(BUILD)/obj/tests/unit/%.o $$(call archives,$$(USES_$$(*D)))
	@mkdir -p $(@D)
	$(link) -lcmocka

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
