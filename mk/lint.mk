# Linters and formatters. They cover the tests too.

SOURCE_DIRECTORIES := $(wildcard bpf daemon lib tests)
sources = $(sort $(shell find $(SOURCE_DIRECTORIES) -type f -name '$(1)'))
C_SOURCES = $(call sources,*.c)
HEADERS = $(call sources,*.h)
FORMATTED = $(C_SOURCES) $(HEADERS) $(call sources,*.cc)
SHELL_SCRIPTS = $(call sources,*.bats) $(call sources,*.bash) $(wildcard scripts/*.bash scripts/deps.d/*.sh) \
	$(shell grep -rlE '^.!/bin/(ba)?sh' .ci debian scripts tests --exclude='*.ba[ts][sh]')
GO_SOURCES = $(call sources,*.go)
RUST_SOURCES = $(call sources,*.rs)

LINTERS := $(addprefix lint-,format layout shell python man js go rust yaml warnings tidy)
.PHONY: lint $(LINTERS) tidy format

lint:
	@$(MAKE) -k -s $(PARALLEL) --output-sync=target $(LINTERS)

lint-format:
	clang-format --dry-run --Werror $(FORMATTED)

lint-layout:
	@scripts/check-layout $(foreach layer,$(LAYERS),'$(layer): $(USES_$(layer))')

lint-shell:
	shellcheck --external-sources $(SHELL_SCRIPTS)
	shellcheck --shell=bash completion/*

lint-python:
	flake8 --max-line-length 120 $(call sources,*.py)

lint-man:
	mandoc -T lint -W warning $(wildcard man/*.[1-8]) </dev/null

# Debian keeps eslint's modules where only Debian's own node looks.
lint-js:
	NODE_PATH=/usr/share/nodejs eslint --format unix --max-warnings 0 $(call sources,*.js)

lint-go:
	! gofmt -d $(GO_SOURCES) </dev/null 2>&1 | grep ''

lint-rust:
	$(if $(RUST_SOURCES),rustfmt --check $(RUST_SOURCES))

lint-yaml:
	yamllint --strict -d '{extends: default, rules: {line-length: {max: 120}}}' $(wildcard packaging/*.yaml)

WARNINGS_BUILD ?= $(BUILD)/werror
lint-warnings:
	@$(MAKE) $(PARALLEL) BUILD=$(WARNINGS_BUILD) WERROR=1 all \
		$(patsubst %.c,$(WARNINGS_BUILD)/obj/%.o,$(wildcard tests/unit/*/*.c tests/sim/*.c tests/sim/*/*.c \
			tests/bench/*.c tests/bench/profd/*.c tests/fuzz/*.c tests/fuzz/*/*.c \
			tests/tools/*.c))

# `make tidy TIDY='lib/store/*.c'` checks only those files.
TIDY ?= $(C_SOURCES)
lint-tidy:
	@$(MAKE) -k $(PARALLEL) --output-sync=target tidy

tidy: $(patsubst %.c,$(BUILD)/tidy/%.ok,$(wildcard $(TIDY)))

$(patsubst %.c,$(BUILD)/tidy/%.ok,$(wildcard $(call below,daemon/profd))): $(SKELETONS)

# The analyzer is faster on huge pages.
$(BUILD)/tidy/%.ok: export GLIBC_TUNABLES := glibc.malloc.hugetlb=1
$(BUILD)/tidy/%.ok: %.c .clang-tidy $(HEADERS)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(if $(filter bpf/%,$<),$(BPF_FLAGS),$(SOURCE_FLAGS)) \
		-fno-caret-diagnostics
	@touch $@

format:
	clang-format -i $(FORMATTED)
	$(if $(GO_SOURCES),gofmt -w $(GO_SOURCES))
	$(if $(RUST_SOURCES),rustfmt $(RUST_SOURCES))
