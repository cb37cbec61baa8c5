define HELP
make               build profd, profctl, profd-push and the heap library in $(BUILD)
make deps          install what the build lacks, and no more (Debian, Ubuntu)
make deps GOAL...  install what those goals lack too, and make them; FOR="GOAL..." only installs
make demo          profile a real program with a private profd, and draw a flame graph
make check         run the tests on the main, sanitized and old-elfutils builds
make check-build   run them on one build; check-unit and check-system run one half
make check-sanitized run nearly all of them under ASan and UBSan
make check-sim     run the pipeline on scripted records and a fake clock, with no root
make check-arm64   build for arm64 with -Werror, and try that under emulation
make check-versions test each runtime in every version that is packaged
make check-incidents stage incidents on real programs for `profctl explain`; KEEP=DIR saves them
make check-fleet   test profd-push and fleet queries against a real ClickHouse
make check-vm      test the package under systemd in QEMU: KERNELS="6.1 6.12", ARCH=arm64,
                   DISTRIBUTION=trixie or sid, ONLY=REGEX
make check-package run lintian, and install from the source archive and from a clone
make check-manifest give the DaemonSet to a real Kubernetes API server
make lint          run every linter; `make format` mends the layout
make bench         measure the overhead and compare with other profilers
make fuzz          run each fuzzer for FUZZ_SECONDS; check-fuzz is a short, seeded run
make soak          check that memory and descriptors stay flat under churn
make install       honours PREFIX and DESTDIR, as does `make uninstall`
make deb           build a Debian package in $(BUILD); `make dist` archives the last commit
make rpm           build an RPM package in $(BUILD); check-rpm tests it too

BUILD=DIR  SANITIZE=1  WERROR=1  ELFUTILS=private|system  CC  CFLAGS  CPPFLAGS  LDFLAGS
endef

PRIVATE_ELFUTILS := .deps/elfutils
MAKEFLAGS += --no-builtin-rules --no-print-directory

.PHONY: all deps help
.SECONDEXPANSION:
.DELETE_ON_ERROR:
all:

ifneq ($(filter deps,$(MAKECMDGOALS)),)

# What is installed decides how to build, so the other goals go to a make that starts afterwards.
OTHER_GOALS := $(filter-out deps,$(MAKECMDGOALS))
.PHONY: after-deps $(OTHER_GOALS)
deps:
	@scripts/install-deps .deps $(OTHER_GOALS) $(FOR)
after-deps: deps
	@$(MAKE) $(OTHER_GOALS)
$(OTHER_GOALS): after-deps
	@:

else

# The rest, in any order, need the first three.
FIRST_RULES := $(patsubst %,mk/%.mk,config build test)
include $(FIRST_RULES) $(filter-out $(FIRST_RULES),$(sort $(wildcard mk/*.mk)))

help:
	@:$(info $(HELP))

endif
