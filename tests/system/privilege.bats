#!/usr/bin/env bats
# What the monitor and the worker may do. tests/unit/profd tries their refusals one by one.

load harness
load accounts

FOR_FILES='cap_dac_read_search cap_sys_ptrace cap_syslog cap_checkpoint_restore'

# field NAME STATUS-FILE...: its distinct values.
field() {
	sed -n "s/^$1:\s*//p" "${@:2}" | sort -u | xargs
}

# expect_capabilities SET STATUS-FILE NAME...
expect_capabilities() {
	local has wanted
	has=$(capsh --decode="$(field "$1" "$2")" | cut -d= -f2 | tr , '\n' | sort | xargs)
	wanted=$(xargs -n 1 <<<"${*:3}" | sort | xargs)
	[[ $has == "$wanted" ]] || fail "$1 of $2 is: $has" "wanted: $wanted"
}

admin() {
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || echo cap_sys_admin
}

# expect_monitor NAME...: it has these, beside those that it always needs.
expect_monitor() {
	local set
	for set in CapEff CapPrm CapBnd; do
		expect_capabilities "$set" "/proc/$DAEMON/status" "$FOR_FILES" cap_bpf cap_perfmon \
			cap_setpcap "$(admin)" "$@"
	done
	expect_capabilities CapInh "/proc/$DAEMON/status"
}

@test "the monitor keeps only what it needs, and its opener less" {
	with_accounts profd
	start_daemon
	expect_monitor cap_setuid cap_setgid cap_kill
	local thread n=0
	for thread in /proc/"$(pgrep --parent "$DAEMON" --exact profd-opener)"/task/*; do
		wait_for expect_capabilities CapPrm "$thread/status" "$FOR_FILES"
		((++n))
	done
	((n > 0))
}

@test "with no account it cannot change users either" {
	with_accounts
	start_daemon
	expect_monitor
	[ "$(field Uid "/proc/$(worker)/status")" = '0 0 0 0' ]
}

@test "started as the unit starts it, as a user with capabilities, it keeps fewer and works" {
	local given=+sys_admin,+bpf,+perfmon,+syslog,+sys_ptrace,+dac_read_search,+checkpoint_restore
	mkdir bin
	install -d -o "$WORKER_UID" "$STATE"
	# shellcheck disable=SC2034
	SOCKET=$STATE/socket
	cp "$PROFD_BUILD/profd" .
	cat >bin/profd <<-END
		#!/bin/sh
		exec $(as "$WORKER_UID") --inh-caps $given --ambient-caps $given '$PWD/profd' "\$@"
	END
	chmod +x bin/profd
	compile nest nest.c
	chmod 700 nest
	PATH=$PWD/bin:$PATH start_daemon
	in_cgroup ./nest
	fold
	expect_exactly ';spin\b' "nest;$MAIN;first;second;burn;spin"
	expect_capabilities CapPrm "/proc/$DAEMON/status" "$FOR_FILES" cap_bpf cap_perfmon "$(admin)"
	expect_capabilities CapPrm "/proc/$(worker)/status"
	# shellcheck disable=SC2046
	run ! $(as "$WORKER_UID") cat "/proc/$DAEMON/maps"
}

@test "each worker is the user profd, confined, and holds nothing of other processes" {
	with_accounts profd
	compile nest nest.c -m32
	start_daemon
	local round pid set
	for round in 1 2; do
		in_cgroup ./nest
		fold
		expect_exactly ';spin\b' "nest;$MAIN;first;second;burn;spin"
		pid=$(worker)
		[ "$(field Uid "/proc/$pid/status")" = "$WORKER_UID $WORKER_UID $WORKER_UID $WORKER_UID" ]
		[ "$(field Gid "/proc/$pid/status")" = "$PROFD_GID $PROFD_GID $PROFD_GID $PROFD_GID" ]
		[ -z "$(field Groups "/proc/$pid/status")" ]
		[ "$(field Seccomp "/proc/$pid/status")" = 2 ]
		for set in CapEff CapPrm CapBnd CapInh CapAmb; do
			expect_capabilities "$set" "/proc/$pid/status"
		done
		[ -z "$(find "/proc/$pid/fd" -lname '/proc/*/mem')" ]
		# shellcheck disable=SC2046
		run ! $(as "$WORKER_UID") cat "/proc/$pid/maps"
		((round == 2)) || kill -KILL "$pid"
		wait_for status_is '.worker.restarts == 1'
	done
}

@test "the history is the worker's alone, and a link planted in it gives nothing away" {
	with_accounts profd
	mkdir -m 700 "$STATE"
	touch precious linked
	ln -s "$PWD/precious" "$STATE/history.db.a"
	ln linked "$STATE/history.db.b"
	start_daemon
	stop_daemon
	[ "$(stat -c %u precious linked | xargs)" = '0 0' ]
	[ "$(stat -c '%u %a' "$STATE" "$STATE/history.db" | xargs)" = "$WORKER_UID 700 $WORKER_UID 600" ]
}

@test "a worker cannot shorten the memory that it shares with the monitor" {
	start_daemon
	run ! truncate -s 0 "$(find "/proc/$DAEMON/fd" -lname '/memfd:profd*')"
	[[ $output == *"not permitted"* ]]
}
