#!/usr/bin/env bats
# The events beside CPU time, in the confined service, on the whole machine.

load guest

UPROBE=uprobe:/mnt/nest:second
TRACEPOINT=tracepoint:sched:sched_process_exec

# has_weight EVENT UNIT PATTERN FEWEST
has_weight() {
	fold -e "$1" -u "$2" && expect_some "$3" "$4"
}

turn_on_every_kind() {
	cp /etc/profd.conf saved.conf
	at_end "cp $PWD/saved.conf /etc/profd.conf; systemctl restart profd"
	echo "event = off-cpu, heap, page-faults, $UPROBE, $TRACEPOINT" >>/etc/profd.conf
	systemctl restart profd
}

count_verified() {
	grep -hsoP '^verified_insns:\s*\K\d+' /proc/"$(property MainPID)"/fdinfo/*
}

# The kernel refuses a program at a million, and another compiler's code may need far more than ours.
@test "the verifier processes under 300,000 instructions for each BPF program" {
	local counts count
	# The program that looks at waits is loaded only while off-cpu is off.
	mapfile -t counts < <(count_verified)
	turn_on_every_kind
	mapfile -t -O "${#counts[@]}" counts < <(count_verified)
	echo "# instructions processed: ${counts[*]}" >&3
	((${#counts[@]} >= 9))
	for count in "${counts[@]}"; do
		((count > 0 && count < 300000))
	done
}

# keeper_has EVENT PROGRAM [SELECTOR...]
keeper_has() {
	profctl top -e "$1" -u keeper --label "program=$2" --label parent=keeper.sh "${@:3}" --json >top.json
	(($(jq .summary.weight top.json) > 0))
}

# A slow guest may fill a ring, so there are several to try.
old_sleeper_is_seen_killed() {
	local sleepers
	read -ra sleepers </proc/"$(property MainPID keeper)"/task/"$(property MainPID keeper)"/children || true
	kill -KILL "${sleepers[0]}"
	keeper_has exits sleep --label signal=KILL
}

@test "starts and exits have their programs, also those that are older than profd" {
	echo 'for i in 1 2 3 4 5 6; do sleep 1000 & done; while :; do sleep 2; /mnt/nest 1; done' >keeper.sh
	start_unit keeper sh "$PWD/keeper.sh"
	systemctl restart profd
	eventually old_sleeper_is_seen_killed
	eventually keeper_has exits nest --label status=0
	eventually keeper_has starts nest
}

@test "every kind of event gives whole stacks" {
	start_unit asleep sleep 1000
	turn_on_every_kind
	eventually has_weight off-cpu asleep '^sleep;[^[][^;]*;__libc_start_main;.*;clock_nanosleep;.*_\[k\]$' 1000000

	start_unit probed sh -c '/mnt/nest 1; /mnt/nest 1; /mnt/nest 1; sleep 1000'
	eventually has_weight "$UPROBE" probed "^nest;$MAIN;first;second\$" 3
	(($(weight) == 3))
	has_weight "$TRACEPOINT" probed '^nest;.*execve\w*_\[k\]' 3
	has_weight page-faults probed '^nest;.*;dl_main\b|^nest;[^[]' 30
	eventually has_weight off-cpu probed '^sh;[^[][^;]*;__libc_start_main;.*;do_wait_\[k\]' 1000

	# shellcheck disable=SC2016
	start_unit hoard -E LD_PRELOAD=/usr/lib/profd/libprofd-heap.so perl -e '$$x = "a"; $$x x= 40e6; sleep'
	eventually has_weight heap-live hoard '^perl;_start;.*;perl_run;' 40000000
	status_is '.samples | .taken == .kept + .idle + .lost'
}

@test "the verifier takes the programs of record -p, which follows a later child" {
	mkfifo go finished
	sh -c 'read -r _ <go; /mnt/nest 1; echo >finished; exec sleep 1000' 3>&- &
	at_end "kill $!"
	profctl record -p $! -e off-cpu -e "$UPROBE" -o family.profd -- \
		sh -c '/mnt/nest 1; echo >go; read -r _ <finished'
	fold -i family.profd -e "$UPROBE"
	(($(weight) == 1))
}

@test "by default, looks find whole stacks, and a quota on cgroup v2" {
	start_unit dozing sleep 1000
	start_unit held --property CPUQuota=5% sh -c 'while :; do :; done'
	has_waited() {
		fold -e off-cpu -u "$1" --label "wait=$2" && expect_some "$3"
	}
	eventually has_waited dozing sleep '^sleep;[^[][^;]*;__libc_start_main;.*;clock_nanosleep;.*_\[k\]$'
	eventually has_waited held throttled '\[waiting for CPU\]$'
}

@test "OpenTelemetry's contexts label CPU time and waits" {
	start_unit traced /mnt/otel
	has_route() {
		fold -e "$1" -u traced --label service.name=shop --label "route=$2" && expect_some "$3"
	}
	eventually has_route cpu /checkout ';checkout;'
	eventually has_route off-cpu /sleep ';sleeper;'
}

@test "a look finds the names of a blocked Python" {
	start_unit napping python3 -c $'import time\ndef nap(): time.sleep(1000)\nnap()'
	eventually has_weight off-cpu napping ';<module> \(<string>\);nap \(<string>\);.*clock_nanosleep' 1
}
