#!/usr/bin/env bats
# Go, which has its own tables and switches stacks.

load harness

# Since Go 1.17, a go statement with arguments starts in a wrapper.
STARTED='goroutines;runtime\.goexit;(?:main\.\w+\.(?:func|gowrap)\d+;)?'
REPEAT="${STARTED}main\\.repeat"
CLOCK="$REPEAT;main\\.clock;time\\.Now;time\\.now\\b"
VDSO='[^;]*(?:vdso|clock_gettime)[^;]*'

# Kept between runs, for some of these builds compile the whole runtime.
export GOCACHE=$SOURCE_ROOT/.deps/go-cache

# scene SCENE [BUILD-FLAG...]
scene() {
	go build "${@:2}" -o goroutines "$PROGRAMS/goroutines.go"
	record ./goroutines "$1"
}

# The runtime may preempt a goroutine anywhere, or ask it to grow its stack.
expect_plain() {
	expect_exactly ';main\.spin$' "$REPEAT;main\\.plain;(?:main\\.descend;){3}main\\.spin"
	expect_share "$TRUNCATED" 0 1
}

@test "a goroutine" {
	scene plain
	expect_plain
}

@test "a goroutine of a stripped program" {
	scene plain -ldflags='-s -w'
	expect_plain
}

@test "a goroutine of a stripped, position-independent program" {
	scene plain -buildmode=pie -ldflags='-s -w'
	expect_plain
}

@test "a goroutine of a program that the C linker put together" {
	scene plain -ldflags='-s -w -linkmode=external'
	expect_plain
}

@test "a goroutine of a 32-bit program" {
	CGO_ENABLED=0 GOARCH=386 scene plain
	expect_plain
}

@test "from a 32-bit program's system stack and signal stack to its goroutine" {
	local handling=uprobe:./goroutines:runtime.sighandler growing=uprobe:./goroutines:runtime.newstack
	CGO_ENABLED=0 GOARCH=386 go build -o goroutines "$PROGRAMS/goroutines.go"
	record -e "$growing" ./goroutines grow
	fold -e "$growing" -i out.profd
	expect_some "^${STARTED}main\\.fresh;(?:main\\.descend;)+runtime\\.morestack;runtime\\.newstack\$" 20
	SIGNALLED=1 record -e "$handling" ./goroutines plain
	fold -e "$handling" -i out.profd
	expect_some "^$REPEAT;main\\.plain;(?:main\\.descend;){3}main\\.spin;runtime\\.sigreturn;" 20
}

@test "a program's first instructions" {
	go build -o goroutines "$PROGRAMS/goroutines.go"
	local entry
	for entry in _rt0_amd64_linux _rt0_amd64; do
		record -e "uprobe:./goroutines:$entry" ./goroutines plain
		fold -e "uprobe:./goroutines:$entry" -i out.profd
		FEWEST=1 expect_exactly '' "goroutines;$entry"
	done
}

@test "a goroutine 500 frames deep" {
	scene deep
	expect_exactly ';main\.spin$' "$REPEAT;main\\.deep;(?:main\\.descend;){500}main\\.spin"
}

@test "across the switch into the vDSO" {
	scene clock
	expect_none "!^$CLOCK" ';time\.now\b'
	expect_some "^$CLOCK;$VDSO" 20
	expect_share ';main\.clock\b' 85 100
}

@test "into the vDSO from a goroutine with a large and nearly empty stack" {
	HZ=500 scene roomy
	local whole="$REPEAT;main\\.roomy;main\\.clock;time\\.Now;time\\.now\\b"
	expect_none "!^$whole" ';time\.now\b'
	expect_some "^$whole;$VDSO" 20
}

@test "from a signal's stack, by way of the vDSO's, to the goroutine's" {
	local handling=uprobe:./goroutines:runtime.sighandler
	local returning=tracepoint:syscalls:sys_enter_rt_sigreturn event
	go build -o goroutines "$PROGRAMS/goroutines.go"
	SIGNALLED=1 record -e "$handling" -e "$returning" ./goroutines clock
	for event in "$handling" "$returning"; do
		fold -e "$event" -i out.profd
		expect_none "!^$CLOCK" ';time\.now\b'
		expect_some "^$CLOCK;$VDSO;runtime\\.sigreturn" 20
	done
}

@test "across systemstack" {
	# With a second thread, the collector may spend the whole scene spinning until that one runs.
	GOMAXPROCS=1 scene release
	expect_none "!^$REPEAT;main\\.release;" ';runtime/debug\.freeOSMemory\b'
	expect_some "^$REPEAT;main\\.release;.*;runtime\\.systemstack(?:\\.abi0)?;runtime\\." 5
	expect_share "$TRUNCATED" 0 2
}

@test "across morestack" {
	GODEBUG=adaptivestackstart=0 scene grow
	local fresh="${STARTED}main\\.fresh;(?:main\\.descend;)+"
	expect_share "^${fresh}runtime\\.morestack(?:\\.abi0)?;runtime\\.newstack;runtime\\.copystack\\b" \
		90 100 ';runtime\.copystack\b'
	expect_none '!^goroutines;(?:runtime\.goexit|\[truncated\]);' ';runtime\.copystack\b'
}

@test "while a goroutine's stack has one new bound and one old" {
	go build -o goroutines "$PROGRAMS/goroutines.go"
	local line address
	line=$(grep -n 'gp\.stack = new$' "$(go env GOROOT)/src/runtime/stack.go" | cut -d: -f1)
	address=$(go tool objdump -s '^runtime\.copystack$' goroutines |
		awk -v at="stack.go:$line" '$1 == at { last = $2 } END { print last }')
	local text
	text=0x$(objdump -h goroutines | awk '$2 == ".text" { print $4 }')
	objcopy --add-symbol "second_store=.text:$((address - text)),function,global" goroutines
	record -e uprobe:./goroutines:second_store ./goroutines grow
	fold -e uprobe:./goroutines:second_store -i out.profd
	expect_none '!^goroutines;runtime\.goexit;'
	expect_some "^${STARTED}main\\.fresh;.*;runtime\\.newstack;runtime\\.copystack\$" 20
}

@test "a goroutine's stack, whose top is unknown, does not cost a full copy" {
	go build -o goroutines "$PROGRAMS/goroutines.go"
	start_daemon
	in_cgroup ./goroutines plain
	status_is '.samples.kept > 300 and .cost.stack_bytes > 0'
	status_is '.cost.stack_bytes / .samples.kept < 32768'
}

# [C_FLAGS=...] [LINK=...] build_with_c
build_with_c() {
	(cd "$PROGRAMS/cgo" && CGO_CFLAGS="-O2 -fno-optimize-sibling-calls -fno-ipa-cp ${C_FLAGS:-}" \
		go build -buildvcs=false -ldflags="${LINK:-}" -o "$BATS_TEST_TMPDIR/cgo")
}

# [C_FLAGS=...] [LINK=...] with_c ARGUMENT...
with_c() {
	build_with_c
	record ./cgo "$@"
}

GO_MAIN='runtime\.goexit;runtime\.main;main\.main'
INTO_C='runtime\.cgocall;runtime\.asmcgocall;_cgo_\w+'
INTO_GO='goDown;crosscall2;runtime\.cgocallback;(?:runtime\.cgocallbackg1?;)+_cgoexp_\w+'
ROUND_TRIP="main\\.goDown;main\\._Cfunc_c_down;$INTO_C;c_down;$INTO_GO"

# expect_go_and_c CALLERS
expect_go_and_c() {
	expect_exactly ';main\.spin$' "cgo;$1;main\\.goDown;main\\.spin"
	expect_exactly ';burn;spin\b' \
		"cgo;$1;main\\.goDown;main\\._Cfunc_c_work;$INTO_C;c_work;burn;spin"
}

@test "Go calls C, which calls Go, three times over" {
	with_c 3
	expect_go_and_c "$GO_MAIN(?:;$ROUND_TRIP){3}"
}

@test "a thread of C's, with frame pointers, calls Go" {
	C_FLAGS=-fno-omit-frame-pointer with_c 1 thread
	expect_go_and_c "$THREAD;c_thread;$INTO_GO;$ROUND_TRIP"
}

@test "Go and C, linked statically" {
	LINK=-extldflags=-static with_c 1
	expect_go_and_c "$GO_MAIN;$ROUND_TRIP"
}

@test "Go and C with thread-local variables" {
	C_FLAGS=-DLOCAL_BYTES=8000 with_c 1
	expect_go_and_c "$GO_MAIN;$ROUND_TRIP"
}

@test "a g beyond the reach of the search is found by what the daemon has read in the binary" {
	C_FLAGS=-DLOCAL_BYTES=1500000 build_with_c
	start_daemon
	spawn ./cgo 0 forever
	reaches_goroutine() {
		fold && expect_some "^cgo;$GO_MAIN;main\\._Cfunc_c_work;$INTO_C;c_work;burn;spin" 50
	}
	wait_for reaches_goroutine
}
