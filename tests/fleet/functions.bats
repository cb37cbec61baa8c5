#!/usr/bin/env bats
# The whole fleet's top, from function_sums. The reference is the same question, put to the stacks.

load fleet

setup() {
	harness_setup
	need_cluster one two
	start_server relay "$FLEET"
	RANGE=(--since "@$THEN" --until "@$((THEN + 7800))")
}

# history SEED MINUTE...: stacks drawn from all that makes a function's total hard to get right.
history() {
	awk -v seed="$1" -v minutes="${*:2}" -v then="$THEN" '
	# The same numbers in every awk.
	function below(n) { return (state = state * 16807 % 2147483647) % n }
	function draw(words, most,    list, n, stack) {
		n = split(words, list, " ")
		for (most = 1 + below(most); most; most--)
			stack = stack ";" list[1 + below(n)]
		return stack
	}
	function add(labels, stack) { print minute "|" 1 + below(9) "|" labels "|" stack }
	BEGIN {
		state = seed
		native = "main walk walk u:server+0x10 k:walk walk@/lib/libtree.so only" seed \
			" read@/lib/libx.so.1.2 read@/lib/libx.so.1.3 read@/opt/libx.so.1.2"
		py = "@/usr/bin/python3.12"
		python = "p:get@/srv/a.py p:get@/srv/b.py p:pay@/srv/a.py j:pay@/srv/a.py long_add" py \
			" gc_collect_main" py " Py_CompileString" py " deflate" py " memset@/lib/libc.so.6"
		for (n = split(minutes, starts, " "); n; n--) {
			minute = then + starts[n] * 60 "|" then + starts[n] * 60 + 60
			print "span|" minute "|10|1"
			for (i = 0; i < 12; i++) {
				add("pid=1 comm=api unit=api.service", "_start" draw(native, 6))
				add("pid=2 comm=job period=" 1000 + seed, "_start" py ";main" py draw(python, 6))
			}
			add("pid=1 comm=api", "t:no-rule" draw(native, 2))
			add("pid=1 comm=api", "t:stack-short" draw(native, 2))
			add("pid=1 comm=api event=heap-alloc period=4096", "_start" draw(native, 3))
			add("pid=3 comm=kthreadd", "")
		}
	}'
}

rows_of() {
	"$@" --json -n all | jq -S '.rows |= sort_by(tojson)'
}

# is_exact OPTION...: the sums answer, and as the stacks do. A selector forces the latter.
is_exact() {
	rm -f relay.selects
	rows_of profctl --fleet "$SERVER" top "${RANGE[@]}" "$@" >flat.json
	grep -q function_sums relay.selects
	! grep -q whole_stack relay.selects || fail "the sums did not answer: $*"
	rows_of fleet top --host '*' "${RANGE[@]}" "$@" >stacks.json
	diff stacks.json flat.json || fail "they differ for: $*"
	expect_json flat.json '.summary | .samples > 0 and (.reductions - ["widened"]) == []'
}

read_samples() {
	grep -q 'FROM samples' relay.selects
}

between() {
	RANGE=(--since "@$((THEN + $1))" --until "@$((THEN + $2))")
}

@test "the sums give each function's self and total in either view, for any range, with no samples read" {
	host_with_history web-1 < <(history 1 0 1 58 59 60 61 90 119 120 121)
	host_with_history web-2 < <(history 2 1 59 60 119 121)
	push web-1 --clickhouse "$FLEET"
	push web-2 --clickhouse "$(url_of two)"
	is_exact
	run -1 read_samples
	expect_json flat.json '(.summary | .hidden_share > 0 and .truncated_share > 0 and .unnamed_share > 0) and
		any(.rows[]; .function == "[garbage collection]" and .total_samples > .samples)'
	is_exact --frames all
	is_exact --by function
	is_exact --by function --frames all --sort total
	is_exact -e heap-alloc
	for range in '3600 7200' '3480 7260' '70 3610' '3659 3661' '3660 7200'; do
		between "${range% *}" "${range#* }"
		is_exact
		run -1 read_samples
	done

	# What the sums do not keep apart is left to the stacks.
	between 0 7800
	for options in '-u api' '--comm job' '-p 1' '--label comm=api' '--focus ^only2$' '--by file' '--by comm,function'; do
		read -ra options <<<"$options"
		diff <(rows_of fleet top "${RANGE[@]}" "${options[@]}") <(rows_of fleet top "${RANGE[@]}" "${options[@]}" --host '*')
	done
	json_is '.summary.hosts == 1 and all(.rows[]; .function != "only1")' fleet top -n all --host web-2 "${RANGE[@]}"
}

@test "the sums stay exact after inserts that are late, repeated, cut short or replaced" {
	host_with_history web-1 < <(history 1 0 1 61 120)
	host_with_history web-2 < <(history 2 0 61 120)
	push web-1 --clickhouse "$FLEET"
	is_exact

	# Its first window arrives with no sums, as when a pusher dies. Then it arrives twice more.
	echo half >relay.function_sums
	pusher web-2
	start_helper web-2-push "${PUSHER[@]}" --backfill 1d --clickhouse "$SERVER"
	wait_for test -e relay.stuck
	stop_helper web-2-push KILL || true
	is_exact
	read_samples
	expect_json flat.json '.summary.hosts == 2'
	echo twice >relay.function_sums
	push web-2 --clickhouse "$SERVER"
	is_exact
	cp flat.json once.json
	rm -r web-{1,2}/cursors
	push web-1 --clickhouse "$FLEET"
	push web-2 --clickhouse "$FLEET"
	for shard in one two; do
		sql "$shard" 'OPTIMIZE TABLE profd_shard.function_sums FINAL'
	done
	is_exact
	diff once.json flat.json
	is_exact --frames all

	# Other samples take the place of a host's. Then come windows that start before the range.
	host_with_history web-3 < <(history 3 0 61 120)
	push web-3 --clickhouse "$FLEET" --host web-2
	is_exact
	expect_json flat.json '[.rows[].function | select(startswith("only"))] | sort == ["only1", "only3"]'
	rm -r web-3/cursors
	push web-3 --clickhouse "$FLEET" --interval 1h
	between 3660 7230
	is_exact --by function

	# With nothing to take them back by, the sums are not believed.
	for shard in one two; do
		sql "$shard" 'TRUNCATE TABLE profd_shard.samples'
	done
	json_is '.summary.samples == 0' fleet top "${RANGE[@]}"
}

@test "a runtime that one host's stacks give away is known in another's too" {
	local all="$THEN|$((THEN + 60))" py=@/usr/bin/python3.11 own=@/usr/bin/uwsgi
	local collect="_start$py;p:pay@/a.py;PyList_New$py;u:py+0x1$py;u:py+0x2$py"
	host_with_history web-1 <<-END
		span|$all|0|0
		$all|1|comm=job|$collect;u:py+0x3$py;u:py+0x4$py
		$all|2|comm=web|_start$own;Py_RunMain$own;p:get@/b.py
	END
	host_with_history web-2 <<-END
		span|$all|0|0
		$all|10|comm=job|$collect
		$all|20|comm=web|worker$own;p:get@/b.py;long_add$own
	END
	push web-1 --clickhouse "$FLEET"
	push web-2 --clickhouse "$FLEET"
	is_exact
	expect_json flat.json '[.rows[] | select(.samples > 0) | [.function, .samples]] | sort ==
		[["[garbage collection]", 11], ["get (b.py)", 22]]'
	is_exact --frames all
}

# is_running COUNT [ROWS]: that many statements have read at least so many rows.
is_running() {
	[[ $(sql one "SELECT count() FROM system.processes WHERE query_id LIKE 'profctl-%' AND read_rows >= ${2:-0}
		AND position(query, 'function_sums') > 0") == "$1" ]]
}

@test "an interrupted profctl ends its statement, as a user that may only read" {
	DATABASE=system sql one 'CREATE DATABASE endless'
	DATABASE=endless sql one 'CREATE TABLE windows AS solo.windows'
	DATABASE=endless sql one "INSERT INTO windows (start, seconds, host) VALUES ($THEN, 60, 'web')"
	DATABASE=endless sql one "CREATE VIEW function_sums AS SELECT toUInt8(sleep(0.05)) AS minutes, now() AS start,
		'' AS event, minutes AS weight_unit, minutes AS kind, minutes AS shown_in, number AS id, start AS window_start,
		id AS self_count, id AS self_weight, id AS callees_count, id AS callees_weight FROM system.numbers"
	echo "reader:$PASSWORD" >credentials
	local signal status
	for signal in INT TERM; do
		# The shell's background jobs ignore SIGINT.
		start_helper profctl env --default-signal=INT profctl --fleet "$FLEET/?database=endless" \
			--credentials credentials top "${RANGE[@]}"
		# ClickHouse 18 lists a statement while it plans it, but cannot end it then.
		wait_for is_running 1 1000
		status=0
		stop_helper profctl "$signal" || status=$?
		[[ $(kill -l "$status") == "$signal" ]]
		wait_for is_running 0
	done
}
