#!/usr/bin/env bats
# profd's history as the spool: what happens to it while the pusher is away.

load fleet

setup() {
	harness_setup
	need_cluster one
	RANGE=(--since "@$THEN" --until "@$((THEN + 7200))")
}

# busy FROM TO: seconds after $THEN, with a sample in each.
busy() {
	echo "span|$((THEN + $1))|$((THEN + $2))|0|0"
	echo "$((THEN + $1))|$((THEN + $2))|$(($2 - $1))|pid=7 comm=api|main;serve"
}

# What profd does to the oldest history of a full store.
keep_only_level() {
	stop_helper web-profd
	sqlite3 web/history/history.db "DELETE FROM parts WHERE level < $1 AND parent != 0"
	start_host web
}

window_lengths() {
	sql one "SELECT seconds FROM windows FINAL
		WHERE seconds > 0 AND start < toDateTime($((THEN + 7200))) ORDER BY start" | xargs
}

has_totals() {
	json_is ".summary | .samples == $1 and .sampled_ns == ${1}e9" fleet top "${RANGE[@]}"
}

@test "a summary takes the place of the windows of its time that were sent before" {
	host_with_history web < <(busy 17 4000)
	push web --clickhouse "$FLEET"
	has_totals 3983

	# The pusher had sent three minutes, and died before it noted the third.
	sql one "ALTER TABLE profd_shard.windows DELETE WHERE start >= toDateTime($((THEN + 180)))"
	wait_for has_totals 163
	for level in 2 3; do
		keep_only_level "$level"
		set_cursor web clickhouse $((THEN + 120))
		push web --clickhouse "$FLEET"
		has_totals 3983
	done
	[[ $(window_lengths) == '3600 420' ]]
	json_is '.summary | .samples == 3583 and .reductions == ["widened"]' fleet top -S "@$((THEN + 3000))" -U "@$((THEN + 3060))"
	push_status_is web '.clickhouse | .up_to_date and .expired_ns == 0' --clickhouse "$FLEET"

	rm -r web/cursors
	push web --clickhouse "$FLEET"
	has_totals 3983
}

@test "history that has expired is counted, and a time when profd was off is not" {
	host_with_history web < <(busy 0 120 && busy 1800 1920)
	set_cursor web clickhouse $((THEN - 7200))
	says 0 '2 h of history will never be sent' push web --clickhouse "$FLEET"
	has_totals 240
	push_status_is web '.clickhouse | .expired_ns == 7200e9 and .up_to_date' --clickhouse "$FLEET"
	run -0 "${PUSHER[@]}" --status --clickhouse "$FLEET"
	grep -q '^clickhouse: up to date, lag .*; 2 h of history expired unsent$' <<<"$output"
}

@test "the first start goes back as far as the backfill, and a new interval waits for the hour" {
	host_with_history web < <(busy 0 7200)
	push web --clickhouse "$FLEET" --interval 1h --backfill "$((EPOCHSECONDS - THEN - 4000))s"
	has_totals 3600
	push_status_is web '.clickhouse.expired_ns == 0' --clickhouse "$FLEET"

	set_cursor web clickhouse $((THEN + 3480))
	push web --clickhouse "$FLEET" --interval 1h
	has_totals 3720
	[[ $(window_lengths) == '60 60 3600' ]]
}

@test "a cursor that is lost while the interval grows leaves none of the shorter windows" {
	host_with_history web < <(busy 0 900)
	for interval in 1m 5m; do
		rm -rf web/cursors
		push web --clickhouse "$FLEET" --interval "$interval"
	done
	has_totals 900
	[[ $(window_lengths) == '300 300 300' ]]
}

@test "a cursor that is ahead of the clock goes back" {
	start_host web
	set_cursor web clickhouse $((THEN + 86400))
	says 0 'the clock has stepped back' push web --clickhouse "$FLEET"
}

@test "nothing is passed over while a setting, the schema, profd or the state directory is wrong" {
	host_with_history web < <(busy 0 120)
	echo pusher:sesame >credentials
	says 1 'status 401' push web --clickhouse "$FLEET" --clickhouse-credentials credentials
	says 1 "doesn't exist" push web --clickhouse "$FLEET/?database=default"
	says 1 'profd is not running' push web --clickhouse "$FLEET" --socket none
	run -1 "${PUSHER[@]}" --status --clickhouse "$FLEET"
	grep -q '^clickhouse: behind, lag . h.*profd is not running' <<<"$output"
	says 1 'another profd-push is using web/cursors' \
		flock web/cursors/lock "${PUSHER[@]}" --clickhouse "$FLEET"
	mkdir web/cursors/clickhouse.json.new
	printf '\xef\xbb\xbfpusher:%s\r\n\r\n' "$PASSWORD" >credentials
	says 1 'cannot write web/cursors/clickhouse.json' push web --clickhouse "$FLEET" --clickhouse-credentials credentials
	rmdir web/cursors/clickhouse.json.new
	push web --clickhouse "$FLEET" --clickhouse-credentials credentials
	has_totals 120

	echo '{"sent_until_ns": 1' >web/cursors/clickhouse.json
	says 1 'clickhouse.json is damaged; remove it' push web --clickhouse "$FLEET"
	run -1 grep -F -e sesame -e "$PASSWORD" "$PUSH_LOG"
}

@test "a user who sees only a part of the host sends nothing" {
	host_with_history web < <(busy 0 120)
	cp "$(command -v profd-push)" .
	chmod -R a+rX . && mkdir -m 777 web/cursors && chmod 666 web/socket
	pusher web
	says 1 'add it to the group profd' setpriv --reuid 65534 --regid 65534 --clear-groups \
		./profd-push "${PUSHER[@]:1}" --once --backfill 1d --clickhouse "$FLEET"
	[[ $(sql one 'SELECT count() FROM windows') == 0 ]]
}
