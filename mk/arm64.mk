# arm64's programs, built here by clang, and tried under emulation. `make check-vm ARCH=arm64` does more.

.PHONY: arm64 check-arm64

ARM64_ROOT := $(abspath .deps/arm64)
ARM64_BUILD := $(BUILD)/arm64
# Those that could tell the machines apart: a char has no sign there, and stored bytes must be alike.
ARM64_TESTS := $(addprefix $(ARM64_BUILD)/tests/unit/,base/lines format/text profile/codec store/fixture)

arm64:
	@$(MAKE) -s $(PARALLEL) BUILD=$(ARM64_BUILD) WERROR=1 ELFUTILS=system SYSROOT=$(ARM64_ROOT) \
		CC='$(CLANG) --target=aarch64-linux-gnu --sysroot=$(ARM64_ROOT) -Qunused-arguments' CFLAGS=-O0 \
		LDFLAGS=-fuse-ld=lld all $(ARM64_TESTS)

check-arm64: all arm64
	@PROFD_BUILD=$(abspath $(BUILD)) ARM64_TESTS='$(abspath $(ARM64_TESTS))' \
		scripts/run-tests $(BUILD)/arm64.tap $(wildcard tests/arm64/*.bats)
