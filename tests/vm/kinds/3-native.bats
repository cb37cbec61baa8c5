#!/usr/bin/env bats
# Frames of every shape that a compiler, libc or the kernel makes, on another architecture.

load guest
load kinds

SIGNAL=__kernel_rt_sigreturn
NEW_THREAD="$(libc thread_start);$(libc start_thread)"

@test "native: leaves, and deep, wide and realigned frames" {
	play sh -c './frames deep 500; ./frames wide 200000; ./frames realigned 100; ./frames ends_in_call'
	shows ';spin\b' "frames;$MAIN;"{'deep;(?:descend;){500}','wide;','realigned;','ends_in_call;never_return;'}'burn;spin'
	expect_share "$TRUNCATED" 0 1
}

@test "native: signed return addresses" {
	grep -qw paca /proc/cpuinfo
	play ./signed deep 5
	shows ';spin\b' "signed;$MAIN;deep;(?:descend;){5}burn;spin"
}

@test "native: threads" {
	play sh -c './frames threads 100000; ./frames thread_on_own_stack 100000'
	shows ';spin\b' "frames;$NEW_THREAD;thread_body;wide;burn;spin"
}

@test "native: musl, which has no tables" {
	play sh -c './on_musl deep 3; ./on_musl threads 1000'
	shows ';spin\b' 'on_musl;'{'libc_start_main_stage2;main;deep;(?:descend;){3}','__clone;start;thread_body;wide;'}'burn;spin'
}

@test "native: the kernel's frames, and the vDSO" {
	play ./frames reads
	shows ';vfs_read_\[k\];.*(?:random|chacha)' "frames;$MAIN;reads;read"
	play ./frames asks_the_time
	shows ';__kernel_clock_gettime\b' \
		"frames;$MAIN;asks_the_time;(?:thread_cpu_us;)?clock_gettime;__kernel_clock_gettime(?:;[^;]*vdso[^;]*)*"
}

@test "native: a PLT stub" {
	play ./stubs
	shows ';empty@plt' "stubs;$MAIN;caller;empty@plt"
	expect_share "$TRUNCATED" 0 1
}

@test "native: signal handlers" {
	local waiting="interrupted;await_alarm;$SIGNAL;last_handler;burn;spin"
	# shellcheck disable=SC2016
	play sh -c 'for scene in interrupted interrupted_twice on_alternate_stack trapped; do ./switches $$scene; done'
	shows ';spin\b' "switches;$MAIN;"{,"interrupted_twice;await_alarm;$SIGNAL;first_handler;",'on_alternate_stack;'}"$waiting" \
		"switches;$MAIN;trapped;trap_at_entry;$SIGNAL;last_handler;burn;spin"
}

@test "native: coroutines" {
	play sh -c './switches by_own_switch; ./switches by_makecontext'
	shows ';spin\b' 'switches;'{run_on_stack,"$(libc __startcontext)"}';coroutine;burn;spin'
}

@test "native: exceptions" {
	play ./escapes by_throw
	eventually has_samples "^escapes;$MAIN;run;landing;between;by_throw;__cxa_throw;" -u "$UNIT"
	expect_none "!^escapes;(?:$MAIN;run;landing;|\\[truncated\\])" ';_Unwind_'
	expect_share "$TRUNCATED" 0 5
}

@test "native: a thread's labels" {
	play ./labelled routes
	eventually has_samples ';checkout;work' -u "$UNIT" --label route=/checkout
	expect_none ';(?:newborn|search|unlabelled);'
	eventually has_samples ';search;work' -u "$UNIT" --label route=/search
	expect_none ';(?:newborn|checkout|unlabelled);'
}

@test "native: probes and their arguments, and the heap" {
	local bytes=usdt:/mnt/hits:profd:bytes
	profctl record -e "$bytes" -e heap -o out.profd -- sh -c '/mnt/hits 40 0; /mnt/allocates family'
	fold -i out.profd -e "$bytes"
	[ "$(weight "^hits;$MAIN;often;probed\$") $(weight "^hits;$MAIN;seldom;probed\$") $(weight)" = "280 70 350" ]
	fold -i out.profd -e heap-live
	(($(weight "^allocates;$MAIN;family;by_\\w+(?:;with_posix_memalign)?\$") == 13 * 32000000))
}
