# The source archive, the Debian package, and their tests.

TARBALL := $(BUILD)/profd-$(VERSION).tar.gz
OWN_ARCH := $(shell dpkg --print-architecture 2>/dev/null)
DEB_ARCH ?= $(OWN_ARCH)
DEB_SUFFIX := _$(VERSION)_$(DEB_ARCH).deb
DEB := $(BUILD)/profd$(DEB_SUFFIX)
DEB_WORK := $(BUILD)/deb
DEB_SOURCES := Makefile LICENSE README.md CHANGELOG.md bpf completion daemon debian docs include lib man mk systemd

.PHONY: dist deb check-package

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=profd-$(VERSION)/ -o $(TARBALL) HEAD

# debhelper writes into the sources and beside them, so it gets a copy. The objects outlive the copy.
deb: $(DEB)
$(DEB): $(shell find $(DEB_SOURCES))
	@rm -rf $(DEB_WORK)/source && mkdir -p $(DEB_WORK)/source
	@cp -a $(DEB_SOURCES) $(DEB_WORK)/source/
	@ln -s "$(CURDIR)/.deps" $(DEB_WORK)/source/
	cd $(DEB_WORK)/source && env -u MAKEFLAGS -u MAKELEVEL -u SANITIZE BUILD=../objects \
		dpkg-buildpackage --build=binary --host-arch=$(DEB_ARCH) --no-sign --no-pre-clean \
		>../log 2>&1 || { tail -n 40 ../log; exit 1; }
	cp $(DEB_WORK)/*$(DEB_SUFFIX) $(BUILD)/

check-package: $(DEB)
	@PROFD_DEB=$(abspath $(DEB)) scripts/run-tests $(BUILD)/package.tap $(wildcard tests/package/*.bats)
