# shellcheck shell=bash
# The emulator.

need 'vm arm64' mmdebstrap debian-archive-keyring install_qemu
need vm e2fsprogs

# Debian 13's. Before 8.1, a CPU may go on running code that another has patched, and Linux then hangs.
install_qemu() {
	local root=${private:?}/qemu
	[[ ! -e $root/unpacked ]] || return 0
	rm -rf "$root"
	mmdebstrap --quiet --variant=extract --include=qemu-system-x86,qemu-system-arm,qemu-user trixie "$root" &&
		find "$root/usr/bin" -name 'qemu-*' ! -name '*-aarch64' ! -name '*-x86_64' -delete &&
		touch "$root/unpacked"
}
