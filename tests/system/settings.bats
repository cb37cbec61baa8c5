#!/usr/bin/env bats
# profd.conf, reloading it, and the rate.

load harness

setup() {
	harness_setup
	CONFIG=$PWD/profd.conf
	# shellcheck disable=SC2034
	HZ=
}

reload() {
	local before
	before=$(grep -c reload "$DAEMON_LOG" || true)
	kill -HUP "$DAEMON"
	wait_for test_reload_count "$before"
}

test_reload_count() {
	(($(grep -c reload "$DAEMON_LOG") > $1))
}

@test "the shipped file holds the defaults, and they read as settings" {
	sed -E '/^#cgroup/d; s/^#([a-z-]+ = )/\1/' "$SOURCE_ROOT/systemd/profd.conf" >"$CONFIG"
	start_daemon
	status_is '.rate.configured_hz == 99'
}

@test "each fault in the file is named with its line" {
	printf 'frequency = 99\r\n\r\nfrequenzy = 9\r\nmax-size = lots\r\n' >"$CONFIG"
	run -2 profd --config "$CONFIG" --socket s --state-dir d --cgroup missing
	[[ ${lines[0]} == *"profd.conf:3: unknown key 'frequenzy'"* ]]
	[[ ${lines[1]} == *"profd.conf:4: max-size is 'lots'"* ]]
}

@test "a reload changes the rate, a failed one changes nothing, and options still win" {
	printf 'frequency = 50\nunwinder = libdwfl\n' >"$CONFIG"
	start_daemon --unwinder verify
	printf 'frequency = 500\nunwinder = fast\n' >"$CONFIG"
	reload
	wait_for status_is '.rate.current_hz == 500 and .unwind.mode == "verify"'
	printf 'frequency = 70\nnonsense = 1\n' >"$CONFIG"
	reload
	grep -q 'profd.conf:2: unknown key' "$DAEMON_LOG"
	status_is '.rate.current_hz == 500 and .worker.restarts == 0'
}

@test "across a change of rate, equal work has equal weight" {
	compile slow nest.c
	cp slow fast
	echo 'frequency = 500' >"$CONFIG"
	start_daemon
	in_cgroup ./slow 400
	echo 'frequency = 4000' >"$CONFIG"
	reload
	wait_for status_is '.rate.current_hz == 4000'
	in_cgroup ./fast 400
	fold
	expect_share '^slow;' 42 58
}

@test "past its CPU budget it samples less often, and says so" {
	compile nest nest.c
	printf 'frequency = 4000\ncpu-budget = 0.001%%\n' >"$CONFIG"
	start_daemon
	spawn ./nest 60000
	wait_for status_is '.rate.current_hz < 4000'
	status_is '(.rate.reason | test("cpu-budget")) and (.warnings[0] | test("rate"))'
}
