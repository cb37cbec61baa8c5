# Installing and removing. `profctl record` expects profd in ../sbin, so only PREFIX moves them.

PREFIX ?= /usr/local
UNIT_DIRECTORY ?= $(PREFIX)/lib/systemd/system

ROOT = $(DESTDIR)$(PREFIX)
UNITS = $(DESTDIR)$(UNIT_DIRECTORY)
SERVICES := profd profd-push
SCHEMAS := $(notdir $(wildcard lib/fleet/clickhouse/schema/*))
COMPLETIONS = $(ROOT)/share/bash-completion/completions
MAN_PAGES := $(notdir $(wildcard man/*.[1-8]))
man_path = "$(ROOT)/share/man/man$(subst .,,$(suffix $(1)))/$(1)"
config_path = "$(DESTDIR)/etc/$(1).conf"

# Each service has a program, a unit, an account and a configuration of its own name.
define install_service
	install -D -m 755 $(BUILD)/$(1) "$(ROOT)/sbin/$(1)"
	install -D -m 644 -t "$(UNITS)" systemd/$(1).service
	sed -i 's|^ExecStart=/usr/|ExecStart=$(PREFIX)/|' "$(UNITS)/$(1).service"
	install -D -m 644 systemd/$(1).sysusers "$(ROOT)/lib/sysusers.d/$(1).conf"
	test -e $(call config_path,$(1)) || test -L $(call config_path,$(1)) || \
		install -D -m 644 systemd/$(1).conf $(call config_path,$(1))

endef

# The history, the cursors and an edited configuration are the user's, and stay.
define uninstall_service
	rm -f "$(ROOT)/sbin/$(1)" "$(UNITS)/$(1).service" "$(ROOT)/lib/sysusers.d/$(1).conf"
	if cmp -s systemd/$(1).conf $(call config_path,$(1)); then rm $(call config_path,$(1)); fi

endef

.PHONY: install uninstall

install: all
	$(foreach service,$(SERVICES),$(call install_service,$(service)))
	install -D -m 755 $(BUILD)/profctl "$(ROOT)/bin/profctl"
	$(foreach page,$(MAN_PAGES),install -D -m 644 man/$(page) $(call man_path,$(page)) &&) true
	install -D -m 644 -t "$(COMPLETIONS)" completion/profctl completion/profd
	install -D -m 644 -t "$(UNITS)" systemd/profd.socket
	install -D -m 644 -t "$(ROOT)/share/profd" $(addprefix lib/fleet/clickhouse/schema/,$(SCHEMAS))
ifeq ($(DESTDIR),)
	@echo "To start profd: systemd-sysusers && systemctl daemon-reload && systemctl enable --now profd"
endif

uninstall:
	$(foreach service,$(SERVICES),$(call uninstall_service,$(service)))
	rm -f "$(ROOT)/bin/profctl" "$(UNITS)/profd.socket"
	rm -f "$(COMPLETIONS)/profctl" "$(COMPLETIONS)/profd"
	rm -f $(foreach page,$(MAN_PAGES),$(call man_path,$(page)))
	rm -f $(foreach schema,$(SCHEMAS),"$(ROOT)/share/profd/$(schema)")

# What applications use.
.PHONY: install-events uninstall-events
install: install-events
uninstall: uninstall-events

install-events: $$(HEAP_LIBRARY)
	install -D -m 644 $(HEAP_LIBRARY) "$(ROOT)/lib/profd/libprofd-heap.so"
	install -D -m 644 include/profd.h "$(ROOT)/include/profd.h"
	install -D -m 644 include/profd.pc.in "$(ROOT)/share/pkgconfig/profd.pc"
	sed -i 's|@PREFIX@|$(PREFIX)|; s|@VERSION@|$(VERSION)|' "$(ROOT)/share/pkgconfig/profd.pc"

uninstall-events:
	rm -f "$(ROOT)/lib/profd/libprofd-heap.so" "$(ROOT)/include/profd.h" "$(ROOT)/share/pkgconfig/profd.pc"
	test ! -d "$(ROOT)/lib/profd" || rmdir --ignore-fail-on-non-empty "$(ROOT)/lib/profd"
