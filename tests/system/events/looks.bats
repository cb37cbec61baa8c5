#!/usr/bin/env bats
# The waits that the daemon finds by default, and what any wait is said to be for.

load ../harness
load events

teardown() {
	local status=0
	harness_teardown || status=1
	[[ -z ${QUOTA:-} ]] || rmdir "$QUOTA" || status=1
	return "$status"
}

# waits_for KIND PATTERN: such a stack has been seen with that label.
waits_for() {
	fold -e off-cpu --label "wait=$1" 2>/dev/null && expect_some "$2" 2>/dev/null
}

# expect_waits [KIND PATTERN]...
expect_waits() {
	while (($#)); do
		wait_for waits_for "$1" "$2" || { fold -e off-cpu && fail_with_stacks "no $1 in $2:"; }
		shift 2
	done
}

count_looks() {
	ctl status --json | jq .looks.count
}

has_looked() {
	(($(count_looks) >= $1))
}

# await_looks N: so many more are complete.
await_looks() {
	wait_for has_looked $(($(count_looks) + $1 + 1))
}

has_threads() {
	grep -qx "Threads:.$2" "/proc/$1/status"
}

expect_every_way() {
	expect_waits lock ';on_mutex;' lock ';on_file_lock;' socket ';on_socket;' pipe ';on_pipe;' \
		child ';on_child;.*wait' sleep ';on_timer;' idle ';on_accept;' idle ';on_events;' \
		idle "^blocked;$MAIN;pause;"
	expect_none '\[truncated\]'
}

@test "by default each way of waiting has its stack and its label, and is no sample that is kept" {
	compile blocked blocked.c
	spawn ./blocked
	wait_for has_threads $! 9
	wait_for grep -q . /proc/$!/task/*/children
	start_daemon
	expect_every_way
	status_is '.samples.kept == 0 and .samples.lost == 0 and .looks.lost == 0'
	expect_all_accounted_for

	# None has run, so none is copied again.
	await_looks 3
	status_is '.looks.copies == 10'
}

@test "traced waits have the same labels, and take the place of looks" {
	compile blocked blocked.c
	start_daemon -e off-cpu
	spawn ./blocked
	expect_every_way
	status_is '.looks == null'
	run -0 ctl top -e off-cpu
	[[ $output != *coarse* && $output == *"in idle threads is left out"* ]]
}

@test "reports leave idle threads out unless they are asked for, and say that looks are coarse" {
	compile blocked blocked.c
	start_daemon
	spawn ./blocked
	expect_waits lock ';on_mutex;' idle ';on_accept;'
	local event
	for event in off-cpu wall; do
		run -0 ctl top -e "$event" --focus '^on_(mutex|accept)$'
		[[ $output == *futex* && $output != *accept* ]]
		[[ $output == *"in idle threads is left out"* && $output == *"Waits are coarse"* ]]
	done
	ctl flamegraph -e off-cpu -o graph.svg
	grep -q on_mutex graph.svg
	run ! grep -q on_accept graph.svg
	run -0 ctl top -e off-cpu --label wait=idle
	[[ $output == *accept* && $output != *futex* && $output != *"left out"* ]]
	run -0 ctl top -e off-cpu --by wait
	[[ $output == *idle* && $output == *lock* && $output != *"left out"* ]]
	run -0 ctl top -e off-cpu --focus on_accept
	[[ $output == *"every thread that matched was idle"* ]]
	run -0 ctl top
	[[ $output != *coarse* && $output != *"left out"* ]]

	ctl export -o all.profd
	fold -i all.profd -e off-cpu
	expect_some ';on_accept;'
}

@test "past the bound on copies, the weight is kept" {
	compile blocked blocked.c
	spawn ./blocked naps 1000
	wait_for has_threads $! 1001
	spawn ./blocked mutex 1000
	wait_for has_threads $! 1001
	start_daemon
	await_looks 8
	status_is '.looks | .thinned > 1000 and .copies < 400 * .count and .lost == 0'
	# One look in eight may be missing, and chance gives a standard error of under 10%.
	ctl top -e off-cpu --by wait --json >top.json
	fold -e off-cpu
	local thread_us=$(($(jq .summary.sampled_ns top.json) / 1000))
	expect_near ';in_naps;' $((1000 * thread_us)) 60
	expect_near ';on_mutex;' $((1000 * thread_us)) 60
}

@test "Python's waits have its names, from looks and from scans" {
	spawn python3 "$PROGRAMS/blocked.py"
	wait_for has_threads $! 6
	local options
	for options in '' '-e off-cpu'; do
		rm -rf "$STATE"
		# shellcheck disable=SC2086
		start_daemon $options
		expect_waits lock ';take_lock \(blocked.py\);' \
			socket ';read_for_ever \(blocked.py\);read_reply \(blocked.py\);' \
			socket ';read_with_timeout \(blocked.py\);read_reply \(blocked.py\);' \
			idle ';await_job \(blocked.py\);Queue.get \(queue.py\);' idle ';_worker \(thread.py\);'
		stop_daemon
	done
}

@test "a Java monitor is a lock, and the JVM's own threads and a pool's are idle" {
	local jdk=$SOURCE_ROOT/.deps/java21/bin
	[[ -x $jdk/java ]] || cannot_run "there is no JDK 21; run scripts/install-deps"
	"$jdk/javac" -d . "$PROGRAMS/Blocked.java"
	spawn "$jdk/java" Blocked
	start_daemon
	expect_waits lock ';Blocked.enterMonitor \(Blocked.java\)' sleep ';Blocked.holdMonitor ' \
		idle 'ThreadPoolExecutor.getTask ' idle 'VMThread::'
	local since=@$((EPOCHSECONDS + 1))
	await_looks 4
	fold -e off-cpu -S "$since" --label wait=lock
	expect_none '!;Blocked.enterMonitor '
}

@test "a Node that is blocked in a function has its name, and its event loop is idle" {
	local node=$SOURCE_ROOT/.deps/node24/bin/node
	[[ -x $node ]] || cannot_run "there is no Node 24; run scripts/install-deps"
	echo 'function runChild() { require("fs").readFileSync("fifo"); } runChild();' >blocked.js
	mkfifo fifo
	spawn "$node" blocked.js
	BELOW=loop spawn "$node" -e 'setInterval(() => {}, 1000000)'
	start_daemon
	expect_waits pipe ';runChild \(blocked.js\)' idle ';node::SpinEventLoop.*epoll'
}

@test "a thread that its quota holds is throttled, and one behind another waits for a CPU" {
	local mount options
	mount=$(findmnt --noheadings --first-only --types cgroup --options cpu --output TARGET) ||
		skip "the cpu controller is not on cgroup v1"
	compile blocked blocked.c
	cp blocked held
	QUOTA=$(mktemp -d "$mount$(sed -n 's/^[0-9]*:cpu\(,cpuacct\)\?://p' /proc/self/cgroup)/profd-test.XXXXXX")
	echo 5000 >"$QUOTA/cpu.cfs_quota_us"
	spawn ./held spin 1
	echo $! >"$QUOTA/cgroup.procs"
	spawn nice taskset -c 0 ./blocked spin 3
	for options in '' '-e off-cpu'; do
		rm -rf "$STATE"
		# shellcheck disable=SC2086
		start_daemon $options
		expect_waits cpu '^blocked;.*;spinning;.*\[waiting for CPU\]$' \
			throttled '^held;.*;spinning;.*\[waiting for CPU\]$'
		expect_none '^blocked;'
		stop_daemon
	done
}

@test "no-looks turns them off, and a recording has none" {
	compile blocked blocked.c
	spawn ./blocked
	start_daemon --no-looks
	status_is '.looks == null'
	run -0 ctl top -e off-cpu
	[[ $output == *"there is no off-cpu in that time"* ]]
	record sleep 2
	run -0 ctl top -i out.profd -e off-cpu
	[[ $output == *"there is no off-cpu in that time"* ]]
}
