#!/usr/bin/env bats
# The labels program and parent.
# shellcheck disable=SC2016,SC2046 # the scripts expand their own words, and `as` gives several

load ../harness
load ../accounts
load who

setup() {
	harness_setup
	compile nest nest.c
	write_burner burn.py
}

@test "a process goes by its script, and no argument is stored" {
	cat >job.sh <<-END
		$PYTHON -W ignore:hunter2 burn.py hunter2
		$PYTHON -c "\$(cat burn.py) # hunter2" hunter2
		for i in \$(seq 200); do ./nest 1 hunter2; done
	END
	start_daemon
	in_cgroup sh -e job.sh hunter2
	rows program,parent
	expect_row 'burn.py job.sh [0-9]+'
	expect_row 'python3 job.sh [0-9]+'
	rows program,parent --comm nest --focus '^(burn|setup_arg_pages|exit_mmap)$'
	expect_row 'nest job.sh [0-9]+'
	[ "$(wc -l <rows)" -eq 1 ]
	rows comm --label program=burn.py --label parent=job.sh
	expect_row 'python3 [0-9]+'
	ctl export --format pprof -o out.pprof
	run -1 zgrep -c hunter2 out.pprof
	ctl export --arguments -o named.pprof
	run -1 zgrep -c hunter2 named.pprof
	rows program,parent -i out.pprof
	expect_row 'burn.py job.sh [0-9]+'
}

@test "arguments that are kept come only when named, and only to their user" {
	with_accounts profd
	echo keep-arguments = yes >profd.conf
	CONFIG=profd.conf start_daemon
	in_cgroup ./nest 100 --token hunter2
	in_cgroup $(as "$ALICE") ./nest 100 alices
	rows program,arguments
	expect_row 'nest 100 --token hunter2 [0-9]+'
	rows arguments,status -e exits
	expect_row '100 --token hunter2 0 1'
	rows program --label 'arguments=100 alices'
	expect_row 'nest [0-9]+'
	AS=$(as "$ALICE") rows arguments
	expect_row '100 alices [0-9]+'
	expect_no_row hunter2

	ctl export -o plain.pprof
	run -1 zgrep -c hunter2 plain.pprof
	ctl export -o plain.profd
	run -2 profctl top -i plain.profd --by arguments
	[[ $output == *"no sample has the label 'arguments'"* ]]
	ctl export --arguments -o named.profd
	profctl export -i named.profd --arguments -o named.pprof
	zgrep -q hunter2 named.pprof
	profctl export -i named.profd -o again.pprof
	run -1 zgrep -c hunter2 again.pprof
}

@test "a process older than the daemon has its program, and that of a parent that never runs" {
	echo 'import os, signal; os.kill(os.getpid(), signal.SIGSTOP)' | cat - burn.py >old.py
	echo "$PYTHON old.py; sleep 600" >keeper.sh
	spawn sh keeper.sh
	wait_for member_named python3
	local pid
	pid=$(member_named python3)
	wait_for is_stopped "$pid"
	start_daemon
	kill -CONT "$pid"
	wait_for has_exited "$pid"
	rows program,parent --pid "$pid"
	expect_row 'old.py keeper.sh [0-9]+'
	[ "$(wc -l <rows)" -eq 1 ]
}

@test "a process that is moved into the cgroup is named, but its parent outside is not read" {
	start_daemon
	echo "open('$CGROUP/cgroup.procs', 'w').write('0')" | cat - burn.py >moved.py
	echo "$PYTHON moved.py; true" >outside.sh
	sh outside.sh
	rows program,parent
	expect_row 'moved.py sh [0-9]+'
}

@test "a title is not a program, in a fork or in a process older than the daemon" {
	cat >titled.pl <<-'END'
		$0 = "hunter2 for a client";
		kill STOP => $$;
		fork and wait;
		1 while (times)[0] < 0.1;
	END
	spawn perl titled.pl
	profile_once_stopped $!
	echo 'sed -i /STOP/d titled.pl; perl titled.pl; true' >job.sh
	in_cgroup sh job.sh
	rows program,parent
	expect_row 'perl perl [0-9]+'
	expect_row 'titled.pl job.sh [0-9]+'
	expect_row 'titled.pl titled.pl [0-9]+'
	expect_no_row hunter2
}

@test "a script is found after 10 KB of options" {
	start_daemon
	in_cgroup "$PYTHON" -X "$(printf '%010000d' 0)" burn.py
	rows program
	expect_row 'burn.py [0-9]+'
}

@test "a user sees the parents of their processes only where those are theirs too" {
	with_accounts profd
	echo "$(as "$ALICE") sh alices.sh; true" >roots.sh
	echo 'i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done; ./nest 30; true' >alices.sh
	start_daemon
	in_cgroup sh roots.sh
	rows program,parent
	expect_row 'alices.sh roots.sh [0-9]+'
	AS=$(as "$ALICE") rows program,parent
	expect_row 'nest alices.sh [0-9]+'
	expect_row 'alices.sh  [0-9]+'
	expect_no_row roots.sh
	AS=$(as "$ALICE") rows program --label parent=roots.sh
	expect_no_row .
}
