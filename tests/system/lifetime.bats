#!/usr/bin/env bats
# A sample is read with the mappings and the files of its own moment.
# shellcheck disable=SC2016 # the recorded shell expands these

load harness

NEST="$MAIN;first;second;burn;spin"
OTHER="$MAIN;first;other_second;burn;spin"

# Two programs with their functions at the same addresses.
compile_twins() {
	compile nest nest.c -no-pie "$@"
	compile other nest.c -no-pie -Dsecond=other_second "$@"
}

@test "processes that live for two milliseconds" {
	compile nest nest.c
	record sh -c 'for _ in $(seq 100); do ./nest 2; done'
	FEWEST=300 expect_exactly ';spin\b' "nest;$NEST"
	expect_share "$TRUNCATED" 0 1
}

@test "children that fork and never exec" {
	compile lives lives.c
	record ./lives forks
	FEWEST=150 expect_exactly ';spin\b' "lives;$MAIN;forks;child;burn;spin"
}

@test "exec onto the same addresses" {
	compile nest nest.c -no-pie
	compile lives lives.c -no-pie
	record ./lives execs ./nest
	expect_exactly ';spin\b' "lives;$MAIN;execs;burn;spin" "nest;$NEST"
}

@test "exec from a thread" {
	compile nest nest.c -no-pie
	compile lives lives.c -no-pie
	record ./lives execs_from_thread ./nest
	expect_exactly ';spin\b' "lives;$THREAD;exec_body;execs;burn;spin" "nest;$NEST"
}

@test "exec from 64 bits to 32" {
	compile nest nest.c -m32
	compile lives lives.c
	record ./lives execs ./nest
	expect_exactly ';spin\b' "lives;$MAIN;execs;burn;spin" "nest;$NEST"
}

@test "a program that runs from a memfd" {
	compile nest nest.c
	compile lives lives.c
	record ./lives execs_memfd ./nest
	# The kernel names it after the descriptor or, since 6.14, after the memfd.
	expect_exactly ';spin\b' "(?:\\d+|memfd:job);$NEST"
}

@test "a program that is deleted before it starts" {
	compile nest nest.c
	record sh -c 'exec 7<nest; rm nest; exec /proc/self/fd/7'
	expect_exactly ';spin\b' "[^;]+;$NEST"
}

@test "programs that are deleted as soon as they end" {
	compile nest nest.c
	record sh -c 'for _ in 1 2 3 4; do cp nest job; ./job 50; rm job; done'
	FEWEST=300 expect_exactly ';spin\b' "job;$NEST"
}

@test "a program that is upgraded while it runs" {
	compile_twins
	record sh -c './nest 200 & until [ /proc/$!/exe -ef nest ]; do :; done; mv other nest; ./nest 200; wait'
	expect_exactly ';spin\b' "nest;$NEST" "nest;$OTHER"
	expect_share ';other_second;' 40 60 ';spin\b'
}

@test "a program with no build ID that is rewritten in place, within a second" {
	compile_twins -Wl,--build-id=none
	truncate --size 64K nest other
	record sh -c './nest; cat other >nest; ./nest'
	expect_exactly ';spin\b' "nest;$NEST" "nest;$OTHER"
	expect_share ';other_second;' 40 60 ';spin\b'
}

@test "libraries that take turns at one address" {
	compile lives lives.c
	compile one.so library.c -shared -fPIC -Dwork=one
	compile other.so library.c -shared -fPIC -Dwork=other
	record ./lives reloads ./one.so ./other.so
	expect_exactly ';spin\b' "lives;$MAIN;reloads;use_one;call_library;enter;one;burn;spin" \
		"lives;$MAIN;reloads;use_other;call_library;enter;other;burn;spin"
}

@test "a main thread that exits first" {
	compile lives lives.c
	compile library.so library.c -shared -fPIC
	record ./lives main_leaves ./library.so
	expect_exactly ';spin\b' "lives;$THREAD;survivor;call_library;enter;work;burn;spin"
}

@test "a main thread that exited before the daemon started" {
	compile lives lives.c
	compile library.so library.c -shared -fPIC
	STOP=1 spawn ./lives main_leaves ./library.so
	profile_once_stopped $!
	expect_exactly ';spin\b' "lives;$THREAD;survivor;call_library;enter;work;burn;spin"
}

@test "a pid that is reused at once" {
	compile_twins
	compile lives lives.c
	record ./lives reuses_pid ./nest ./other ./nest
	expect_exactly ';spin\b' "nest;$NEST" "other;$OTHER"
}

@test "a process that changes its name" {
	compile lives lives.c
	record ./lives renames
	expect_exactly ';spin\b' "lives;$MAIN;renames;burn;spin" "changed;$MAIN;renames;renamed;burn;spin"
}

@test "a process older than the daemon" {
	compile lives lives.c
	spawn ./lives waits
	profile_once_stopped $!
	expect_exactly ';spin\b' "lives;$MAIN;waits;burn;spin"
}

@test "a process older than the daemon, whose program has been replaced" {
	compile lives lives.c
	compile nest nest.c
	spawn ./lives waits
	wait_for is_stopped $!
	mv nest lives
	profile_once_stopped $!
	expect_exactly ';spin\b' "lives;$MAIN;waits;burn;spin"
}

@test "a process that joins the cgroup after it has made its mappings" {
	compile lives lives.c
	# Too few samples to fill a ring. An exit wakes the worker too, and is sometimes in time.
	HZ=200 start_daemon
	for _ in 1 2 3 4 5; do
		./lives waits 3>&- &
		wait_for is_stopped $!
		echo $! >"$CGROUP/cgroup.procs"
		kill -CONT $!
		wait $!
	done
	fold
	expect_exactly ';spin\b' "lives;$MAIN;waits;burn;spin"
}

@test "another user's program, which only that user may read" {
	compile nest nest.c
	chown nobody nest
	chmod 700 nest
	record setpriv --reuid nobody ./nest
	expect_exactly ';spin\b' "nest;$NEST"
}
