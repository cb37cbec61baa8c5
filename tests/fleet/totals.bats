#!/usr/bin/env bats
# Three sampling hosts and two shards: whatever fails, the fleet has exactly what the hosts have.

load fleet

HOSTS=(alpha beta gamma)

start_pusher() {
	pusher "$1"
	start_helper "$1-push" "${PUSHER[@]}" --interval 1s --clickhouse "$2"
}

work() {
	local host
	for host in "${HOSTS[@]}"; do
		BELOW=$host in_cgroup ./nest
		BELOW=$host/build in_cgroup gcc -O2 -c -o /dev/null "$PROGRAMS/shares.c" -D_GNU_SOURCE
	done
}

has_sent_until() {
	[[ $(jq ".sent_until_ns / 1e9 >= $2" "$1/cursors/clickhouse.json" 2>&1) == true ]]
}

# fleet_is_the_sum_of_its_hosts [SELECTOR...]: up to now, or with selectors, up to the same moment again.
fleet_is_the_sum_of_its_hosts() {
	local host
	(($#)) || UNTIL=$((EPOCHSECONDS + 1))
	local range=(--since "@$START" --until "@$UNTIL" --no-inline "$@")
	for host in "${HOSTS[@]}"; do
		wait_for has_sent_until "$host" "$UNTIL"
		on "$host" export --format folded "${range[@]}" >"$host.folded"
		on "$host" top --by comm --json "${range[@]}" | jq --arg host "$host" '.summary | [$host, .samples, .weight]'
	done >hosts.json
	grep -q '^cc1;.*;toplev::main' gamma.folded

	fleet export --format folded "${range[@]}" >fleet.folded
	# Each host rounds its own microseconds.
	[[ $* == *wall ]] || diff <(cat ./{alpha,beta,gamma}.folded | sum_folded) <(sum_folded <fleet.folded)
	fleet top --by host --json "${range[@]}" >fleet.json
	diff <(jq -c . hosts.json) <(jq -c '.rows[] | [.labels.host, .samples, .weight]' fleet.json | sort)
	expect_json fleet.json '.summary | .hosts == 3 and .reductions == []'
	diff <(fleet top --json -n all "${range[@]}" | jq -c '.summary, .rows[]' | sort) \
		<(fleet top --json -n all --host '*' "${range[@]}" | jq -c '.summary, .rows[]' | sort)
	fleet top --by program --label program=cc1 --label parent=gcc --json "${range[@]}" >programs.json
	expect_json programs.json '.rows | map(.labels.program) == ["cc1"]'
}

# kill_during TABLE FAULT: alpha's pusher dies while that insert is under way, and is started again.
kill_during() {
	echo "$2" >"relay.$1"
	BELOW=alpha in_cgroup ./nest
	wait_for test -e relay.stuck
	stop_helper alpha-push KILL || true
	rm relay.stuck
	start_pusher alpha "$SERVER"
}

@test "the totals are exact, also after a shard has crashed and a pusher was killed mid-request" {
	need_cluster one two
	compile nest nest.c
	START=$EPOCHSECONDS
	for host in "${HOSTS[@]}"; do
		start_host "$host" -F 999 -e off-cpu -e page-faults
	done
	start_server relay "$(url_of one)"
	start_pusher alpha "$SERVER"
	start_pusher beta "$(url_of one)"
	start_pusher gamma "$(url_of two)"
	work
	fleet_is_the_sum_of_its_hosts
	for shard in one two; do
		(($(sql "$shard" 'SELECT count() FROM profd_shard.samples') > 0))
		(($(sql "$shard" "SELECT count() FROM profd_shard.samples WHERE event IN ('starts', 'exits')") == 0))
	done

	kill_clickhouse two
	work
	wait_for grep -q 'no answer from.*the lag is' gamma-push.log
	wait_for grep -q 'status 500.*the lag is' beta-push.log
	push_status_is gamma '.clickhouse | .up_to_date == false and (.error | test("no answer"))' --clickhouse "$FLEET"
	says 1 'cannot ask the fleet' fleet top
	start_clickhouse two
	fleet_is_the_sum_of_its_hosts

	kill_during samples half
	kill_during samples whole
	kill_during windows whole
	echo twice | tee relay.{frames,stacks,samples,windows,function_sums}
	work
	fleet_is_the_sum_of_its_hosts
	[[ ! -s relay.samples && ! -s relay.stacks ]]
	fleet_is_the_sum_of_its_hosts -e page-faults
	fleet_is_the_sum_of_its_hosts -e wall

	for host in "${HOSTS[@]}"; do
		push_status_is "$host" '.clickhouse | .up_to_date and .expired_ns == 0' --clickhouse "$FLEET"
		stop_helper "$host-push"
	done
}

@test "memory that is held is in every window, however short, and is not summed over them" {
	need_cluster one two
	START=$EPOCHSECONDS
	start_host alpha -e heap
	start_pusher alpha "$FLEET"
	# shellcheck disable=SC2016 # Perl's variables
	BELOW=alpha spawn env LD_PRELOAD="$PROFD_BUILD/libprofd-heap.so" \
		perl -e '$held = "x" x $ARGV[0]; open F, ">ready"; sleep 60' 50000000
	wait_for test -e ready
	local end range ready=$EPOCHSECONDS
	wait_for has_sent_until alpha $((ready + 5))
	for end in $(seq $((ready + 2)) $((ready + 5))); do
		range=(-e heap-live --by comm --since "@$START" --until "@$end")
		json_is '.summary.weight >= 50e6' on alpha top "${range[@]}"
		json_is ".summary | .weight == $(jq .summary.weight out.json) and .weight_unit == \"held-bytes\"" \
			fleet top "${range[@]}"
	done
}
