# shellcheck shell=bash
# Emulation, and arm64.

need 'check fuzz vm' mmdebstrap debian-archive-keyring
need 'check vm' install_qemu
need 'check fuzz' lld:ld.lld install_arm64_root
need vm e2fsprogs cpio kmod xz-utils

# Debian 13's. Before 8.1, a CPU may go on running code that another has patched, and Linux then hangs.
install_qemu() {
	local root=${private:?}/qemu
	[[ ! -e $root/unpacked ]] || return 0
	rm -rf "$root" && mkdir -p "$root"
	mmdebstrap --quiet --variant=extract --include=qemu-system-x86,qemu-system-arm,qemu-user trixie "$root" &&
		find "$root/usr/bin" -name 'qemu-*' ! -name '*-aarch64' ! -name '*-x86_64' -delete &&
		touch "$root/unpacked"
}

# Libraries for clang to build against. gcc's cross compiler cannot be installed beside gcc-multilib.
install_arm64_root() {
	local root=${private:?}/arm64 libraries
	[[ ! -e $root/unpacked ]] || return 0
	rm -rf "$root" && mkdir -p "$root"
	libraries=$(grep -oP '^ \K\S+-dev\b' debian/control | xargs)
	mmdebstrap --quiet --variant=extract --skip=check/qemu --architectures=arm64 \
		--include="$libraries libstdc++-12-dev libcmocka-dev musl-dev libssl-dev libgmp-dev
		libgcrypt20-dev nettle-dev libturbojpeg0-dev" bookworm "$root" &&
		find "$root" -type l -lname '/*' -printf '%l\0%p\0' |
		while IFS= read -rd '' target && IFS= read -rd '' link; do
			ln -sfnr "$root$target" "$link"
		done &&
		touch "$root/unpacked"
}
