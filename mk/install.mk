# Installing and removing. `profctl record` expects profd in ../sbin, so only PREFIX moves them.

PREFIX ?= /usr/local
UNIT_DIRECTORY ?= $(PREFIX)/lib/systemd/system

ROOT = $(DESTDIR)$(PREFIX)
UNITS = $(DESTDIR)$(UNIT_DIRECTORY)
CONFIG = $(DESTDIR)/etc/profd.conf
COMPLETIONS = $(ROOT)/share/bash-completion/completions
MAN_PAGES := $(notdir $(wildcard man/*.[1-8]))
man_path = "$(ROOT)/share/man/man$(subst .,,$(suffix $(1)))/$(1)"

.PHONY: install uninstall

install: all
	install -D -m 755 $(BUILD)/profd "$(ROOT)/sbin/profd"
	install -D -m 755 $(BUILD)/profctl "$(ROOT)/bin/profctl"
	$(foreach page,$(MAN_PAGES),install -D -m 644 man/$(page) $(call man_path,$(page)) &&) true
	install -D -m 644 -t "$(COMPLETIONS)" completion/profctl completion/profd
	install -D -m 644 -t "$(UNITS)" systemd/profd.service systemd/profd.socket
	sed -i 's|^ExecStart=/usr/|ExecStart=$(PREFIX)/|' "$(UNITS)/profd.service"
	install -D -m 644 systemd/profd.sysusers "$(ROOT)/lib/sysusers.d/profd.conf"
	test -e "$(CONFIG)" || test -L "$(CONFIG)" || install -D -m 644 systemd/profd.conf "$(CONFIG)"
ifeq ($(DESTDIR),)
	@echo "To start profd: systemd-sysusers && systemctl daemon-reload && systemctl enable --now profd"
endif

# The history and an edited configuration are the user's, and stay.
uninstall:
	rm -f "$(ROOT)/sbin/profd" "$(ROOT)/bin/profctl" "$(ROOT)/lib/sysusers.d/profd.conf"
	rm -f "$(COMPLETIONS)/profctl" "$(COMPLETIONS)/profd"
	rm -f "$(UNITS)/profd.service" "$(UNITS)/profd.socket"
	rm -f $(foreach page,$(MAN_PAGES),$(call man_path,$(page)))
	if cmp -s systemd/profd.conf "$(CONFIG)"; then rm "$(CONFIG)"; fi
