# The package under systemd, in QEMU. tests/vm/system.bash lists the systems and their kernels.

.PHONY: check-vm guest-deb guest-image

DISTRIBUTION ?= bookworm
ARCH := $(if $(filter command line,$(origin ARCH)),$(ARCH),amd64)
SYSTEM := $(DISTRIBUTION)-$(ARCH)
GUEST := .deps/guests/$(SYSTEM)

guest-image:
	@$(if $(filter-out $(OWN_ARCH),$(ARCH)),tests/vm/as-$(ARCH)) tests/vm/make-image $(GUEST) $(SYSTEM)

ifeq ($(SYSTEM),$(shell . /etc/os-release && echo "$$VERSION_CODENAME")-$(OWN_ARCH))
GUEST_BUILD := $(BUILD)
GUEST_CC := gcc
guest-deb: $(DEB)
else
GUEST_BUILD := $(BUILD)/$(SYSTEM)
GUEST_CC := $(if $(filter arm64,$(ARCH)),aarch64,x86_64)-linux-gnu-gcc
BUILDER := tests/vm/in-builder $(GUEST)/builder

guest-deb:
	@tests/vm/make-builder $(GUEST)/builder $(SYSTEM)
	@$(BUILDER) env -u MAKEFLAGS ELFUTILS=system WERROR=1 make -s BUILD=$(GUEST_BUILD) DEB_ARCH=$(ARCH) deb
endif

check-vm: guest-deb guest-image
	@BUILDER='$(BUILDER)' CC=$(GUEST_CC) tests/vm/run $(SYSTEM) $(GUEST) \
		$(GUEST_BUILD)/profd_$(VERSION)_$(ARCH).deb $(GUEST_BUILD)/vm $(KERNELS)
