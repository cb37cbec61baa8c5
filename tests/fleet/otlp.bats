#!/usr/bin/env bats
# OTLP as an export, and pushed to otlp.py. protoc decodes both by the real schema.

load series

TRACE=4bf92f3577b34da6a3ce929d0e0e4736 SPAN=00f067aa0ba902b7

need_schema() {
	[[ -d $SOURCE_ROOT/.deps/otlp/usr/include && $(command -v protoc) ]] ||
		cannot_run "protoc or OTLP's schema is missing; run make deps check-fleet"
}

start_collector() {
	need_schema
	start_server otlp "$@"
}

# export_otlp OPTION...: its profiles go to taken.json, if it keeps the protocol's rules.
export_otlp() {
	need_schema
	profctl export -o out.otlp "$@"
	python3 -B "$SOURCE_ROOT/tests/fleet/otlp_schema.py" <out.otlp >taken.json
}

# agrees_with COMMAND...: the total, and each function's own and whole cost, are those of that `top`.
agrees_with() {
	"$@" --frames all -n all --json >top.json
	jq -c '.summary.weight, (.rows | map([.function, .weight, .total_weight]) | sort[])' top.json >expected
	jq --slurp -c '[.[].samples[] | {weight, names: [.frames[].name]}] as $all | ($all | map(.weight) | add),
		([$all[] | . as $sample | .names | unique[] |
			[., if . == $sample.names[-1] then $sample.weight else 0 end, $sample.weight]] |
		group_by(.[0])[] | [.[0][0], (map(.[1]) | add), (map(.[2]) | add)])' taken.json >actual
	(($(wc -l <expected) > 2))
	diff -u expected actual
}

@test "a real program's export has profctl's totals and functions, with inlined frames, lines and build IDs" {
	need_sampling
	cat >spin.c <<-'END'
		#include <time.h>
		static inline __attribute__((always_inline)) void inner(void) { for (volatile int i = 0; i < 99999; i++); }
		int main(void) { while (clock() < CLOCKS_PER_SEC / 4) inner(); }
	END
	gcc -O2 -g -Wl,--build-id=0x0123456789abcdef0123 -o spin spin.c
	profctl record -F 997 -o spin.profd -- ./spin
	export_otlp -i spin.profd --focus inner
	agrees_with profctl top -i spin.profd --focus inner
	taken_is 'all(.resource | has("host.name") | not) and ([.[].samples[]] | max_by(.value) |
		(.attributes | .["process.executable.name"] == "spin" and .["process.pid"] == .["thread.id"]) and
		(.frames[-2:] | map([.name, .line, .is_inlined, .type, .mapping.build_id, (.source | endswith("spin.c"))])) ==
			[["main", 3, false, "native", "0123456789abcdef0123", true],
			 ["inner", 2, true, "native", "0123456789abcdef0123", true]])'
}

@test "labels become a resource, attributes and links, and arguments stay unless they are named" {
	local api='comm=python3 pid=100 tid=101 thread=io uid=0 unit=api.service program=api.py parent=systemd'
	local pod='container=c0ffee container_name=api pod=web-7d9 namespace=shop'
	make_recording in.profd <<-END
		span|100|160|0|0
		100|160|6|$api $pod route=/pay%0Aspan_id=$SPAN%0Atrace_id=$TRACE|main;p:get@/srv/app.py;j:hot;k:vfs_write
		100|160|5|comm=own pid=2 service.name=checkout%0Athread.name=mine%0Atrace_id=$TRACE thread=real|main
		100|160|4|comm=zero pid=3 span_id=0000000000000000%0Atrace_id=$TRACE|main
		100|160|3|comm=secret pid=4 arguments=hunter2|t:no-rule;parse
	END
	export_otlp -i in.profd
	agrees_with profctl top -i in.profd
	taken_is 'all(.type == ["samples", "count"] and .period_type == ["cpu", "nanoseconds"] and .period == 1e7 and
		.time_ns == "100000000000" and .duration_s == 60)'
	taken_is '.[] | select(.total == 6) | .resource == {"service.name": "api", "container.id": "c0ffee",
			"container.name": "api", "k8s.pod.name": "web-7d9", "k8s.namespace.name": "shop"} and
		(.samples[0] | .link == ["'$TRACE'", "'$SPAN'"] and [.frames[].type] == ["native", "cpython", null, "kernel"] and
		.attributes == {"process.executable.name": "python3", "process.pid": 100, "thread.id": 101, "thread.name": "io",
			"process.user.id": 0, unit: "api.service", program: "api.py", parent: "systemd", route: "/pay"})'
	taken_is '.[] | select(.total == 5) | .resource["service.name"] == "checkout" and
		(.samples[0] | .link == null and .attributes.trace_id and .attributes["thread.name"] == "real")'
	taken_is '.[] | select(.total == 4).samples[0].link == null'
	run -1 grep hunter2 out.otlp
	export_otlp -i in.profd --arguments
	taken_is '.[] | select(.total == 3).samples[0].attributes.arguments == "hunter2"'
}

@test "hostile names, no samples, and another tool's uneven weights all make valid requests" {
	make_hostile
	export_otlp -i hostile.profd
	taken_is 'map(.total) == [500]'
	export_otlp -i hostile.profd --comm nobody
	taken_is '. == []'

	make_recording rates.profd <<-END
		span|100|160|0|0
		100|130|3|comm=a|main;fast
		130|160|7|comm=a period=2004008|main;slow
	END
	profctl export -i rates.profd -o rates.pb.gz
	export_otlp -i rates.pb.gz
	agrees_with profctl top -i rates.pb.gz
}

@test "a push has profctl's totals and functions, in the types that Pyroscope knows" {
	local api='comm=api pid=100 unit=api.service program=api.py'
	host_with_history web <<-END
		span|$MINUTE|0|0
		$MINUTE|600|$api region=mine%0Aroute=/pay%0Aspan_id=$SPAN%0Atrace_id=$TRACE|main;p:get@/srv/app.py;k:vfs_write
		$MINUTE|50|$api period=20000000 arguments=hunter2|main;parse
		$MINUTE|7|comm=kworker/0:1 program=kworker|k:kthread;k:worker_thread
		$MINUTE|5|comm=x%FF%0A service.name=cart%FF|main;parse
		$MINUTE|90|$api event=off-cpu period=2500000|main;k:schedule
		$MINUTE|30|$api event=heap-alloc period=4096|main;malloc
	END
	start_collector
	push web --otlp "$SERVER/base/" --label region=eu
	requests_are 'map(.path) == ["/base/v1development/profiles"]'
	taken_is '(map([.resource["service.name"], .type, .period_type, .period, .total] | flatten) | sort) == [
		["api", "heap_alloc", "bytes", "heap_alloc", "bytes", 4096, 122880],
		["api", "off_cpu", "nanoseconds", "", "", 0, 225e6],
		["api", "samples", "count", "cpu", "nanoseconds", 1e7, 600],
		["api", "samples", "count", "cpu", "nanoseconds", 2e7, 50],
		["cart\ufffd", "samples", "count", "cpu", "nanoseconds", 1e7, 5],
		["kernel", "samples", "count", "cpu", "nanoseconds", 1e7, 7]]'
	taken_is 'all(.resource["host.name"] == "web" and .resource.region == "eu" and .duration_s == 60) and
		(map([.resource, .type, .time_ns]) | unique | length) == 6 and all(.[].samples[]; .link == null) and
		([.[].samples[].attributes | keys[]] | unique) == ["process.executable.name", "process.user.id", "program", "route"]'
	sed -i '/"type": \["samples"/!d' taken.json
	agrees_with on web top -S "@$START"

	rm web/cursors/otlp.json taken.json
	push web --otlp "$SERVER/v1development/profiles" --send-arguments
	requests_are '.[1].path == "/v1development/profiles"'
	taken_is '[.[].samples[].attributes.arguments | values] == ["hunter2"]'

	PROFD_HOST=web export_otlp --socket web/socket -S "@$START"
	taken_is 'all(.resource["host.name"] == "web") and [.[].samples[] | select(.link) | .value] == [600]'
}

@test "1,000 services take four requests" {
	thousand_services
	start_collector
	push web --otlp "$SERVER"
	requests_are 'length == 4'
	taken_is '(map(.resource["service.name"]) | unique | length) == 1000 and (map(.total) | add) == 4003'
}

# settles ORDER TEXT REFUSED UNCONFIRMED TAKEN: the window goes once more, and only once.
settles() {
	set_cursor web otlp "$START"
	: >taken.json
	echo "$1" >otlp.orders
	says 0 "$2" push web --otlp "$SERVER"
	taken_is "map(.total) == $5"
	push_status_is web ".otlp | .up_to_date and .refused_samples == $3 and .unconfirmed_samples == $4" --otlp "$SERVER"
}

@test "a partial success and a permanent failure are counted as losses, and not sent again" {
	three_services
	start_collector
	settles 'partial 2 over quota' '21 samples were refused, and perhaps up to 299 more: ' 21 299 '[300]'
	grep -qF 'status 200: over quota' stderr
	run -0 "${PUSHER[@]}" --status --otlp "$SERVER"
	[[ $output == *'21 samples refused, and perhaps up to 299 more'* ]]
	settles 'partial 3' '321 samples were refused: ' 321 0 '[]'
	settles 'partial 0 use gRPC' 'all was taken, but' 0 0 '[1, 20, 300]'
	settles 'list 1' '20 samples were refused: ' 20 0 '[1, 300]'
	settles 'status 400 bad data' 'status 400: bad data' 321 0 '[]'
	settles 'status 500 Permanent error' 'status 500: Permanent error' 321 0 '[]'
}

@test "any other failure is tried again with the same ids, in smaller requests if the server asks" {
	three_services
	start_collector
	printf '%s\n' 429 502 500 401 404 'status 503 queue is full' plain page \
		'status 400 http: request body too large' ok 504 >otlp.orders
	for text in 'status '{429,502,500,401,404} 'status 503: queue is full' HTTPS 'makes no sense' 'status 504'; do
		says 1 "$text" push web --otlp "$SERVER"
	done
	push web --otlp "$SERVER"
	taken_is 'map(.total) == [1, 20, 300]'
	push_status_is web '.otlp | .up_to_date and .refused_samples == 0' --otlp "$SERVER"

	set_cursor web otlp "$START"
	echo 429 2 >otlp.orders
	start_helper push "${PUSHER[@]}" --otlp "$SERVER"
	wait_for grep -q 'otlp: sending works again' push.log
	requests_are '.[-1].at - .[-2].at >= 2'
	taken_is 'map(.id) | length == 6 and .[:3] == .[3:]'
}

@test "credentials and headers reach the server over TLS, and nothing else" {
	three_services
	make_certificate right
	start_collector right.pem right.key
	echo me:sesame >credentials
	printf '\xef\xbb\xbf# The vendor\r\n\r\n  X-Api-Key =\xc2\xa0"sesame-key==" # new\r\nX-Scope-OrgID:team: a' >headers
	local options=(--otlp "$SERVER" --otlp-credentials credentials --otlp-headers headers --pyroscope-tenant other)
	says 1 certificate push web "${options[@]}"
	options+=(--ca-file right.pem)
	printf '%s\n' 401 'partial 1 sesame-key== is nearly used up' >otlp.orders
	says 1 'any user may read headers' push web "${options[@]}"
	says 0 'samples were refused' push web "${options[@]}"
	requests_are 'map([.authorization, .headers["x-api-key", "x-scope-orgid"]]) | unique ==
		[["Basic me:sesame", "sesame-key==", "team: a"]]'

	local line
	for line in sesame 'X-Key:' 'X Key: sesame' $'X-Key: ses\bame'; do
		printf '\n%s\n' "$line" >headers
		says 2 'headers:2: expected NAME: VALUE' push web "${options[@]}"
	done
	echo 'content-type: text/plain' >headers
	says 2 'profd sets that header itself' push web "${options[@]}"
	echo 'Authorization: Key sesame' >headers
	says 2 'sets that header already' push web "${options[@]}"
	printf 'X-Key-%s: %04000d\n' a 1 b 2 c 3 >headers
	says 2 'headers:3: the headers may have 8192 bytes' push web "${options[@]}"
	says 2 'cannot read the file of headers' push web --otlp "$SERVER" --otlp-headers X-Key:sesame
	run -1 grep -r sesame "$PUSH_LOG" web/cursors
}
