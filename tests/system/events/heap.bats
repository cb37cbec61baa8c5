#!/usr/bin/env bats
# The heap: what was allocated, and what is still held.

load ../harness
load events

LARGE=32000000

setup_file() {
	COMPILER=g++ compile "$BATS_FILE_TMPDIR/allocates" allocates.cc
}

setup() {
	harness_setup
	cp "$BATS_FILE_TMPDIR/allocates" .
}

expect_whole_family() {
	local way
	for way in malloc calloc realloc reallocarray memalign aligned_alloc posix_memalign valloc pvalloc \
		new new_array new_nothrow new_aligned; do
		fold -i out.profd -e heap-live
		expect_near "^allocates;$MAIN;family;by_$way(;with_posix_memalign)?\$" "$LARGE" 0
		fold -i out.profd -e heap-alloc
		expect_near ";by_$way\\b" $((2 * LARGE)) 1
	done
	# Its realloc failed.
	fold -i out.profd -e heap-live
	expect_near ';family;hold$' "$LARGE" 0
}

@test "a leak of 500 MB shows within 10%, and freed memory does not" {
	# At the default period, chance alone would miss 10% in one run of 700.
	record -e heap/period=256k/ ./allocates leak
	fold -i out.profd -e heap-live
	expect_near "^allocates;$MAIN;leak\$" 500000000 10
	expect_none ';churn'
	fold -i out.profd -e heap-alloc
	expect_near ';leak$' 500000000 10
	expect_near ';churn$' 1000000000 10
}

@test "by default, one allocation is sampled in each 512 KiB" {
	record -e heap ./allocates leak
	ctl top -i out.profd -e heap-alloc --focus '^churn$' --json >top.json
	expect_json top.json '.summary.samples * 524288 / 1e9 | . > 0.88 and . < 1.12'
}

@test "every way to allocate counts once, and its way to free is seen" {
	record -e heap ./allocates family
	expect_whole_family
}

@test "so too with an allocator that has its own new and delete" {
	# It has no pvalloc, so that one's block would be freed by the wrong allocator.
	echo '#include <stdlib.h>
		void *pvalloc(size_t size) { return valloc(size); }' >pvalloc.c
	gcc -shared -fPIC -O2 -o pvalloc.so pvalloc.c
	# shellcheck disable=SC2016
	record -e heap sh -c 'LD_PRELOAD=$LD_PRELOAD:libjemalloc.so.2:./pvalloc.so exec ./allocates family'
	expect_whole_family
}

@test "C++ that a C program loads later allocates, and throws when it cannot" {
	COMPILER=g++ compile late.so allocates.cc -shared -fPIC
	echo '#include <dlfcn.h>
		int main(void) { ((void (*)(void))dlsym(dlopen("./late.so", RTLD_NOW), "family"))(); }' >host.c
	compile host ./host.c
	record -e heap ./host
	fold -i out.profd -e heap-live
	expect_near ';by_new\w*$' $((4 * LARGE)) 0
}

@test "64 threads allocate, free each other's blocks, fork and exit, and only the leak is left" {
	let_profd_go_first
	record -e heap/period=64k/ -- ./allocates stress
	grep ' 0 lost' "$DAEMON_LOG"
	run -1 grep warning "$DAEMON_LOG"
	fold -i out.profd -e heap-live
	expect_near ';stress;hold$' "$LARGE" 0
	expect_none ';shuffle$'
	fold -i out.profd -e heap-alloc
	# 640,000 blocks of 2,007 bytes, and every fourth again at twice that.
	expect_near ';shuffle$' 1927000000 5
	expect_share "$TRUNCATED" 0 0
}

@test "heap-live follows a running process, over any range, and keeps what it held at exit" {
	start_daemon -e heap
	spawn env LD_PRELOAD="$PROFD_BUILD/libprofd-heap.so" ./allocates steps
	local pid=$! held freed
	wait_for is_stopped "$pid"
	fold -e heap-live
	expect_near ';hold$' "$LARGE" 0
	sleep 1.2
	held=$EPOCHREALTIME
	fold -e heap-live -S "@$held"
	expect_near ';hold$' "$LARGE" 0

	kill -CONT "$pid"
	wait_for status_is '.pending.allocations == 0 or .events[1].kept > 1'
	wait_for is_stopped "$pid"
	fold -e heap-live
	expect_none ';hold$'
	sleep 0.2
	freed=$EPOCHREALTIME
	kill -CONT "$pid"
	wait "$pid"

	fold -e heap-live
	expect_near ';hold$' $((2 * LARGE)) 0
	fold -e heap-live -U "@$held"
	expect_near ';hold$' "$LARGE" 0
	fold -e heap-live -U "@$freed"
	expect_none ';hold$'
	fold -e heap-live -S "@$EPOCHREALTIME"
	expect_none ''
	expect_all_accounted_for

	ctl export -o all.profd
	ctl timeline -i all.profd -e heap-live --json >timeline.json
	expect_json timeline.json ".summary | .weight_unit == \"held-bytes\" and (.weight / $LARGE | round) == 2"
	ctl flamegraph -i all.profd -e heap-live -o page.html 2>&1 | grep '^6[1-3]\.. MiB of heap-live'
}

@test "a real program's sites agree with heaptrack's" {
	command -v heaptrack >/dev/null || cannot_run "heaptrack is not installed"
	local command=(sqlite3 :memory: ".read '$PROGRAMS/allocates.sql'") period=16384
	let_profd_go_first
	in_cgroup "${AHEAD_OF_ALL[@]}" profctl record -e "heap/period=$period/" -o out.profd \
		"${AS_USUAL[@]}" "${command[@]}" >output 2>>"$DAEMON_LOG"
	python3 "$PROGRAMS/compare_heaps.py" "$period" "${command[@]}"
}
