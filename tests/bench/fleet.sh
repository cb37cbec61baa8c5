#!/bin/bash
# Measures one ClickHouse server with the data of a made-up fleet; see fleet.c.
# usage: fleet.sh BUILD [HOSTS [MINUTES]]
set -euo pipefail
# shellcheck source=tests/fleet/clickhouse.bash
source "$(dirname "$0")/../fleet/clickhouse.bash"

build=$1 hosts=${2:-1000} minutes=${3:-10}
end=$((EPOCHSECONDS / 3600 * 3600))
DATABASE=solo
CLICKHOUSE_HOME=$(mktemp -d)
trap 'kill_clickhouse bench; rm -r "$CLICKHOUSE_HOME"' EXIT

bytes_of() {
	sql bench "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = 'solo' AND table IN ($1)"
}

# median_ms MINUTES VERB...: of three runs, from start to exit.
median_ms() {
	local start
	for _ in 1 2 3; do
		start=${EPOCHREALTIME/[.,]/}
		"$build/profctl" --fleet "$url" "${@:2}" -S "@$((end - $1 * 60))" -U "@$end" >/dev/null 2>"$CLICKHOUSE_HOME/said" ||
			! cat "$CLICKHOUSE_HOME/said" >&2 || return
		echo $(((${EPOCHREALTIME/[.,]/} - start) / 1000))
	done | sort -n | sed -n 2p
}

time_queries() {
	local words short long
	printf '%8s %8s\n' '5 min' "$minutes min"
	while read -ra words; do
		short=$(median_ms 5 "${words[@]}")
		long=$(median_ms "$minutes" "${words[@]}")
		printf '%5d ms %5d ms  %s\n' "$short" "$long" "${words[*]}"
	done <<-'END'
		top --by host
		timeline --by unit --step 1m
		top --host host-0007
		top -u svc7
		top
		top --by host --focus ::method77$
	END
}

start_cluster bench
url="$(url_of bench)/?database=solo"
"$build/tests/bench/fleet" "$url" "$hosts" "$minutes" "$end"
for table in windows samples stacks frames; do
	sql bench "OPTIMIZE TABLE $table FINAL"
done
echo "ClickHouse $(sql bench 'SELECT version()'), $hosts hosts, $minutes minutes," \
	"$(sql bench 'SELECT sum(length(counts)) FROM samples') sums"
echo "stored per host per day: $(($(bytes_of "'windows', 'samples'") * 1440 / minutes / hosts / 1000)) kB"
echo "stored once: $(sql bench 'SELECT count() FROM stacks') stacks in $(($(bytes_of "'stacks', 'frames'") / 1000)) kB"
time_queries
