#!/usr/bin/env bats
# The names that the daemon gives, from each kind of table.

load ../harness
load names

@test "symtab names a program, and the names outlive it" {
	compile nest nest.c
	record -- ./nest
	rm nest
	fold_inlined
	expect_ending "$NEST"
}

@test "dynsym names exported functions, and the rest do not borrow their names" {
	compile nest nest.c -rdynamic -s
	record -- ./nest
	expect_ending 'main(;nest\+0x[0-9a-f]+){4}'
}

@test "a debug link names a stripped program, unless it leads to another build" {
	compile nest nest.c -g
	split_debug nest
	objcopy --add-gnu-debuglink=nest.debug nest
	record -- ./nest
	expect_ending "$NEST"

	compile nest.debug nest.c -g -Dfirst=wrong
	record -- ./nest
	fold_inlined
	expect_ending 'nest\+0x[0-9a-f]+'
	expect_none 'wrong|second'
}

@test "the build-id directory that the process sees names it" {
	compile nest nest.c -g
	split_debug nest
	install_debug debug nest.debug
	record -- "${PRIVATELY[@]}" ./nest 300
	expect_ending "$NEST"
}

@test "MiniDebugInfo names a stripped program" {
	compile nest nest.c
	split_debug nest
	xz -0 nest.debug
	objcopy --add-section .gnu_debugdata=nest.debug.xz nest
	record -- ./nest
	expect_ending "$NEST"
}

@test "pclntab names a stripped Go program" {
	go build -ldflags='-s -w' -o inlined "$PROGRAMS/inlined.go"
	record -- ./inlined
	expect_ending 'runtime\.main;main\.main;main\.spin'
}

@test "libc's functions have their public names, with no version" {
	compile nest nest.c
	record -- ./nest
	expect_ending "__libc_start_main;[^;]+;$NEST"
	expect_none '@@|@GLIBC|__libc_start_main_impl'
}

@test "PLT stubs and the vDSO have names" {
	compile stubs stubs.c -fno-builtin
	record -- ./stubs
	expect_some ';main;abs@plt$'
	expect_some ';main;__vdso_time$'
}

@test "so does a 32-bit process's vDSO" {
	compile stubs stubs.c -fno-builtin -m32
	record -- ./stubs
	expect_some ';main;.*;__vdso_'
}

@test "the kernel's functions have names" {
	record -- dd if=/dev/zero of=/dev/null bs=1M count=5000 status=none
	expect_share ';read;.*;vfs_read_\[k\]' 50 100
}

@test "a BPF program that is loaded later has its name" {
	need_sampling
	grep -qsx 1 /proc/sys/net/core/bpf_jit_kallsyms || skip "the kernel publishes no BPF names"
	compile late_bpf late_bpf.c
	record -- ./late_bpf
	expect_share ';bpf_prog_[0-9a-f]{16}_latecomer_\[k\]' 50 100
}

@test "hidden kernel addresses cost only the kernel's names" {
	local without=(setpriv --bounding-set -syslog)
	need_sampling
	"${without[@]}" grep -q -m1 '^0* T _stext' /proc/kallsyms ||
		skip "this kernel shows its addresses to everyone"
	in_cgroup "${without[@]}" profctl record -F "$HZ" -o out.profd -- \
		dd if=/dev/zero of=/dev/null bs=1M count=5000 status=none
	fold -i out.profd
	expect_share ';read(;\[kernel\]_\[k\])+$' 50 100
}
