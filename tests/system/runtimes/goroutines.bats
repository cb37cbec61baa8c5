#!/usr/bin/env bats
# The waits of goroutines that have no thread.

load ../harness

export GOCACHE=$SOURCE_ROOT/.deps/go-cache
STARTED='parked;runtime\.goexit[.\w]*;(?:main\.\w+\W+(?:func|gowrap|dwrap)\W*\d+;)?'
PARKED='runtime\.gopark$'

# build [FLAG...]
build() {
	CGO_ENABLED=0 go build "$@" -o parked "$SOURCE_ROOT/tests/system/runtimes/programs/parked.go"
}

fold_waits() {
	fold -i out.profd -e off-cpu --label "wait=$1"
}

# expect_parked PATTERN GOROUTINES SECONDS: up to 1.5 s pass after the last look, and the program
# may be slow to start or to end.
expect_parked() {
	local each_ms=$(($(weight "$1") / $2 / 1000))
	((each_ms >= ($3 - 3) * 1000 && each_ms <= ($3 + 2) * 1000)) ||
		fail_with_stacks "each of $2 in $1 waited $each_ms ms, wanted about $3 s. The top:"
}

expect_kinds() {
	HZ=99 record -e off-cpu ./parked kinds 6
	fold_waits lock
	expect_parked "^${STARTED}main\\.locker;[^;]*sync\\.\\(\\*Mutex\\)\\.lockSlow;.*;$PARKED" 10 6
	expect_none "$PARKED" '!;main\.locker;'
	fold_waits sleep
	expect_parked "^${STARTED}main\\.sleeper;time\\.Sleep;(?:runtime\\.\\w+;)*$PARKED" 1 6
	expect_parked "^parked;\\[truncated\\];(?:main\\.descend;)+main\\.sleeper;" 1 6
	fold_waits channel
	expect_parked "^${STARTED}main\\.sender;" 1 6
	fold_waits socket
	expect_parked "^${STARTED}main\\.client;net\\.\\(\\*conn\\)\\.Read;" 1 6
	fold_waits idle
	expect_parked "^${STARTED}main\\.worker;" 4 6
	expect_parked "\\.Accept;.*;$PARKED" 1 6
	expect_parked ";net/http\\.\\(\\*conn\\)\\.serve;.*;$PARKED" 1 6
	expect_parked ";runtime\\.bgsweep;.*$PARKED" 1 6
}

@test "each parked goroutine has its time, its stack and its kind of wait" {
	build
	expect_kinds
}

@test "the parked goroutines of a stripped, position-independent program" {
	build -buildmode=pie -ldflags='-s -w'
	expect_kinds
}

@test "a few of 20,000 goroutines stand for all" {
	build -ldflags='-s -w'
	HZ=99 record -e off-cpu ./parked crowd 6
	fold_waits lock
	expect_parked ';main\.locker;' 5000 6
}

@test "a preempted goroutine waits for a CPU, and keeps its callers" {
	build
	HZ=99 record -e off-cpu ./parked busy 6
	fold_waits cpu
	expect_parked "^${STARTED}main\\.spinner;.*runtime\\.asyncPreempt2;.*\\[waiting for CPU\\]\$" 7 6
	expect_none ';main\.leaf;' '!;main\.spinner;main\.leaf;'
}

@test "the daemon has them by default" {
	build
	start_daemon
	in_cgroup ./parked kinds 6
	fold -e off-cpu --label wait=lock
	expect_parked "^${STARTED}main\\.locker;" 10 6
}

@test "--native-only reads no goroutine" {
	build
	start_daemon -e off-cpu --native-only
	in_cgroup ./parked kinds 3
	fold -e off-cpu
	expect_some '^parked;' 1
	expect_none ';main\.locker;.*gopark$'
}
