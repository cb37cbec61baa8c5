#!/usr/bin/env bats
# The configuration file, and reloading it.

load harness

setup() {
	harness_setup
	CONFIG=$PWD/profd.conf
	# shellcheck disable=SC2034 # so that start_daemon passes no -F
	HZ=
}

@test "a file with CRLF, capitals and stray spaces reads like a clean one" {
	printf '\xef\xbb\xbf# mine\r\n\r\n  Frequency=250  \r\n\tUNWINDER =  Verify\r\nmax-age = 2d' >"$CONFIG"
	start_daemon
	status_is '.rate.configured_hz == 250 and .unwind.mode == "verify"'
}

@test "an option outranks the file, also after a reload" {
	echo 'frequency = 250' >"$CONFIG"
	start_daemon -F 300
	printf 'frequency = 400\nunwinder = verify\n' >"$CONFIG"
	kill -HUP "$DAEMON"
	wait_for status_is '.unwind.mode == "verify"'
	status_is '.rate.configured_hz == 300'
}

@test "a failed reload names the line, and keeps all the old settings" {
	echo 'frequency = 250' >"$CONFIG"
	start_daemon
	printf 'frequency = 400\n\nfrequncy = 500\n' >"$CONFIG"
	kill -HUP "$DAEMON"
	wait_for grep -E 'profd\.conf(:|, line )3\b.*frequncy' "$DAEMON_LOG"
	printf 'frequency = 400\nmax-size = plenty\n' >"$CONFIG"
	kill -HUP "$DAEMON"
	wait_for grep -E 'profd\.conf(:|, line )2\b.*plenty' "$DAEMON_LOG"
	status_is '.rate.configured_hz == 250 and .worker.restarts == 0'
}

@test "equal work weighs the same before and after a reload changes the rate" {
	compile before nest.c
	cp before after
	echo 'frequency = 400' >"$CONFIG"
	start_daemon
	in_cgroup ./before 400
	echo 'frequency = 1600' >"$CONFIG"
	kill -HUP "$DAEMON"
	wait_for status_is '.rate.configured_hz == 1600'
	in_cgroup ./after 400
	fold
	expect_exactly ';spin\b' {before,after}";$MAIN;first;second;burn;spin"
	expect_share '^before;' 42 58
	ctl top --by comm --json >top.json
	expect_json top.json '[.rows[] | {(.labels.comm): .samples}] | add | .after > 3 * .before'
}
