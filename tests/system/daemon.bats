#!/usr/bin/env bats
# The daemon's life cycle, its two processes and its accounts.
# shellcheck disable=SC2030,SC2031 # each test has its own DAEMON

load harness

NEST="nest;$MAIN;first;second;burn;spin"
ADDS_UP='.samples | .taken == .kept + .idle + .lost and .kept == .complete + .truncated'
REASONS_ADD_UP='([.lost_by_reason[]] | add // 0) == .samples.lost and
	([.truncated_by_reason[]] | add // 0) == .samples.truncated'

setup() {
	harness_setup
	compile nest nest.c
}

# refused PATTERN OPTION...: a second profd exits at once, with a message that matches.
refused() {
	need_sampling
	run timeout 20 profd --config /dev/null --socket other.sock --state-dir other-state \
		--cgroup "$CGROUP" "${@:2}"
	((status == 1 || status == 2)) && [[ $output =~ $1 ]]
}

@test "--version names elfutils, and the real tracker only if status does" {
	run -0 profd --version
	[[ $output =~ elfutils\ 0\.[0-9]+ ]]
	local real=false
	[[ $output != *libdwfl_stacktrace* ]] || real=true
	start_daemon
	status_is ".unwind.real_tracker == $real"
}

@test "an answer includes every sample taken before the question" {
	start_daemon
	in_cgroup ./nest
	fold
	expect_exactly ';spin\b' "$NEST"
	local first
	first=$(weight)
	status_is ".samples.kept == $first"
	stop_daemon
	start_daemon
	fold
	[ "$(weight)" -eq "$first" ]
}

@test "status accounts for every sample" {
	compile frames frames.c
	start_daemon --stack-size 16K
	in_cgroup ./nest 400
	in_cgroup ./frames wide_twice 2000000
	status_is "$ADDS_UP and .complete > 100 and .truncated > 100 and .lost == 0"
	status_is "$REASONS_ADD_UP"
	status_is '.truncated_by_reason["stack-short"] > 100'
	fold
	status_is ".samples.truncated == $(weight "$TRUNCATED")"
	status_is ".scope == \"$CGROUP\" and .monitor_pid == $DAEMON and .worker.restarts == 0"
}

@test "status adds up while samples arrive" {
	start_daemon
	spawn ./nest 20000
	for _ in {1..10}; do
		status_is "$ADDS_UP"
	done
	status_is '.samples.kept > 0'
}

@test "only the cgroup, and those below it, are sampled" {
	cp nest outsider
	start_daemon
	./outsider
	BELOW=a/b in_cgroup ./nest
	fold
	expect_exactly ';spin\b' "$NEST"
	expect_none '^outsider;'
}

@test "SIGTERM saves the samples that nobody asked for, and ends both processes" {
	start_daemon
	local pid
	pid=$(worker)
	in_cgroup ./nest
	stop_daemon
	has_exited "$pid"
	run -1 ctl status
	[[ $output == *"not running"* ]]
	rm nest
	start_daemon
	fold
	FEWEST=150 expect_exactly ';spin\b' "$NEST"
}

@test "after kill -9 the worker goes too, and a new daemon takes over" {
	start_daemon
	local pid
	pid=$(worker)
	kill_daemon
	wait_for has_exited "$pid"
	start_daemon
	in_cgroup ./nest
	fold
	expect_exactly ';spin\b' "$NEST"
}

@test "the worker has no capabilities, and cannot gain any" {
	start_daemon
	run -0 grep -hE '^(Cap(Inh|Prm|Eff|Amb)|NoNewPrivs):' /proc/"$(worker)"/task/*/status
	[ "$(tr -d '\t' <<<"$output" | sed 's/:0*$/:0/' | sort -u | xargs)" = \
		'CapAmb:0 CapEff:0 CapInh:0 CapPrm:0 NoNewPrivs:1' ]
}

@test "a worker that is killed is replaced" {
	start_daemon
	kill -KILL "$(worker)"
	wait_for status_is '.worker.restarts == 1'
	in_cgroup ./nest
	fold
	expect_exactly ';spin\b' "$NEST"
	status_is "$ADDS_UP"
}

@test "when the rings overflow, the loss is counted and sampling goes on" {
	compile frames frames.c
	start_daemon
	local pid
	pid=$(worker)
	kill -STOP "$pid"
	for _ in 1 2 3; do
		in_cgroup ./frames deep 12000
	done
	kill -CONT "$pid"
	status_is "$ADDS_UP and .lost > 0"
	status_is "$REASONS_ADD_UP"
	in_cgroup ./nest 300
	fold --comm nest
	expect_exactly ';spin\b' "$NEST"
}

@test "a process whose exec was lost from the side band is read afresh" {
	compile lives lives.c
	start_daemon
	local pid
	pid=$(worker)
	kill -STOP "$pid"
	# On one CPU, whose ring the many mappings fill before the exec comes.
	local cpu
	cpu=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
	spawn taskset -c "$cpu" ./lives floods ./lives waits
	wait_for is_stopped $!
	kill -CONT "$pid"
	status_is "$ADDS_UP"
	kill -CONT $!
	wait $!
	fold
	expect_exactly ';spin\b' "lives;$MAIN;waits;burn;spin"
	status_is '.tables.lost_side_band_events > 0'
}

@test "a stack's bytes reach no file, log or reply" {
	compile lives lives.c
	start_daemon
	in_cgroup ./lives keeps_secret drowssap-terces-a
	fold
	expect_exactly ';spin\b' "lives;$MAIN;keeps_secret;burn;spin"
	ctl export --format profd -o reply.profd
	stop_daemon
	run -1 grep -r a-secret-password "$STATE" "$DAEMON_LOG" "$TMPDIR" reply.profd
}

@test "it takes its socket from systemd, and reports that it is ready and alive" {
	need_sampling
	python3 "$PROGRAMS/service_manager.py" "$SOCKET" notices \
		profd --config /dev/null --state-dir "$STATE" --socket unused.sock --cgroup "$CGROUP" \
		-F "$HZ" 2>>"$DAEMON_LOG" 3>&- &
	DAEMON=$!
	wait_for grep -qs READY=1 notices
	in_cgroup ./nest
	fold
	expect_exactly ';spin\b' "$NEST"
	wait_for grep -q WATCHDOG=1 notices
	stop_daemon
	[ -S "$SOCKET" ]
}

@test "a second daemon takes neither the socket nor the history of the first" {
	start_daemon
	refused 'another|already|in use' --socket "$SOCKET"
	refused 'another|already|in use' --state-dir "$STATE"
	status_is ".monitor_pid == $DAEMON"
}

@test "a bad option is refused by name" {
	refused fastest --unwinder fastest
	refused often -F often
	refused 0 -F 0
	refused no-such-event -e no-such-event
	refused "$PWD/missing" --cgroup "$PWD/missing"
	refused cgroup --cgroup "$PWD"
	refused missing.conf --config missing.conf
}

@test "without privileges it says what it needs" {
	need_sampling
	cp "$PROFD_BUILD/profd" .
	install -d -o nobody home
	run -1 timeout 20 setpriv --reuid nobody ./profd --config /dev/null --socket home/socket \
		--state-dir home/state --cgroup "$CGROUP"
	[[ $output =~ root|CAP_ ]]
}

@test "it names a capability that it lacks, and in a cgroup samples all the same" {
	need_sampling
	compile nest nest.c
	local without=-checkpoint_restore
	(($(</proc/sys/kernel/perf_event_paranoid) > 2)) || without+=,-sys_admin
	run -0 in_cgroup setpriv --bounding-set "$without" profctl record -F "$HZ" -o out.profd ./nest
	[[ $output == *"CAP_CHECKPOINT_RESTORE is missing"* && $output != *CAP_SYS_PTRACE* ]]
	fold -i out.profd
	expect_exactly ';spin\b' "nest;$MAIN;first;second;burn;spin"
}
