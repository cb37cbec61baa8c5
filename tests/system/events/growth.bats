#!/usr/bin/env bats
# What grows a process, and how large each is, with nothing preloaded.

load ../harness
load ../accounts
load events

MIB=1048576

setup_file() {
	compile "$BATS_FILE_TMPDIR/grows" grows.c
}

setup() {
	harness_setup
	cp "$BATS_FILE_TMPDIR/grows" .
}

teardown() {
	local status=0
	harness_teardown || status=1
	[[ -z ${LIMITED:-} ]] || rmdir "$LIMITED"
	return "$status"
}

# expect_resident PROGRAM FEWEST-MIB MOST-MIB [SELECTOR...]
expect_resident() {
	ctl top -e resident --by program --label "program=$1" "${@:4}" --json >resident.json
	expect_json resident.json ".summary.weight / $MIB | . >= $2 and . <= $3"
}

@test "by default, a leak is named and weighed from a few samples, which are not among the kept" {
	start_daemon
	in_cgroup ./grows leak
	fold -e memory-growth
	expect_near "^grows;$MAIN;leak;touch\$" $((400 * MIB)) 25
	expect_none '_\[k\]'
	status_is '.memory_growth | .kept > 20 and .kept < 300 and .lost == 0'
	expect_all_accounted_for
	ctl top --json >top.json
	expect_json top.json ".summary.samples == $(jq .samples.kept status.json)"
}

@test "shared memory, huge pages and a fork's own growth weigh what they add" {
	record -e memory-growth ./grows kinds
	fold -i out.profd -e memory-growth
	expect_near ';main;leak;touch$' $((128 * MIB)) 5
	expect_near ';in_child;leak;touch$' $((64 * MIB)) 8
	expect_near ';share;touch$' $((64 * MIB)) 8
	expect_near ';huge;touch$' $((128 * MIB)) 5
}

@test "memory that is given back and taken again counts once" {
	start_daemon
	in_cgroup ./grows churn
	fold -e memory-growth
	# It touched 800 MiB.
	expect_near ';churn\b' $((8 * MIB)) 40
}

@test "a leak in Python has its function's name" {
	cat >hoard.py <<-'EOF'
		import time
		def remember(kept):
		    for _ in range(200):
		        kept.append(b"x" * 1048576)
		        time.sleep(0.01)
		while time.process_time() < 1:
		    pass
		remember([])
	EOF
	start_daemon
	in_cgroup /usr/bin/python3 hoard.py
	fold -e memory-growth
	expect_near ';remember \(hoard.py\)' $((200 * MIB)) 25
}

@test "resident follows a process up and down, while it is idle, and to its end" {
	start_daemon
	spawn ./grows hold
	local pid=$!
	wait_for is_stopped "$pid"
	expect_resident grows 120 134
	kill -CONT "$pid"
	wait_for expect_resident grows 30 40
	wait_for is_repeated
	kill -CONT "$pid"
	wait "$pid"
	expect_resident grows 0 0
}

is_repeated() {
	ctl timeline -e resident --step 1s --json >timeline.json 2>/dev/null
	expect_json timeline.json "[.rows[] | select(.weight > 30 * $MIB and .weight < 40 * $MIB)] | length >= 2"
}

@test "a process that is killed for its memory keeps its stacks and its size, on the disk" {
	need_sampling
	local mount own
	mount=$(findmnt --noheadings --first-only --types cgroup --options memory --output TARGET) ||
		skip "the memory controller is not on cgroup v1"
	own=$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)
	LIMITED=$(mktemp -d "$mount${own%/}/profd-test.XXXXXX")
	echo $((200 * MIB)) >"$LIMITED/memory.limit_in_bytes"
	echo 0 >"$LIMITED/memory.swappiness"
	start_daemon
	# shellcheck disable=SC2016
	run -137 in_cgroup sh -c 'echo $$ >"$0/cgroup.procs" && exec ./grows leak' "$LIMITED"
	rm grows
	stop_daemon
	start_daemon
	fold -e memory-growth
	expect_near "^grows;$MAIN;leak;touch\$" $((200 * MIB)) 25
	expect_resident grows 185 205
}

@test "a user sees the growth and the size of their own processes only" {
	with_accounts profd
	start_daemon
	# shellcheck disable=SC2046
	spawn $(as "$ALICE") ./grows hold
	wait_for is_stopped $!
	local event
	for event in memory-growth resident; do
		$(as "$ALICE") profctl --socket "$SOCKET" top -e "$event" --json >own.json
		expect_json own.json ".summary.weight > 64 * $MIB"
		$(as "$BOB") profctl --socket "$SOCKET" top -e "$event" --json >other.json
		expect_json other.json '.summary.weight == 0'
	done
}

@test "a recording has neither, and nor has a daemon with --no-memory-growth" {
	record ./grows kinds
	ctl top -i out.profd -e memory-growth --json >top.json
	expect_json top.json '.summary.samples == 0'
	start_daemon --no-memory-growth
	in_cgroup ./grows kinds
	status_is '.memory_growth == {on: false, kept: 0, lost: 0}'
	expect_resident grows 0 0
}
