#!/usr/bin/env bats
# profctl --fleet, on made-up histories. The reference is profctl on each host's own recording.

load fleet

setup() {
	harness_setup
	need_cluster one two
	RANGE=(--since "@$THEN" --until "@$((THEN + 600))")
}

# history SCALE: ten minutes, with a deploy in the middle.
history() {
	local api='comm=api uid=33 unit=api.service cgroup=/system.slice/api.service'
	local db='comm=a-very-long-nam uid=70 container=abcdef012345 cgroup=/docker/abc tier=gold'
	local all="$THEN|$((THEN + 600))" after="$((THEN + 300))|$((THEN + 600))" serve='_start;main;serve'
	cat <<-END
		span|$all|1000|40
		$all|$((600 * $1))|pid=100 $api|$serve;parse
		$all|$((300 * $1))|pid=101 $api|$serve;write@/lib/libc.so.6;k:vfs_write
		$all|60|pid=200 $db|t:no-rule;u:libdb.so+0x1a40@/lib/libdb.so
		$all|120|pid=300 comm=python3 uid=5 unit=job@a%5Cx2db.service cgroup=/system.slice/job route=/pay|main;p:View.get@/srv/app.py;j:hot@app.js
		$all|70|pid=301 comm=python3 uid=5 cgroup=/system.slice2 route=/%27);DROP%20TABLE%20samples;--|main;p:View.get@/srv/other.py
		$all|10|pid=2 comm=kthreadd|
		$after|$((1500 * $1))|pid=100 $api|$serve;pack;pack;deflate@/lib/libz.so.1
		$all|90|pid=100 $api event=off-cpu period=2500000|$serve;k:schedule
		$all|30|pid=100 $api event=heap-alloc period=4000000000|$serve;malloc
		$all|20|pid=100 $api event=tracepoint:sched:sched_switch period=7|$serve
		$all|50|pid=9 comm=a%3Bb%0A%1B[31m%27%FF|main;bad%FF%C0%80 %27%5C%09%0A"end;std::map<int, 漢字>::operator[]
	END
}

# make_fleet [STACK...]: web-1 has those too.
make_fleet() {
	host_with_history web-1 < <(history 1 && for stack; do echo "$THEN|$((THEN + 600))|10|comm=cc|main;$stack"; done)
	host_with_history web-2 < <(history 2)
	host_with_history db-1 < <(history 5)
	push web-1 --clickhouse "$FLEET" --label region=eu
	push web-2 --clickhouse "$FLEET" --label region=us
	push db-1 --clickhouse "$(url_of two)" --label region=eu --label route=mine
}

# agrees HOSTS OPTION...: the fleet's stacks are the sum of those hosts', and there are some.
agrees() {
	local host hosts=()
	for host in $1; do
		profctl export -i "$host.profd" --format folded --no-inline "${RANGE[@]}" "${@:2}" 2>/dev/null
	done | sum_folded >expected
	for host in $1; do hosts+=(--host "$host"); done
	fleet export --format folded "${RANGE[@]}" "${hosts[@]}" "${@:2}" | sum_folded >actual
	diff -a expected actual || fail "they differ for: ${*:2}"
	[[ -s actual || $EMPTY ]] || fail "nothing passed: ${*:2}"
	[[ ! -s actual || ! $EMPTY ]] || fail "something passed: ${*:2}"
}

@test "every selector and event means what it means on one host, through a user that may only read" {
	make_fleet 'Less::operator()' 'Less::operator();Cursor::operator++' 'operator new'
	echo "reader:$PASSWORD" >credentials
	fleet() { profctl --fleet "$FLEET" --credentials=credentials "$@"; }
	local options EMPTY=''
	agrees 'web-1 web-2 db-1'
	while read -ra options; do
		agrees 'web-1 web-2' "${options[@]}"
	done <<-'END'
		-p 100,200-300
		--comm api --comm python3
		--comm a-very-long-name-indeed
		-u api
		-u job@a\x2db
		-u [!j]p?.* -u none
		-u *
		--cgroup /system.slice
		--cgroup /
		--container ABCD
		--label tier=gold
		--label route=/pay --label route= --label uid=5
		--label comm=api --label pid=101
		--focus ^pack$ --focus (?i)VIEW\.get
		--focus serve --ignore deflate|parse
		--ignore ^main$
		-e off-cpu
		-e heap-alloc
		-e tracepoint:sched:sched_switch
	END
	agrees web-1 --focus 'View.get (app.py)' --focus 'write \(libc.*\)' --focus 'std::map<int, 漢字>::operator[]'
	agrees web-1 --ignore 'View.get (srv/other.py)' --focus 'other|app\.py'
	agrees web-1 --focus 'operator()' --ignore 'operator++'
	[[ $(<actual) == 'cc;main;Less::operator() '* && $(wc -l <actual) == 1 ]]
	agrees web-1 --label "route=/');DROP TABLE samples;--"
	agrees web-1 --comm $'a;b\n\e[31m\'\xff'
	EMPTY=yes
	for text in "' OR 1 OR '" "\\" '.*' '[' 'a|.' '%' '{x:String}' 'api.servic'; do
		agrees web-1 -u "$text"
		agrees web-1 --cgroup "$text" --comm "$text" --label "$text=$text" -e "$text" --container "$text"
	done
}

@test "reports tell hosts and their labels apart, and count the cores of all" {
	make_fleet
	json_is '[.rows[] | [.labels.host, .samples]] == [["db-1", 12310], ["web-2", 5110], ["web-1", 2710]] and
		(.summary | .hosts == 3 and .sampled_ns == 600e9 and .cores == 0.3355 and .reductions == [] and
			.lost_share > 0.005 and .lost_share < 0.006)' fleet top --by HOST "${RANGE[@]}"
	json_is '[.rows[] | [.labels.host, .samples]] == [["web-2", 3000], ["web-1", 1500]] and .summary.hosts == 2' \
		fleet top --by host --focus '^deflate$' --host 'web-*' "${RANGE[@]}"
	json_is '[.rows[] | [.labels.region, .labels.route, .samples]] == [["eu", "mine", 120], ["eu", "/pay", 120]] or
		[.rows[] | [.labels.region, .labels.route, .samples]] == [["eu", "/pay", 120], ["eu", "mine", 120]]' \
		fleet top --by region,route --label region=eu -p 300 "${RANGE[@]}"
	json_is '.rows[0] | .labels == {"host": "db-1", "pid": "100", "comm": "api"} and .function == "deflate"' \
		fleet top --by host,pid,function "${RANGE[@]}"
	json_is '[.rows[0].frames[] | [.function, .kind]] ==
		[["hot", "jit"], ["View.get (app.py)", "interpreted"], ["main", "native"]]' fleet query -p 300 "${RANGE[@]}"
	json_is '.summary | .weight == 360e9 and .weight_unit == "bytes"' fleet top -e heap-alloc "${RANGE[@]}"
	json_is '.rows[0] | .function == "deflate" and .before == 0 and .after == 0.4' \
		fleet diff --at "@$((THEN + 300))" --window 5m
	json_is '[.rows[].function] == ["parse"] and .before.samples == 600' \
		fleet diff --base web-1.profd --focus '^parse$' "${RANGE[@]}"
	says 0 '(10 min) on 3 hosts' fleet peek pack "${RANGE[@]}"
	grep -q deflate stdout

	for step in 2m 90s 20s 1d; do
		json_is '([.rows[].weight] | add) == 201.3e9 and ([.rows[].sampled_ns] | add) == 600e9 and
			([.rows[].lost] | add) == 120 and ([.rows[].series_weights[0]] | add) == 123.1e9' \
			fleet timeline --by host --step "$step" "${RANGE[@]}"
	done
	json_is '[.rows[].samples] == [4065, 16065] and .summary.reductions == []' fleet timeline --step 5m "${RANGE[@]}"
	json_is '.summary | .reductions == ["widened"] and .samples == 813 and .end_ns - .start_ns == 60e9' \
		fleet top -S "@$((THEN + 10))" -U "@$((THEN + 20))"

	fleet flamegraph --by host -o fleet.svg "${RANGE[@]}"
	grep -q 'web-2' fleet.svg
	fleet flamegraph -o fleet.html "${RANGE[@]}"
	grep -q 'of the fleet' fleet.html
	fleet export -o fleet.pb.gz "${RANGE[@]}"
	json_is '.summary.samples == 20130 and .rows[0].labels.comm == "api"' profctl top -i fleet.pb.gz --by comm
	fleet export -o fleet.profd "${RANGE[@]}"
	json_is '[.rows[] | [.labels.host, .labels.region, .weight]] == [["web-2", "us", 225e6]]' \
		profctl top -i fleet.profd -e off-cpu --by host,region --label host=web-2

	# Each stack is there once, however many hosts have sent it.
	for shard in one two; do
		sql "$shard" 'OPTIMIZE TABLE profd_shard.stacks FINAL'
	done
	[[ $(sql one 'SELECT count(), uniqExact(id) FROM stacks') == $'10\t10' ]]
}

@test "one node does as well as two shards, and past 100,000 stacks no function loses its own cost" {
	local solo="$FLEET/?database=solo"
	host_with_history web-1 < <(
		echo "span|$THEN|$((THEN + 60))|0|0"
		echo "$THEN|$((THEN + 60))|500|comm=cc|main;hot"
		awk -v all="$THEN|$((THEN + 60))" 'BEGIN { for (i = 0; i < 110000; i++)
			printf "%s|1|comm=cc|main;a%d;b%d;leaf%d\n", all, i / 400, i % 400, i % 2 }'
	)
	push web-1 --clickhouse "$solo"
	json_is '([.rows[:3][] | [.function, .samples]] | sort) == [["hot", 500], ["leaf0", 55000], ["leaf1", 55000]] and
		.summary.reductions == ["folded-stacks"]' profctl --fleet "$solo" top --comm cc "${RANGE[@]}"
	json_is '(.rows[0] | [.function, .total_samples]) == ["main", 110500] and .summary.reductions == []' \
		profctl --fleet "$solo" top --sort total "${RANGE[@]}"
	profctl --fleet "$solo" export --format folded "${RANGE[@]}" >stacks
	grep -qx 'cc;main;hot 500' stacks
	[[ $(grep -F '[folded]' stacks | sed 's/leaf.//' | sum_folded) == 'cc;[folded]; 10001' ]]
	json_is '.summary | .samples == 400 and .reductions == []' \
		profctl --fleet "$solo" top --focus '^a7$' "${RANGE[@]}"
}

@test "a fleet's reports hide a runtime's own frames" {
	local all="$THEN|$((THEN + 60))" python=@/usr/bin/python3.12
	host_with_history web-1 <<-END
		span|$all|0|0
		$all|300|comm=python3|_start$python;p:pay@/srv/app.py;long_add$python
		$all|200|comm=python3|_start$python;p:pay@/srv/app.py;gc_collect_main$python
	END
	push web-1 --clickhouse "$FLEET"
	json_is '[.rows[:2][] | [.function, .samples]] == [["pay (app.py)", 300], ["[garbage collection]", 200]]' \
		fleet top "${RANGE[@]}"
}

@test "a unit that matches nothing gets the names that the chosen hosts have" {
	make_fleet
	says 0 'did you mean api.service?' fleet top "${RANGE[@]}" --host web-1 -u apis
}

@test "an empty answer and a question that a fleet cannot answer say why" {
	says 0 'no such host has sent anything for that time' fleet top
	says 2 'a fleet keeps no threads' fleet top -C 0
	says 2 'see only real frames' fleet top --focus '[garbage collection]'
	says 2 'annotate has no option --fleet' fleet annotate main
	says 2 'status has no option --fleet' fleet status
	says 2 '-f cannot go with --fleet' fleet top -f
	says 2 'leave out --fleet or --input' fleet top -i file
	says 2 'go with --fleet URL' profctl top --host web-1
	says 2 'expected http://HOST:PORT' profctl top --fleet clickhouse:8123
	says 1 'how to create the tables' profctl top --fleet "$FLEET/?database=default"
	echo reader:sesame >credentials
	says 1 '--credentials FILE gives a user' fleet top --credentials credentials
	for url in "${FLEET/\/\////reader:sesame@}" "$FLEET/?password=sesame"; do
		says 2 'credentials belong in a file' profctl --fleet "$url" top
		run -1 grep sesame stderr
	done
}

@test "time in which an event was off is no part of its rate" {
	local start=$((EPOCHSECONDS / 3600 * 3600 - 7200))
	host_with_history late <<-EOF
		span|$start|$((start + 600))|0|0|cpu
		span|$((start + 600))|$((start + 1200))|0|0|cpu%0aoff-cpu
		$start|$((start + 1200))|1200|comm=api|main;work
		$((start + 600))|$((start + 1200))|600|comm=api event=off-cpu|main;sleep
	EOF
	set_cursor late clickhouse "$start"
	push late --clickhouse "$FLEET"
	local range=(--label host=late --since "@$start" --until "@$((start + 1200))")
	json_is '.summary | .sampled_ns == 1200e9 and .samples == 1200' fleet top "${range[@]}"
	json_is '.summary | .sampled_ns == 600e9 and .samples == 600' fleet top -e off-cpu "${range[@]}"
	json_is '.summary | .sampled_ns == 600e9 and .samples == 1200' fleet top -e wall "${range[@]}"
}

@test "containers have their names in a fleet's selectors and tables" {
	local web=4f1c9a07be5d23688d0e7a41c6b39f52a7d8e1036c4b5f9a2e8d7c60b1a3f495 all="$THEN|$((THEN + 600))" wanted EMPTY=''
	host_with_history node-1 <<-END
		span|$all|0|0
		$all|40|pid=1 unit=crio-$web.scope container=$web container_name=api pod=web-7d9 namespace=shop|main;api
		$all|20|pid=2 container=0be2 container_name=db|main;db
		$all|10|pid=3 container=db52 container_name=cache|main;cache
		$all|5|pid=4 container=db77|main;nameless
	END
	push node-1 --clickhouse "$FLEET"
	for wanted in api 'shop/web-*' 'shop/*/api' db db5 '*' 4F1C; do
		agrees node-1 --container "$wanted"
	done
	agrees node-1 --label pod=web-7d9 --label namespace=shop --label container_name=api
	fleet top --by unit "${RANGE[@]}" | grep -F ' shop/web-7d9/api (4f1c9a07be5d)'
}
