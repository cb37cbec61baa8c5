# Tools, flags and libraries.

VERSION := 0.2.0
BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
CFLAGS ?= -O2 -g

SYSTEM_HAS_TRACKER := $(shell pkg-config --atleast-version=0.193 libdw 2>/dev/null && echo yes)
HAS_PRIVATE_ELFUTILS := $(wildcard $(PRIVATE_ELFUTILS)/lib/libdw.a)
ELFUTILS ?= $(if $(SYSTEM_HAS_TRACKER),system,$(if $(HAS_PRIVATE_ELFUTILS),private,system))

ifeq ($(ELFUTILS),private)
ifeq ($(HAS_PRIVATE_ELFUTILS),)
$(error $(PRIVATE_ELFUTILS) is missing: run `make deps` with micromamba, mamba or conda on the PATH)
endif
ELFUTILS_CFLAGS := -isystem $(PRIVATE_ELFUTILS)/include
# Static, so that an installed profd needs no checkout. Not exported, so that the system's
# libdebuginfod keeps to the system's libelf.
ELFUTILS_LIBS := $(addprefix $(PRIVATE_ELFUTILS)/lib/,libdw.a libelf.a) -lbz2 -Wl,--exclude-libs,ALL
else ifeq ($(ELFUTILS),system)
ELFUTILS_LIBS := -ldw -lelf
else
$(error ELFUTILS is "$(ELFUTILS)", but must be private or system)
endif

WARNINGS := -Wall -Wextra $(if $(WERROR),-Werror)
SOURCE_FLAGS := -std=gnu11 -D_GNU_SOURCE -DPROFD_VERSION='"$(VERSION)"' $(WARNINGS) -pthread \
	-Ilib -Ibpf -Idaemon -isystem $(BUILD)/generated $(ELFUTILS_CFLAGS)
# The BPF program sees the macro by which the C compiler names its architecture.
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
BPF_FLAGS = -target bpf -mcpu=v3 -O2 -g -fno-strict-aliasing $(WARNINGS) -D__$(MACHINE)__ -Ibpf \
	-idirafter $(SYSROOT)/usr/include/$(MACHINE)-linux-gnu

HARDENING_CFLAGS := -fPIE -fstack-protector-strong -fstack-clash-protection -Wformat-security
HARDENING_LDFLAGS := -pie -Wl,-z,relro,-z,now,-z,noexecstack

ifneq ($(SANITIZE)$(FUZZ),)
SANITIZE_FLAGS := -fsanitize=address,undefined -fno-sanitize-recover=all \
	$(if $(FUZZ),-fsanitize=fuzzer-no-link)
else ifneq ($(filter-out -O0,$(filter -O%,$(CFLAGS))),)
# Fortification needs the optimiser, and hides calls from AddressSanitizer.
HARDENING_CFLAGS += -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
endif

# libbpf is static so that it shares our libelf. Fedora and RHEL keep the archive in a package of its
# own, and with the system's libelf the shared library does as well.
HAS_STATIC_LIBBPF := $(filter /%,$(shell $(CC) -print-file-name=libbpf.a))
BPF_LIBS ?= $(if $(filter private,$(ELFUTILS))$(HAS_STATIC_LIBBPF),-l:libbpf.a,-lbpf)
LIBS := -Wl,--as-needed $(BPF_LIBS) $(ELFUTILS_LIBS) -lcap -lseccomp -lsystemd -ljansson -lsqlite3 \
	-lzstd -llzma -lz -liberty -lpcre2-8 -lcurl -lm
LIBS_profctl := -ldebuginfod -lncursesw -ltinfo

# For a make that this one starts: every CPU, unless the user chose a number.
PARALLEL = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
