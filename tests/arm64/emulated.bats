#!/usr/bin/env bats
# arm64's build, in QEMU's emulation of one process. That has no BPF, so it cannot sample.

load ../system/harness

on_arm64() {
	"$SOURCE_ROOT/.deps/qemu/usr/bin/qemu-aarch64" -cpu cortex-a72 -L "$SOURCE_ROOT/.deps/arm64" "$@"
}

@test "unit tests of text and of stored bytes pass there" {
	local program
	cd "$SOURCE_ROOT"
	for program in $ARM64_TESTS; do
		on_arm64 "$program"
	done
}

@test "a recording of either machine reads alike on the other" {
	compile frames frames.c
	record ./frames deep 3
	expect_exactly ';spin\b' "frames;$MAIN;deep;(?:descend;){3}burn;spin"
	on_arm64 "$PROFD_BUILD/arm64/profctl" export --format folded --no-inline -i out.profd | diff "$FOLDED" -
	on_arm64 "$PROFD_BUILD/arm64/profctl" export --format profd -i out.profd -o back.profd
	ctl export --format folded --no-inline -i back.profd | diff "$FOLDED" -
}
