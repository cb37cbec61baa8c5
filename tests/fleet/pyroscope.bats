#!/usr/bin/env bats
# Pushing to Pyroscope, for which pyroscope.py stands in.

load fleet

setup() {
	harness_setup
	START=$((EPOCHSECONDS / 60 * 60 - 600))
	MINUTE="$START|$((START + 60))"
}

# taken_is JQ-CONDITION: about the list of all that the server has taken.
taken_is() {
	jq --slurp . taken.json >all.json
	expect_json all.json "$1"
}

requests_are() {
	jq --slurp . requests.json >all.json
	expect_json all.json "$1"
}

three_services() {
	host_with_history web <<-END
		span|$MINUTE|0|0
		$MINUTE|1|comm=a|main
		$MINUTE|20|comm=b|main
		$MINUTE|300|comm=c|main
	END
}

@test "each event and service becomes a profile that Go's pprof reads" {
	local api='comm=api pid=100 unit=api.service'
	host_with_history web <<-END
		span|$MINUTE|0|0
		$MINUTE|600|$api route=/pay container_name=api pod=web-7d9|main;p:View.get@/srv/app.py;j:hot;k:vfs_write
		$MINUTE|50|$api period=20000000 pid=101 bad-key=1|t:no-rule;parse
		$MINUTE|90|$api event=off-cpu period=2500000|main;k:schedule
		$MINUTE|30|$api event=heap-alloc period=4096|main;malloc
		$MINUTE|20|$api event=tracepoint:sched:sched_switch period=1|main
		$MINUTE|5|comm=x%FF%0A unit=session-4.scope|bad%FF%C0%80
	END
	start_server pyroscope
	push web --pyroscope "$SERVER/base/" --label region=eu --pyroscope-tenant team
	taken_is '(map([.labels.__name__, .labels.service_name, .types[1], .totals]) | sort) == [
		["heap_alloc", "api", ["heap_alloc", "bytes"], [30, 122880]],
		["off_cpu", "api", ["off_cpu", "nanoseconds"], [90, 225e6]],
		["process_cpu", "api", ["cpu", "nanoseconds"], [650, 7e9]],
		["process_cpu", "x\ufffd ", ["cpu", "nanoseconds"], [5, 5e7]],
		["tracepoint_sched_sched_switch", "api", ["tracepoint_sched_sched_switch", "count"], [20, 20]]]'
	taken_is "all(.labels.host == \"web\" and .labels.region == \"eu\" and .duration_s == 60 and
		.time_ns == \"${START}000000000\") and ([.[].keys[]] | unique) == [\"comm\", \"container_name\", \"pod\", \"route\", \"uid\"]"
	requests_are 'all(.tenant == "team" and .path == "/base/push.v1.PusherService/Push")'

	command -v go >/dev/null || cannot_run "Go is not installed"
	GOCACHE=$SOURCE_ROOT/.deps/go-cache go tool pprof -symbolize=none -traces "$(jq -r 'select(.totals[0] == 650).file' taken.json)" | tr -s ' \n' ' ' >traces
	grep -qF ' 6s vfs_write hot View.get (app.py) main ' traces
	grep -qF ' 1s parse [truncated] ' traces
}

@test "a profile with too many samples or bytes is split, and no part is lost" {
	host_with_history web < <(
		echo "span|$MINUTE|0|0"
		awk -v minute="$MINUTE" 'BEGIN {
			for (i = 0; i < 17000; i++) printf "%s|2|comm=many|a%d;b%d\n", minute, i / 200, i % 200
			for (i = 0; i < 1500; i++) printf "%s|1|comm=long|f%03000d\n", minute, i
			printf "%s|9|comm=huge|", minute
			for (i = 0; i < 400; i++) printf "f%03000d;", i
			print ""
		}'
	)
	start_server pyroscope
	says 0 '9 samples were refused: one stack alone is larger' push web --pyroscope "$SERVER"
	taken_is 'group_by(.labels.service_name) | map([(map(.totals[0]) | add), length > 1,
		(map(.time_ns) | unique | length) == length]) == [[1500, true, true], [34000, true, true]]'
	push_status_is web '.pyroscope.refused_samples == 9' --pyroscope "$SERVER"
}

@test "a retry goes on with the request that failed, and only an invalid profile is given up" {
	three_services
	start_server pyroscope
	printf '%s\n' ok 500 408 429 401 404 400 307 silent invalid >pyroscope.orders
	for status in 500 408 429 401 404 400 307; do
		says 1 "status $status" push web --pyroscope "$SERVER"
	done
	says 1 'timed out' push web --pyroscope "$SERVER" --timeout 1s
	says 0 '20 samples were refused' push web --pyroscope "$SERVER"
	taken_is 'map(.totals[0]) == [1, 300]'
	requests_are 'length == 11'

	set_cursor web pyroscope "$START"
	push web --pyroscope "$SERVER"
	taken_is '.[0].id == .[2].id and .[1].id == .[4].id and (map(.id) | unique | length) == 3'
}

@test "it waits as long as Retry-After asks, and meanwhile feeds the other engine" {
	need_cluster one
	three_services
	start_server pyroscope
	echo 429 3 >pyroscope.orders
	pusher web
	start_helper push "${PUSHER[@]}" --pyroscope "$SERVER" --clickhouse "$FLEET"
	wait_for grep -q 'pyroscope: sending works again' push.log
	requests_are '.[1].at - .[0].at >= 3'
	taken_is 'map(.totals[0]) == [1, 20, 300]'
	json_is '.summary.samples == 321' fleet top -S "@$START"
}

@test "what is too old for the server is counted, and not sent" {
	local old=$((START - 7200))
	host_with_history web <<-END
		span|$old|$((START + 60))|0|0
		$old|$((old + 60))|7|comm=old|main
		$MINUTE|9|comm=new|main
	END
	start_server pyroscope
	set_cursor web pyroscope "$old"
	says 0 'will never be sent: it is older than pyroscope-max-age' push web --pyroscope "$SERVER"
	taken_is 'map(.totals[0]) == [9]'
	push_status_is web '.pyroscope | .expired_ns >= 4200e9 and .expired_ns <= 4440e9 and .refused_samples == 0' \
		--pyroscope "$SERVER"
}

@test "TLS is verified, and credentials reach the server and nothing else" {
	three_services
	for name in right other; do
		openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj "/CN=$name" \
			-addext subjectAltName=IP:127.0.0.1 -keyout "$name.key" -out "$name.pem" 2>/dev/null
	done
	start_server pyroscope right.pem right.key
	echo '123456:open sesame' >credentials
	local options=(--pyroscope "$SERVER" --pyroscope-credentials credentials)
	says 1 certificate push web "${options[@]}"
	says 1 certificate push web "${options[@]}" --ca-file other.pem
	says 1 'subject name' push web "${options[@]}" --ca-file right.pem --pyroscope "${SERVER/127.0.0.1/localhost}"
	[[ ! -e requests.json ]]

	printf '%s\n' 401 500 ok 500 >pyroscope.orders
	says 1 'any user may read credentials' push web "${options[@]}" --ca-file right.pem
	says 1 'status 500' push web "${options[@]}" --ca-file right.pem
	echo sesame-token >credentials
	says 1 'status 500' push web "${options[@]}" --ca-file right.pem
	requests_are 'map(.authorization) | unique == ["Basic 123456:open sesame", "Bearer sesame-token"]'

	says 2 'credentials belong in a file' push web --pyroscope "${SERVER/\/\////me:sesame@}"
	says 2 'cannot read the file of credentials' push web --pyroscope "$SERVER" --pyroscope-credentials me:sesame
	says 2 '--password is not an option' push web --password=sesame
	printf 'me:sesame\npassword = sesame\npyroscope = sesame\n' >config
	says 2 'config:3: pyroscope: expected http' push web --config config
	printf 'me:sesame\nsesame\n' >credentials
	says 2 'must hold one line' push web "${options[@]}"
	run -1 grep -r -e sesame -e "$(printf '123456:open sesame' | base64)" "$PUSH_LOG" web/cursors
}

@test "the manual has every option of --help" {
	mandoc -T ascii "$SOURCE_ROOT/man/profd-push.8" | sed 's/.\x08//g' >manual
	profd-push --help | grep -oP '^  (-., |    )--\K[a-z-]+' >options
	(($(wc -l <options) >= 20))
	while read -r option; do
		grep -qE "(^ {5}|, |--)$option\b" manual || fail "the manual lacks $option"
	done <options
}

has_pushed_until() {
	push web --pyroscope "$SERVER" --interval 1s &&
		expect_json web/cursors/pyroscope.json ".sent_until_ns / 1e9 >= $1"
}

@test "what a daemon keeps unasked stays on the host, and so do arguments unless they are named" {
	local api='comm=api pid=100 unit=api.service'
	host_with_history web <<-END
		span|$MINUTE|0|0
		$MINUTE|500|$api route=/pay|main
		$MINUTE|100|$api arguments=hunter2|main
		$MINUTE|9|$api event=off-cpu period=2500000 wait=disk|main;traced
		$MINUTE|60|$api event=off-cpu period=1000000000 wait=lock|main;looked_at
		$MINUTE|5|$api event=memory-growth period=1048576|main;grow
		$MINUTE|1|$api event=resident period=1048576|main
		$MINUTE|7|$api event=starts period=1|main
		$MINUTE|7|$api event=exits period=1 status=0|main
	END
	start_server pyroscope
	push web --pyroscope "$SERVER"
	taken_is '(map([.labels.__name__, .totals[0]]) | sort) == [["off_cpu", 9], ["process_cpu", 600]]'
	taken_is '([.[].keys[]] | unique) == ["comm", "route", "uid", "wait"]'
	rm web/cursors/pyroscope.json
	push web --pyroscope "$SERVER" --send-arguments
	taken_is '([.[2:][].keys[]] | unique) == ["arguments", "comm", "route", "uid", "wait"]'
}

@test "the measures of cgroups are not pushed" {
	start_host web
	on web timeline -e cpu-used
	BELOW=web/api.service in_cgroup timeout 1 sh -c 'while :; do :; done' || true
	on web timeline -e cpu-used --json >chart.json
	expect_json chart.json '.summary.weight > 0'
	local asked=$((EPOCHSECONDS + 1))
	start_server pyroscope
	wait_for has_pushed_until "$asked"
	taken_is 'map(.labels.__name__) | unique == ["process_cpu"]'
}
