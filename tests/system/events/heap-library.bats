#!/usr/bin/env bats
# Processes that have another file of the heap library than the installed one, or none.

load ../harness
load events

BLOCK=32000000

setup_file() {
	cat >"$BATS_FILE_TMPDIR/hoard.c" <<-EOF
		#include <signal.h>
		#include <stdlib.h>
		#include <sys/stat.h>
		void *volatile kept;
		void hoard(void) { kept = malloc($BLOCK); }
		int main(int argc, char **argv) {
			if (argc > 1) raise(SIGSTOP);
			hoard();
			if (argc > 1) mkdir("done", 0700), raise(SIGSTOP);
		}
	EOF
	compile "$BATS_FILE_TMPDIR/hoard" "$BATS_FILE_TMPDIR/hoard.c"
}

setup() {
	harness_setup
	need_sampling
	cp "$BATS_FILE_TMPDIR/hoard" "$PROFD_BUILD/libprofd-heap.so" .
	COPY=$PWD/libprofd-heap.so
}

# start_hoard LIBRARY: it has loaded that, and waits to be continued. Then it allocates, makes the
# directory "done", and stays. $HOARD is its pid.
start_hoard() {
	spawn env LD_PRELOAD="$1" ./hoard stop
	HOARD=$!
	wait_for is_stopped "$HOARD"
}

# record_hoard TARGET...: the command lets it go on, once the recording has begun.
record_hoard() {
	profctl record -e heap -o out.profd --cgroup "$CGROUP" "$@" -- \
		sh -c "echo begun >&2; kill -CONT $HOARD; until rmdir done 2>&-; do sleep 0.05; done" 2>said
}

expect_block() {
	fold -e heap-alloc "$@"
	expect_near ';main;hoard$' "$BLOCK" 0
}

@test "record probes the copy that a running process has, even a deleted one" {
	start_hoard "$COPY"
	record_hoard
	expect_block -i out.profd
	start_hoard "$COPY"
	rm "$COPY"
	record_hoard -p "$HOARD"
	expect_block -i out.profd
	run -1 grep -E 'warning|not sampled' said
}

@test "the installed library is probed once, though a process has it already" {
	start_hoard "$PROFD_BUILD/libprofd-heap.so"
	record_hoard -p "$HOARD"
	expect_block -i out.profd
}

@test "record -p says at the start that the process lacks the library" {
	start_hoard ''
	record_hoard -p "$HOARD"
	sed '/^begun/q' said | grep "process $HOARD has not loaded libprofd-heap.so.*LD_PRELOAD=/"
	run -1 grep little said
}

@test "a copy in the caller's LD_PRELOAD gives way, and one that a command chooses is named" {
	in_cgroup env LD_PRELOAD="$COPY" ASAN_OPTIONS=verify_asan_link_order=0 \
		profctl record -e heap -o out.profd -- ./hoard 2>said
	expect_block -i out.profd
	run -1 grep 'not sampled' said
	in_cgroup profctl record -e heap -o out.profd -- env LD_PRELOAD="$COPY" ./hoard 2>said
	grep "is not sampled.*It loaded $COPY" said
	run -1 grep little said
}

@test "a static program, and one that allocates little, each get their own cause" {
	compile static "$BATS_FILE_TMPDIR/hoard.c" -static
	in_cgroup profctl record -e heap -o out.profd -- ./static 2>&1 | grep 'No process had the heap library'
	echo 'int main(void) {}' >idle.c
	compile idle ./idle.c
	in_cgroup profctl record -e heap -o out.profd -- ./idle 2>&1 | grep 'little went through it'
}

@test "the daemon follows a process across an upgrade, and warns of a copy that it cannot probe" {
	mkdir installed
	cp "$PROFD_BUILD/profd" "$COPY" installed
	start_hoard "$PWD/installed/libprofd-heap.so"
	install "$COPY" installed
	PATH=$PWD/installed:$PATH start_daemon -e heap
	kill -CONT "$HOARD"
	wait_for test -e "done"
	expect_block
	status_is '.warnings | any(contains("heap of process")) | not'
	in_cgroup env LD_PRELOAD="$COPY" ./hoard
	status_is ".warnings | any(contains(\"heap of process\")) and all(contains(\"$COPY\") | not)"
	grep -F "It loaded $COPY" "$DAEMON_LOG"
}

@test "the daemon does not probe a user's copy, and says so" {
	chown 4001 "$COPY"
	start_hoard "$COPY"
	start_daemon -e heap
	status_is ".warnings | any(contains(\"heap of process $HOARD is not sampled\"))"
}
