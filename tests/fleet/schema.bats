#!/usr/bin/env bats
# The tables over time: the upgrade from a release, and expiry.

load fleet

setup() {
	harness_setup
	RANGE=(--since "@$THEN" --until "@$((THEN + 3600))")
}

# store_rows NAME DATABASE EPOCH: those of the release, as if of that time.
store_rows() {
	sed "s/THEN/$3/g; s/TODAY/$(($3 / 86400))/" "$BATS_TEST_DIRNAME/0.1.0/rows.sql" >rows.sql
	SCHEMAS=. run_schema "$1" "$2" rows.sql
}

# costs_are SAMPLES PACK PAY
costs_are() {
	json_is ".summary.samples == $1 and ([.rows[] | select(.function | test(\"^(pack|pay)\")) |
		[.function, .samples, .total_samples]] | sort) == [[\"pack\", 0, $2], [\"pay (app.py)\", $3, $3]]" \
		fleet top "${RANGE[@]}"
}

stored_rows() {
	local table
	for table in windows samples stacks frames; do
		sql one "SELECT * FROM $table FINAL"
	done | sort
}

has_rows() {
	[[ $(sql one "SELECT count() FROM $1") == "$2" ]]
}

@test "the tables of 0.1.0 are upgraded whole, by a step that may be cut short or repeated" {
	have_clickhouse || cannot_run "ClickHouse is not unpacked; run make deps check-fleet"
	SCHEMAS=$BATS_TEST_DIRNAME/0.1.0 start_cluster one two
	FLEET=$(url_of one)
	store_rows one profd "$THEN"
	wait_for has_rows windows 3
	wait_for has_rows samples 6
	wait_for has_rows stacks 2
	wait_for has_rows frames 7
	stored_rows >before
	costs_are 660 600 60

	# It is cut short after each statement in turn, on one server and then on the other.
	local server file n
	for server in one two; do
		for file in profd_shard/tables.sql profd/distributed.sql; do
			for n in $(seq "$(grep -c '^CREATE' "$SCHEMAS/${file#*/}")"); do
				sed 's/--.*//' "$SCHEMAS/${file#*/}" | awk -v RS=';' -v ORS=';' "NR <= $n" >part.sql
				SCHEMAS=. run_schema "$server" "${file%/*}" part.sql
			done
		done
	done
	stored_rows | diff before -
	costs_are 660 600 60

	# One host sends its old minute again, and a new one.
	local py=@/usr/bin/python3.12 all="$THEN|$((THEN + 120))"
	host_with_history web-1 <<-END
		span|$all|20|2
		$all|200|pid=100 comm=api unit=api.service|_start;main;pack;pack;deflate@/lib/libz.so.1
		$all|20|pid=200 comm=job|_start$py;p:pay@/srv/app.py;long_add$py
	END
	push web-1 --clickhouse "$FLEET" --label region=eu
	costs_are 770 700 70
	for server in one two; do
		run_schema "$server" profd_shard tables.sql
		run_schema "$server" profd distributed.sql
	done
	costs_are 770 700 70

	# On one node. The programs are upgraded first.
	FLEET="$FLEET/?database=solo"
	store_rows one solo "$THEN"
	rm -r web-1/cursors
	says 0 'run tables.sql again' push web-1 --clickhouse "$FLEET" --label region=eu
	costs_are 770 700 70
	run_schema one solo tables.sql
	costs_are 770 700 70
}

is_all_recent() {
	local DATABASE=solo
	has_rows windows 3 && has_rows samples 6 && has_rows function_sums 1 && has_rows 'stacks FINAL' 2 &&
		has_rows 'frames FINAL' 7
}

@test "expiry takes what is over a month old from every table, and leaves 30 days whole" {
	need_cluster one
	local old=$((THEN - 35 * 86400)) kept=$((EPOCHSECONDS - 29 * 86400))
	store_rows one solo "$old"
	store_rows one solo "$kept"
	export DATABASE=solo
	sql one "INSERT INTO function_sums (minutes, start, event, self_count) VALUES (1, $old, 'x', 1), (1, $kept, 'x', 1)"
	sql one "INSERT INTO stacks (id, last_used) VALUES (1, $((old / 86400)))"
	sql one "INSERT INTO frames (id, last_used) VALUES (1, $((old / 86400)))"
	run_schema one solo expire.sql
	wait_for is_all_recent
	FLEET="$(url_of one)/?database=solo" RANGE=(--since "@$old")
	costs_are 660 600 60
}
