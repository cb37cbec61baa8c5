#!/usr/bin/env bats
# Go on another architecture. The programs are stripped.

load guest
load kinds

STARTED='runtime\.goexit;(?:main\.\w+\.(?:func|gowrap)\d+;)?'
REPEAT="goroutines;${STARTED}main\\.repeat"
INTO_C='runtime\.cgocall;runtime\.asmcgocall;_cgo_\w+'
INTO_GO='goDown;crosscall2;runtime\.cgocallback;(?:runtime\.cgocallbackg1?;)+_cgoexp_\w+'
ROUND_TRIP="main\\.goDown;main\\._Cfunc_c_down;$INTO_C;c_down;$INTO_GO"

@test "Go: a goroutine, and a signal that interrupts its leaf" {
	local plain="$REPEAT;main\\.plain;(?:main\\.descend;){3}main\\.spin"
	play env SIGNALLED=1 ./goroutines plain
	shows ';main\.spin$' "$plain"
	eventually has_samples "^$plain;__kernel_rt_sigreturn;runtime\\.sigtramp" -u "$UNIT"
	expect_share "$TRUNCATED" 0 2
}

@test "Go: across the switches into the vDSO, systemstack and morestack" {
	local clock="$REPEAT;main\\.clock;time\\.Now;time\\.now;runtime\\.(?:wall|nano)time\\w*"
	play ./goroutines clock
	# Go 1.19 does not find the vDSO of Linux 6.12, and calls the kernel there.
	eventually has_samples "^$clock;(?:__kernel_clock_gettime|el0t_64_sync_)" -u "$UNIT"
	expect_none "!^$REPEAT;" ';main\.clock\b|;runtime\.walltime;'
	play env GOMAXPROCS=1 ./goroutines release
	eventually has_samples "^$REPEAT;main\\.release;.*;runtime\\.systemstack;runtime\\." -u "$UNIT"
	play env GODEBUG=adaptivestackstart=0 ./goroutines grow
	eventually has_samples ';runtime\.copystack\b' -u "$UNIT"
	expect_share "^goroutines;${STARTED}main\\.fresh;(?:main\\.descend;)+runtime\\.morestack;runtime\\.newstack;" \
		80 100 ';runtime\.copystack\b'
}

@test "Go: it calls C, which calls Go, on its own thread and on C's" {
	local callers
	play sh -c './cgo 2; ./cgo 1 thread'
	callers=("cgo;runtime\\.goexit;runtime\\.main;main\\.main(?:;$ROUND_TRIP){2};main\\.goDown"
		"cgo;$(libc thread_start);$(libc start_thread);c_thread;$INTO_GO;$ROUND_TRIP;main\\.goDown")
	shows ';main\.spin$' "${callers[@]/%/;main\\.spin}"
	shows ';burn;spin\b' "${callers[@]/%/;main\\._Cfunc_c_work;$INTO_C;c_work;burn;spin}"
}

# has_waited KIND PATTERN
has_waited() {
	fold -e off-cpu -u "$UNIT" --label "wait=$1" && expect_some "$2"
}

@test "Go: parked and preempted goroutines" {
	play ./parked kinds 1000
	eventually has_waited lock "^parked;${STARTED}main\\.locker;[^;]*sync\\.\\(\\*Mutex\\)\\.lockSlow;.*;runtime\\.gopark\$"
	play ./parked busy 1000
	eventually has_waited cpu "^parked;${STARTED}main\\.spinner;main\\.leaf;runtime\\.asyncPreempt;"
	expect_none ';main\.leaf;' '!;main\.spinner;main\.leaf;'
}
