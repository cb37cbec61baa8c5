define HELP
make               build $(BUILD)/profd and $(BUILD)/profctl
make deps          install what the build, the tests and the linters lack (Debian, Ubuntu)
make demo          profile a real program with a private profd, and draw a flame graph
make check         run every test on the main, sanitized and old-elfutils builds
make check-build   run them on one build; check-unit and check-system run one half
make lint          run every linter; `make format` mends the layout
make benchmarks    build tests/bench; `make fuzzers` builds tests/fuzz
make install       honours PREFIX and DESTDIR, as does `make uninstall`

BUILD=DIR  SANITIZE=1  WERROR=1  ELFUTILS=private|system  CC  CFLAGS  CPPFLAGS  LDFLAGS
endef

PRIVATE_ELFUTILS := .deps/elfutils
MAKEFLAGS += --no-builtin-rules --no-print-directory

.PHONY: all deps help
.SECONDEXPANSION:
.DELETE_ON_ERROR:
all:

ifeq ($(filter deps,$(MAKECMDGOALS)),deps)

# What is installed decides how to build, so the other goals go to a make that starts afterwards.
OTHER_GOALS := $(filter-out deps,$(MAKECMDGOALS))
.PHONY: after-deps $(OTHER_GOALS)
deps:
	@scripts/install-deps $(PRIVATE_ELFUTILS)
after-deps: deps
	@$(MAKE) $(OTHER_GOALS)
$(OTHER_GOALS): after-deps
	@:

else

include mk/config.mk mk/build.mk mk/test.mk mk/lint.mk mk/install.mk

help:
	@:$(info $(HELP))

endif
