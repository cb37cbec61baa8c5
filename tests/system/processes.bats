#!/usr/bin/env bats
# Processes that are hard to follow: with very many mappings, with moved text, or with other clocks.

load harness

RELAYED='\[anonymous\];work;burn;spin'

# Then few samples can wait for their files.
use_little_memory() {
	let_profd_go_first
	CONFIG=small.conf
	echo 'max-memory = 64M' >$CONFIG
}

fold_when_done() {
	wait_for grep -q 'done' out
	fold
}

@test "forks of a process with many mappings take little memory, and keep their stacks" {
	compile mappings mappings.c
	use_little_memory
	start_daemon
	spawn ./mappings forks 15000 >out
	fold_when_done
	expect_exactly ';spin\b' "mappings;$MAIN;forks;$RELAYED"
	status_is '.cost.resident_bytes < 64 * 1024 * 1024 or env.PROFD_BUILD[-8:] == "sanitize"'
}

@test "a process with as many mappings as the kernel allows keeps whole stacks" {
	compile mappings mappings.c
	start_daemon
	spawn ./mappings alone 32000 >out
	fold_when_done
	expect_exactly ';spin\b' "mappings;$MAIN;alone;$RELAYED"
}

profile_older_process() {
	compile mappings mappings.c
	STOP=1 spawn ./mappings alone 32000 >out
	local pid=$!
	wait_for is_stopped "$pid"
	start_daemon
	kill -CONT "$pid"
	fold_when_done
}

@test "so does one that is older than the daemon" {
	profile_older_process
	expect_exactly ';spin\b' "mappings;$MAIN;alone;$RELAYED"
}

@test "mappings that do not fit are counted and warned of, and their samples kept" {
	use_little_memory
	profile_older_process
	expect_exactly ';spin\b' "mappings;\\[truncated\\];work;burn;spin"
	status_is '.tables.left_out_mappings > 10000 and (.warnings | any(test("mappings of code")))'
	expect_doctor_says 'mappings that did not fit' --comm mappings
}

# hugify FLAG: BOLT copies the text only where it reads that files get no huge pages.
hugify() {
	local bolt=/usr/lib/llvm-19/bin/llvm-bolt
	[[ -x $bolt ]] || cannot_run "there is no BOLT"
	compile plain mappings.c -Wl,--emit-relocs "$1"
	$bolt plain -o mappings -hugify >bolt.log 2>&1 || fail "$(<bolt.log)"
	echo never >never
	# shellcheck disable=SC2016
	spawn unshare --mount sh -c 'file=/sys/kernel/mm/transparent_hugepage/enabled
		[ ! -e $file ] || mount --bind never $file; exec ./mappings alone 1' >out
}

expect_copied_text() {
	fold_when_done
	grep -A1 'r-xp.*/mappings$' "/proc/$1/maps" | grep -q 'r-xp 00000000 00:00 0 *$'
	expect_exactly ';spin\b' "mappings;$MAIN;alone;$RELAYED"
}

@test "text that BOLT has copied onto huge pages" {
	start_daemon
	hugify -pie
	expect_copied_text $!
}

@test "text that BOLT copied before the daemon started" {
	STOP=1 hugify -no-pie
	local pid=$!
	wait_for is_stopped "$pid"
	start_daemon
	kill -CONT "$pid"
	expect_copied_text "$pid"
}

# expect_timely_names: each of two functions at one address has its own name, by a jitdump's times.
expect_timely_names() {
	local word
	for word in first second; do
		expect_exactly "run_$word;burn;.* inner" \
			"compiler;$MAIN;run_$word;burn;$word outer_\\[j\\];$word inner_\\[j\\]"
	done
	expect_share "$TRUNCATED|anonymous" 0 1 '^compiler'
}

@test "a process in a time namespace, with a jitdump on its own clock" {
	compile compiler compiler.c
	record unshare --time --boottime 86400 --monotonic 3600 --fork ./compiler dump buffered
	expect_timely_names
}

@test "profd in a time namespace, ahead of the kernel's clocks or behind them" {
	compile compiler compiler.c
	local offset
	for offset in 86400 -5; do
		in_cgroup unshare --time --boottime "$offset" --monotonic $((2 * offset)) --fork \
			profctl record -F "$HZ" -o out.profd ./compiler dump buffered 2>>"$DAEMON_LOG"
		fold -i out.profd -S -1m
		expect_timely_names
	done
}
