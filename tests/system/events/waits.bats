#!/usr/bin/env bats
# Off-CPU and wall time.

load ../harness
load events

RUNNABLE=';\[waiting for CPU\]$'

# waited FUNCTION: the microseconds that the program itself measured.
waited() {
	awk -v name="$1" '$1 == name { print $2 }' measured
}

now_us() {
	echo "${EPOCHREALTIME//[!0-9]/}"
}

as_time() {
	echo "@${1:0:-6}.${1: -6}"
}

is_blocked() {
	grep -q '^[0-9]* (waits) S' "/proc/$1/stat"
}

@test "time slept is right within 3%, with user and kernel frames, and wall adds CPU time" {
	compile waits waits.c
	record -e off-cpu ./waits naps >measured
	local cpu_samples off_us
	cpu_samples=$(weight)
	fold -i out.profd -e off-cpu
	expect_near ';some_naps;' "$(waited some_naps)" 3
	expect_none "!^waits;$MAIN;some_naps;usleep;[a-z_;]+$KERNEL+(?:$RUNNABLE)?\$" ';some_naps;.*nanosleep_'
	expect_some ';some_naps;.*;do_nanosleep_\[k\]$' 495000
	expect_none 'bpf_|schedule_\[k\]$'
	off_us=$(weight)
	fold -i out.profd -e wall
	expect_near '' $((off_us + cpu_samples * 1000000 / HZ)) 1
}

@test "waiting for a CPU is told apart from sleeping, and wall time is the time that passed" {
	compile waits waits.c
	HZ=999 record -e wall ./waits compete >measured
	fold -i out.profd -e off-cpu
	expect_share "$RUNNABLE" 99 100 ';compete[; ]|;compete$'
	expect_near ';compete\b' "$(waited compete)" 10
	fold -i out.profd -e wall
	expect_near ';compete\b' $(($(waited compete) + 300000)) 10
}

@test "short waits are sampled and weighed, and a long one right after them is not missed" {
	compile waits waits.c
	start_daemon -e off-cpu
	in_cgroup ./waits burst >measured
	status_is '.events[1].kept < 4000 and .pending.waits == 0'
	expect_all_accounted_for
	fold -e off-cpu
	expect_near ';short_naps;' "$(waited short_naps)" 10
	expect_near ";main;long_nap;usleep;" "$(waited long_nap)" 3
}

@test "a wait from before profd began counts up to the question, also across a new worker" {
	compile waits waits.c
	spawn ./waits stuck
	wait_for is_blocked $!
	start_daemon -e off-cpu
	wait_for status_is '.pending.waits == 1'
	local before after worker
	for worker in first second; do
		before=$(now_us)
		ctl status >/dev/null
		sleep 1
		after=$(now_us)
		fold -e off-cpu -S "$(as_time "$before")"
		expect_exactly '' "waits;$MAIN;stuck;pause"
		expect_some '' 1000000
		(($(weight) >= (after - before) * 90 / 100 && $(weight) <= $(now_us) - before + 100000))
		[[ $worker == first ]] || break
		kill -KILL "$(worker)"
		wait_for status_is '.worker.restarts == 1 and .pending.waits == 1'
	done
}

@test "a wait that goes on keeps all its time when the ends of others are lost" {
	compile waits waits.c
	compile nest nest.c
	cp waits crowd
	mkfifo gate
	spawn ./waits stuck
	wait_for is_blocked $!
	HZ=4000 start_daemon -e off-cpu --cpu-budget 100
	spawn taskset -c 0 sh -c 'exec ./crowd crowd <gate'
	local crowd=$! gate pid before after
	exec {gate}>gate
	wait_for status_is '.pending.waits >= 8000'
	pid=$(worker) before=$(now_us)
	kill -STOP "$pid"
	in_cgroup taskset -c 0 ./nest 4000
	exec {gate}>&-
	wait "$crowd"
	kill -CONT "$pid"
	status_is '.pending.lost_ends > 0'
	after=$(now_us)
	keeps_its_time() {
		fold -e off-cpu --comm waits -S "$(as_time $((before - 1000000)))"
		(($(weight) >= after - before))
	}
	wait_for keeps_its_time
	# None of the crowd is taken to be waiting still.
	fold -e off-cpu --comm crowd -S "$(as_time "$after")"
	expect_none ''
}

@test "turning off-cpu on is no change in waiting" {
	compile waits waits.c
	spawn ./waits stuck
	wait_for is_blocked $!
	start_daemon --no-looks
	sleep 2
	stop_daemon
	start_daemon -e off-cpu
	sleep 2
	local between=$(($(now_us) / 1000000))
	sleep 1.5
	local event
	for event in off-cpu wall; do
		ctl diff -e "$event" --label wait=idle --at "@$between" --window 1m --json >diff.json
		expect_json diff.json '.overall | .before > 0.8 and .before < 1.2 and .after > 0.8 and .after < 1.2'
	done
}

@test "threads outside the cgroup are not followed, and those below it are" {
	compile waits waits.c
	cp waits outsider
	need_sampling
	mkdir "$CGROUP/watched"
	BELOW=other spawn ./outsider stuck
	CGROUP=$CGROUP/watched start_daemon -e off-cpu
	BELOW=other in_cgroup ./outsider naps >/dev/null &
	BELOW=watched/deep/down in_cgroup ./waits naps >measured
	wait $!
	fold -e off-cpu
	expect_near '^waits;.*;some_naps;' "$(waited some_naps)" 3
	expect_none '^outsider;'
}

@test "a report on an event that was not sampled says which ones were" {
	compile nest nest.c
	record ./nest
	run -0 ctl top -i out.profd -e off-cpu
	[[ $output == *"there is no off-cpu in that time, only cpu"*"record -e"* ]]
	run -0 ctl top -i out.profd -e wall
	[[ $output == *"there is no off-cpu in that time"* ]]
}
