#!/bin/bash
# Measures one ClickHouse server with the data of a made-up fleet; see fleet.c.
# usage: fleet.sh BUILD [HOSTS [MINUTES]], where MINUTES divides 60 and is at least 2
set -euo pipefail
# shellcheck source=tests/fleet/clickhouse.bash
source "$(dirname "$0")/../fleet/clickhouse.bash"

build=$1 hosts=${2:-1000} minutes=${3:-10}
((minutes > 1 && 60 % minutes == 0)) || { sed -n 's/^# usage/usage/p' "$0" >&2 && exit 2; }
end=$((EPOCHSECONDS / 3600 * 3600))
start=$((end - minutes * 60))
DATABASE=solo
CLICKHOUSE_HOME=$(mktemp -d)
trap 'kill_clickhouse bench; rm -r "$CLICKHOUSE_HOME"' EXIT
TIMEFORMAT='%3R %3U %3S'

kb_of() {
	sql bench "SELECT intDiv(sum(bytes_on_disk), 1000) FROM system.parts
		WHERE active AND database = 'solo' AND table IN ($1)"
}

server_ticks() {
	awk '{ print $14 + $15 }' "/proc/$(<"$CLICKHOUSE_HOME/bench/pid")/stat"
}

rows_read() {
	sql bench 'SYSTEM FLUSH LOGS'
	sql bench 'SELECT sum(read_rows) FROM system.query_log'
}

wait_for_merges() {
	while sleep 1 && (($(sql bench 'SELECT count() FROM system.merges'))); do :; done
}

# ask MINUTES VERB...: about that many minutes before the end.
ask() {
	"$build/profctl" --fleet "$url&log_queries=1" "${@:2}" -S "@$((end - $1 * 60))" -U "@$end" \
		>"$CLICKHOUSE_HOME/answer" 2>"$CLICKHOUSE_HOME/said" || ! cat "$CLICKHOUSE_HOME/said" >&2
}

# measure RUNS NOTE MINUTES VERB...: prints the median run.
measure() {
	local run ticks rows times
	for ((run = 0; run < $1; run++)); do
		rows=$(rows_read) ticks=$(server_ticks)
		times=$({ time ask "${@:3}"; } 2>&1) || ! echo "$times" >&2 || exit
		echo "$times $(($(server_ticks) - ticks)) $(($(rows_read) - rows))"
	done | sort -n | awk -v middle=$((($1 + 1) / 2)) -v hz="$(getconf CLK_TCK)" -v minutes="$3" -v what="${*:4}$2" '
		NR == middle { printf "%7.2f %8.2f %9.2f %11d %8d  %s\n", $1, $4 / hz, $2 + $3, $5, minutes, what }'
}

# shifts_within MINUTES: a row for each earlier stretch as long as the real one, "back" seconds before it.
shifts_within() {
	echo "ARRAY JOIN arrayMap(i -> toUInt32((i + 1) * $((minutes * 60))), range($(($1 / minutes - 1)))) AS back"
}

# The windows and the sums of a whole day, as if those minutes had come again and again. The samples
# would be 88 GB, and top does not read them.
extend_to_a_day() {
	local real="start >= toDateTime($start)" columns='event, weight_unit, kind, shown_in'
	local sums="INSERT INTO function_sums (minutes, start, $columns, id, window_start, self_count,
		self_weight, callees_count, callees_weight)"
	local copies="$((60 / minutes)) - (hours = 0)"
	sql bench "INSERT INTO windows SELECT start - back, seconds, host, batch + back, sent_ns, sampled_ns, cpus,
		kept, idle, lost, losses FROM windows $(shifts_within 1440) WHERE $real"
	sql bench "$sums SELECT 60, toDateTime(toUInt32(start) - hours * 3600), $columns, id, window_start,
		self_count * ($copies AS n), self_weight * n, callees_count * n, callees_weight * n
		FROM (SELECT * FROM function_sums FINAL WHERE minutes = 60 AND kind != 0) ARRAY JOIN range(24) AS hours"
	sql bench "$sums SELECT 60, toDateTime(intDiv(toUInt32(start), 3600) * 3600), '', 0, 0, 0, batch, start, 1, 0, 0, 0
		FROM windows WHERE NOT $real"
	# Only the last hour gets its minutes.
	((minutes == 60)) ||
		sql bench "$sums SELECT 1, start - back, $columns, kind = 0 ? id + back : id, kind = 0 ? window_start - back : window_start,
			self_count, self_weight, callees_count, callees_weight
			FROM (SELECT * FROM function_sums FINAL WHERE minutes = 1) $(shifts_within 60)"
}

# As while a pusher is between its last two inserts.
add_window_with_no_sums() {
	sql bench "INSERT INTO windows SELECT start, seconds, 'late', 1, sent_ns, sampled_ns, cpus, kept, idle, lost, losses
		FROM windows WHERE host = 'host-0001' AND start = toDateTime($start)"
	sql bench "INSERT INTO samples SELECT start, seconds, 'late', 1, part, event, weight_unit, period, pid, uid, comm, unit,
		cgroup, container, label_keys, label_values, total_count, total_weight, stack_ids, leaf_ids, counts, weights
		FROM samples WHERE host = 'host-0001' AND start = toDateTime($start)"
}

start_cluster bench
url="$(url_of bench)/?database=solo"
"$build/tests/bench/fleet" &
sizing=$!
"$build/tests/bench/fleet" "$url" "$hosts" "$minutes" "$end" 0 &
"$build/tests/bench/fleet" "$url" "$hosts" "$minutes" "$end" 1
wait $!
wait "$sizing"
echo "ClickHouse $(sql bench 'SELECT version()'), $hosts hosts, $minutes minutes, filled in $SECONDS s"
ask 1 top --by host # so that there is a log

printf '%7s %8s %9s %11s %8s\n' 'wall s' 'server s' 'profctl s' 'rows read' minutes
measure 1 ', straight after the inserts' "$minutes" top
wait_for_merges
measure 3 '' "$minutes" top
while read -ra words; do
	measure 3 '' "$minutes" "${words[@]}"
done <<-'END'
	top --by host
	timeline --by unit --step 1m
	top --host host-0007
	top -u svc7
	top --by host --focus ::method77$
END
measure 1 ', which reads every stack' "$minutes" top --json --host '*'
by_stacks=$(jq -c '.summary.weight, [.rows[].weight]' "$CLICKHOUSE_HOME/answer")
ask "$minutes" top --json
[[ $(jq -c '.summary.weight, [.rows[].weight]' "$CLICKHOUSE_HOME/answer") == "$by_stacks" ]] ||
	{ echo 'the sums and the stacks disagree' >&2 && exit 1; }
stored="stored per host per day: $(($(kb_of "'windows', 'samples'") * 1440 / minutes / hosts)) kB
stored for the fleet per day: $(($(kb_of "'function_sums'") * 1440 / minutes / 1000)) MB of function sums
stored once: $(sql bench 'SELECT uniqExact(id) FROM stacks') stacks in $(kb_of "'stacks', 'frames'") kB"

extend_to_a_day
wait_for_merges
for range in 59 60 360 1440; do
	measure 3 '' "$range" top
done
add_window_with_no_sums
measure 3 ', with one window to correct' "$minutes" top
echo "hourly sums in the day: $(sql bench 'SELECT count() FROM function_sums WHERE minutes = 60') rows"
echo "$stored"
