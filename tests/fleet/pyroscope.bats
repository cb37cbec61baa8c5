#!/usr/bin/env bats
# Pushing to Pyroscope, for which pyroscope.py stands in.

load series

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
		.time_ns == \"${START}000000000\") and ([.[].keys[]] | unique) == [\"bad_key\", \"comm\", \"container_name\", \"pod\", \"route\", \"uid\"]"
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

@test "1,000 services take four requests, and so four of the server's flushes" {
	thousand_services
	start_server pyroscope
	push web --pyroscope "$SERVER"
	requests_are 'map(.series) == [256, 256, 256, 232]'
	taken_is '(map(.labels.service_name) | unique | length) == 1000 and (map(.totals[0]) | add) == 4003'
}

@test "kernel threads are one service, and a program that is only in the kernel is not" {
	local thread='k:ret_from_fork;k:kthread'
	host_with_history web <<-END
		span|$MINUTE|0|0
		$MINUTE|1|pid=11 comm=kworker/0:1 program=kworker cgroup=/|$thread;k:worker_thread
		$MINUTE|2|pid=12 comm=kworker/u16:2-e program=kworker cgroup=/|$thread;k:worker_thread
		$MINUTE|4|pid=13 comm=kswapd0 program=kswapd0 cgroup=/|$thread;k:kswapd
		$MINUTE|10|pid=1 comm=init program=init cgroup=/|main;k:do_wait
		$MINUTE|20|pid=14 comm=python3 program=job.py parent=cron cgroup=/|k:do_exit
	END
	start_server pyroscope
	push web --pyroscope "$SERVER"
	taken_is '(map([.labels.service_name, .totals[0], .comms]) | sort) ==
		[["init", 10, ["init"]], ["kernel", 7, ["kswapd0", "kworker"]], ["python3", 20, ["python3"]]]'
}

@test "a series has every label that fits the server's 30, and never the id of a trace" {
	local all='comm=a container=c0ffee container_name=n pod=p namespace=s program=a.py parent=sh' labels=() i
	host_with_history web <<-END
		span|$MINUTE|0|0
		$MINUTE|1|$all $(printf 'k%d=v%%0A' {1..7})k8=v|main
		$MINUTE|2|comm=b route=/pay%0Aspan_id=00f067aa0ba902b7%0Atrace_id=4bf92f3577b34da6a3ce929d0e0e4736|main
	END
	for i in {1..12}; do
		labels+=(--label "h$i=v")
	done
	start_server pyroscope
	push web --pyroscope "$SERVER" "${labels[@]}"
	taken_is 'sort_by(.totals) | map(.keys | join(" ")) == [
		"comm container container_name k1 k2 k3 k4 k5 k6 k7 namespace parent pod program uid", "comm route uid"]'
	push_status_is web '.pyroscope.trimmed_samples == 1' --pyroscope "$SERVER"
}

@test "a request's labels go before its process's, under names that the server takes, and a loss is counted" {
	host_with_history web <<-END
		span|$MINUTE|0|0
		$MINUTE|1|comm=a $(printf 'deployment.d%d=v%%0A' {1..8})$(printf 'k%d=v%%0A' {10..24})route=/pay|main
		$MINUTE|20|comm=b $(printf 'deployment.d%d=v%%0A' {1..8})$(printf 'k%d=v%%0A' {10..31})route=/pay%0Aservice.version=2|main
		$MINUTE|300|comm=c 2xx=1%0Aa.b=2%0Aa_b=3%0Acloud.zone=4%0Acontainer.name=5%0Ahttp.route=6%0Aservice.name=7%0Atrace.id=8|main
		$MINUTE|4000|comm=d a-b=1%0Aa.b=2%0Aa:b=3|main
	END
	start_server pyroscope
	push web --pyroscope "$SERVER" --label cloud_zone=eu
	taken_is 'sort_by(.totals) | map(.sample_labels[] | del(.comm, .uid)) |
		(.[0] | length == 24 and .route == "/pay" and .deployment_d8 == "v") and
		(.[1] | length == 24 and .route == "/pay" and .k31 == "v" and .deployment_d1 == "v") and
		.[2] == {exported_2xx: "1", exported_a_b: "2", a_b: "3", exported_cloud_zone: "4", exported_container_name: "5",
			http_route: "6", exported_service_name: "7"} and .[3] == {a_b: "1", exported_a_b: "2"}'
	push_status_is web '.pyroscope | .trimmed_samples == 4020 and .refused_samples == 0' --pyroscope "$SERVER"
	run -0 "${PUSHER[@]}" --status --pyroscope "$SERVER"
	[[ $output == *'samples lost a label' ]]
}

@test "a failure that is not the data's is tried again, in smaller requests if the server asks" {
	three_services
	start_server pyroscope
	printf '%s\n' 500 408 429 401 404 400 307 silent 413 ok 503 >pyroscope.orders
	for status in 500 408 429 401 404 400 307; do
		says 1 "status $status" push web --pyroscope "$SERVER"
	done
	says 1 'timed out' push web --pyroscope "$SERVER" --timeout 1s
	wait_for awk 'END { exit NR < 8 }' requests.json
	says 1 'status 503' push web --pyroscope "$SERVER"
	push web --pyroscope "$SERVER"
	requests_are '.[8:] | map(.series) == [3, 1, 1, 2]'
	taken_is 'map(.totals[0]) == [1, 20, 300]'
	push_status_is web '.pyroscope | .refused_samples == 0 and .unconfirmed_samples == 0' --pyroscope "$SERVER"
}

@test "a refused series is counted, and the others of its request arrive once" {
	three_services
	start_server pyroscope
	printf '%s\n' 'invalid b' old >pyroscope.orders
	says 0 '20 samples were refused, and perhaps up to 301 more' push web --pyroscope "$SERVER"
	push web --pyroscope "$SERVER"
	taken_is 'map(.totals[0]) == [1, 300]'
	push_status_is web '.pyroscope | .refused_samples == 20 and .unconfirmed_samples == 301' --pyroscope "$SERVER"

	set_cursor web pyroscope "$START"
	says 0 '321 samples were refused: ' push web --pyroscope "$SERVER"
}

@test "a series over the rate limit is sent again, and the others then are copies that the server drops" {
	three_services
	start_server pyroscope
	echo limited b >pyroscope.orders
	says 1 'status 429' push web --pyroscope "$SERVER"
	push web --pyroscope "$SERVER"
	taken_is 'map(select(.is_copy | not).totals[0]) == [1, 300, 20] and (map(.id) | unique | length) == 3'
}

@test "a cursor of 0.1.0 goes on within its window" {
	three_services
	start_server pyroscope
	push web --pyroscope "$SERVER"
	set_cursor web pyroscope "$START"
	sed -i "s/\"last_request\": \"/&$(jq -r 'select(.totals[0] == 1).id' taken.json)/" web/cursors/pyroscope.json
	rm taken.json
	push web --pyroscope "$SERVER"
	taken_is 'map(.totals[0]) == [20, 300]'
	push_status_is web '.pyroscope | .expired_ns == 0 and .unconfirmed_samples == 0' --pyroscope "$SERVER"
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
	make_certificate right
	make_certificate other
	start_server pyroscope right.pem right.key
	echo '123456:open sesame' >credentials
	local options=(--pyroscope "$SERVER" --pyroscope-credentials credentials)
	says 1 certificate push web "${options[@]}"
	says 1 certificate push web "${options[@]}" --ca-file other.pem
	says 1 'subject name' push web "${options[@]}" --ca-file right.pem --pyroscope "${SERVER/127.0.0.1/localhost}"
	[[ ! -e requests.json ]]

	printf '%s\n' 401 500 500 >pyroscope.orders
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
