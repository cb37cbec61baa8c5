# The RPM package, and its tests.

RPM_WORK := $(abspath $(BUILD))/rpm
RPM_SOURCES = $(filter-out debian,$(DEB_SOURCES)) packaging

.PHONY: rpm check-rpm

# Where dpkg keeps the packages, rpm knows of none that the build needs.
rpm:
	@rm -rf $(RPM_WORK) $(BUILD)/profd-*.rpm && mkdir -p $(RPM_WORK)/SOURCES
	@tar -czf $(RPM_WORK)/SOURCES/profd-$(VERSION).tar.gz --transform 's,^,profd-$(VERSION)/,S' $(RPM_SOURCES)
	env -u MAKEFLAGS -u MAKELEVEL -u SANITIZE -u BUILD rpmbuild -ba --define '_topdir $(RPM_WORK)' \
		$(if $(OWN_ARCH),--nodeps --dbpath $(RPM_WORK)/database) packaging/profd.spec \
		>$(RPM_WORK)/log 2>&1 || { cat $(RPM_WORK)/log; exit 1; }
	cp $(RPM_WORK)/RPMS/*/*.rpm $(RPM_WORK)/SRPMS/*.rpm $(BUILD)/

check-rpm: rpm
	@PROFD_RPM=$$(echo $(RPM_WORK)/RPMS/*/profd-$(VERSION)-*.rpm) \
		scripts/run-tests $(BUILD)/rpm.tap $(wildcard tests/rpm/*.bats)
