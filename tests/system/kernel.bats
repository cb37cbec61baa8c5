#!/usr/bin/env bats
# Kernels that lack something, or that may freeze.

load harness

# start_once [WRAPPER...]: for a profd that is expected to give up.
start_once() {
	timeout 60 "$@" profd --config /dev/null --socket "$SOCKET" --state-dir "$STATE" --cgroup "$CGROUP"
}

# Has each later profd find that the verifier refuses the programs in $REFUSED.
use_fussy_kernel() {
	compile fussy.so fussy_kernel.c -shared -fPIC
	mkdir bin
	printf '#!/bin/sh\nLD_PRELOAD="%s" exec "%s" "$@"\n' "$PWD/fussy.so" "$PROFD_BUILD/profd" >bin/profd
	chmod +x bin/profd
	PATH=$PWD/bin:$PATH
}

@test "an old kernel is told what it lacks, and with every feature, that it may freeze" {
	need_sampling
	run -1 start_once setarch --uname-2.6
	[[ $output == *"this is Linux 2.6."*"freezes the host"*--allow-unsafe-kernel ]]

	LC_ALL=C sed 's/btf_bpf_loop/btf_bpf_gone/' /sys/kernel/btf/vmlinux >types
	local lacking=(unshare --mount sh -c 'mount --bind types /sys/kernel/btf/vmlinux && exec "$@"' -)
	run -1 start_once "${lacking[@]}" setarch --uname-2.6
	[[ $output == *"whose BPF lacks bpf_loop. Use "* && $output != *--allow-unsafe-kernel* ]]
	run "${lacking[@]}" profctl --socket "$SOCKET" doctor
	[[ $output == *"whose BPF lacks bpf_loop."* ]]
}

# bats test_tags=unsanitized
@test "a default that the verifier refuses is all that goes, and status says so" {
	use_fussy_kernel
	compile nest nest.c
	REFUSED=profd_grow start_daemon
	status_is '.looks != null and (.memory_growth.on | not) and
		([.warnings[] | select(test("kernel refused"))] | length == 1 and (.[0] | test("memory-growth")))'
	in_cgroup ./nest
	fold
	expect_exactly ';spin\b' "nest;$MAIN;first;second;burn;spin"
	kill -HUP "$DAEMON"
	wait_for grep -q 'reloaded the settings' "$DAEMON_LOG"
	run -1 grep 'at the next restart' "$DAEMON_LOG"
}

# bats test_tags=unsanitized
@test "an event that was asked for is not dropped in silence" {
	need_sampling
	use_fussy_kernel
	REFUSED=profd_grow run -1 timeout 60 profd --config /dev/null --socket "$SOCKET" --state-dir "$STATE" \
		--cgroup "$CGROUP" --no-looks -e memory-growth
	[[ $output == *"prog 'profd_grow'"*"cannot load the BPF program"* ]]
}
