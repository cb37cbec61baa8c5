#!/usr/bin/env bats
# The events starts and exits.
# shellcheck disable=SC2016,SC2046 # the scripts expand their own words, and `as` gives several

load ../harness
load ../accounts
load who

has_row() {
	rows "${@:2}" && grep -qxE "$1" rows
}

@test "a fork with its exec is one start, and a storm keeps its weight but not its pids" {
	echo 'for i in $(seq 1000); do /bin/true; done; (exit 3); /bin/false; exit 0' >storm.sh
	HZ=1 start_daemon
	BELOW=storm.service in_cgroup sh storm.sh
	rows unit,program,parent -e starts
	expect_row 'storm.service true storm.sh 1000'
	expect_row 'storm.service storm.sh storm.sh 1'
	rows program,status -e exits
	expect_row 'true 0 1000'
	expect_row 'storm.sh 3 1'
	rows pid -e starts --label program=true
	expect_row '0 true [0-9]{3}'
	rows pid -e exits --label status=1
	expect_row '[1-9][0-9]* false 1'
	fold
	status_is ".samples.kept == $(weight) and .lifetimes == {starts: 1004, exits: 1004, lost: 0}"
	stop_daemon
	rows program -e exits -i "$STATE/history.db"
	expect_row 'true 1000'
}

@test "a process has one exit, with its signal, however many threads it has" {
	cat >threads.py <<-END
		import os, sys, threading, time
		for _ in range(8): threading.Thread(target=time.sleep, args=[600]).start()
		os.kill(os.getpid(), int(sys.argv[1])) if sys.argv[1:] else os._exit(7)
	END
	start_daemon
	run -137 in_cgroup "$PYTHON" threads.py 9
	run -7 in_cgroup "$PYTHON" threads.py
	rows program,signal,status -e exits
	expect_row 'threads.py KILL  1'
	expect_row 'threads.py  7 1'
	rows program,signal,status -e exits --label status=7
	expect_row 'threads.py  7 1'
	rows program -e starts
	expect_row 'threads.py 2'
}

@test "a fork that stays is a start, and so is a script that env runs, once" {
	printf '#!/usr/bin/env perl\nfork or sleep 600;\n' >server
	chmod +x server
	start_daemon
	in_cgroup ./server >/dev/null 2>&1
	wait_for has_row 'server server 1' program,parent -e starts
	rows program -e starts
	expect_row 'server 2'
}

@test "a process older than the daemon exits under its name" {
	echo 'kill -STOP $$' >old.sh
	spawn sh old.sh
	wait_for is_stopped $!
	local pid=$!
	start_daemon
	kill -KILL "$pid"
	wait_for has_row 'old.sh KILL 1' program,signal -e exits
}

@test "a user sees only their own starts and exits" {
	with_accounts profd
	start_daemon
	in_cgroup /bin/true
	in_cgroup $(as "$ALICE") env /bin/echo
	local event
	for event in starts exits; do
		AS=$(as "$ALICE") rows program -e "$event"
		expect_row 'echo 1'
		expect_no_row true
	done
}

@test "records that find the ring full are counted" {
	HZ=1 start_daemon --stack-size 8K
	local pid
	pid=$(worker)
	kill -STOP "$pid"
	in_cgroup sh -c 'for i in $(seq 500); do /bin/true; done'
	kill -CONT "$pid"
	status_is '.lifetimes.lost > 0 and any(.warnings[]; test("starts and exits may be too low"))'
}

@test "a recording has none, and neither has a daemon with --no-starts" {
	record -- /bin/true
	rows program -e exits -i out.profd
	expect_no_row .
	start_daemon --no-starts
	in_cgroup /bin/true
	rows program -e exits
	expect_no_row .
}
