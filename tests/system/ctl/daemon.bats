#!/usr/bin/env bats
# profctl's verbs against a live daemon.

load ../harness
load ctl

setup() {
	harness_setup
	compile nest nest.c
}

@test "status accounts for every sample, in words" {
	start_daemon
	in_cgroup ./nest
	ctl status >words
	grep -qE '^profd [0-9.]+ is running' words
	grep -qF "Sampling: the cgroup $CGROUP, on" words
	read -r _ taken _ _ kept _ _ idle _ _ lost _ < <(grep ' Samples: ' words | tr -d ,)
	((kept > 0 && taken == kept + idle + lost))
}

@test "every verb gives the same count from the daemon and from its export" {
	start_daemon
	in_cgroup ./nest
	ctl export --comm nest -o nest.profd
	count=$(ctl top -i nest.profd --json | jq .summary.samples)
	((count > 0))
	for verb in top query stats timeline; do
		json_is ".summary.samples == $count" ctl "$verb" --comm nest
	done
	json_is '.rows[0].function == "spin"' ctl top --no-inline
	json_is '.summary | (.end_ns - .start_ns) / 1e9 | round == 300' ctl top
	json_is '.rows[0].cores == null and ([.rows[1:][].start_ns / 1e9 | round % 10] | unique) == [0]' ctl timeline
}

@test "an idle cgroup, a wrong name and a time before the daemon are told apart" {
	start_daemon
	says 0 'the machine was idle' ctl top
	in_cgroup ./nest
	says 0 'nothing matched' ctl top --comm nobody
	says 0 'profd was off then' ctl top -S -2h -U -1h
}

@test "diff finds the function that started at a moment" {
	start_daemon
	sleep 0.2
	moment=$EPOCHREALTIME
	in_cgroup ./nest
	json_is '.rows[0] | .function == "spin" and .before == 0 and (.within_noise | not)' \
		ctl diff --at "@$moment"
}

@test "a user who is shown only their own processes is told so" {
	start_daemon
	in_cgroup ./nest
	cp "$PROFD_BUILD/profctl" .
	chmod 755 . profctl
	local stranger=(setpriv --reuid 65534 --regid 65534 --clear-groups ./profctl --socket profd.sock)
	says 0 'Only your own processes are shown' "${stranger[@]}" top
	json_is '.summary | .own_only and .empty == "no-match"' "${stranger[@]}" top
	json_is '.summary.own_only == false' ctl top
}
