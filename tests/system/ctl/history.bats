#!/usr/bin/env bats
# timeline and diff.

load ../harness
load ctl

setup() {
	harness_setup
	make_night
}

@test "timeline charts cores, and shows a gap as a gap" {
	output_is night timeline --step 5m <<-EOF
		TIME     CORES  (a row is 5 min)
		22:00    0.160  ################
		22:05    0.160  ################
		22:10        -  (profd was off for 5 min)
		22:15    0.601  ############################################################  (40 lost)
	EOF
	json_is '[.rows[].cores] == [0.16, 0.16, null, 0.601]' night timeline --step 5m
}

@test "timeline splits bars by a label, and rates a step by the time that was sampled" {
	output_is night timeline --step 4m --by thread -n 2 -U '2023-11-14 22:12' <<-EOF
		TIME     CORES  (a row is 4 min)
		22:00    0.160  AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABBBBBBBBBBBBBBBBBB....
		22:04    0.160  AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABBBBBBBBBBBBBBBBBB....
		22:08    0.160  AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABBBBBBBBBBBBBBBBBB....  (sampled 2 min)

		A  62.5%  thread=api
		B  31.2%  thread=io
		.   6.2%  the rest
	EOF
}

@test "timeline gives a short burst its own letter" {
	local i
	{
		echo 'span|0|3600|0|0'
		for i in {1..7}; do
			echo "0|3000|$((30000 - 1000 * i))|comm=steady$i|work"
		done
		echo '600|660|6000|comm=backup|work'
		echo '1200|1260|3000|comm=cron|work'
		echo '3300|3360|10|comm=alone|work'
	} | make_recording burst.profd
	local timeline=(ctl timeline -i burst.profd --by comm --step 1m) names='[.series[].labels.comm]'
	json_is "$names"' == ["steady1", "steady2", "steady3", "steady4", "steady5", "backup", "cron"] and
		.rows[10].series_weights[5] == 60e9' "${timeline[@]}"
	json_is "$names"' == ["steady1", "steady2", "backup", "cron"]' "${timeline[@]}" -n 4
	json_is "$names"' == ["steady1", "backup"]' "${timeline[@]}" -n 2
	json_is "$names"' == ["steady1"]' "${timeline[@]}" -n 1
	"${timeline[@]}" >chart
	grep '^00:10 .*FFFFFFFFFF' chart
	grep '^F .* comm=backup$' chart
}

@test "timeline's rows add up to the whole, whatever the step" {
	for step in 700ms 7s 1m 13m 1d; do
		json_is '([.rows[].weight] | add) == .summary.weight and ([.rows[].lost] | add) == 40 and
			([.rows[].sampled_ns] | add) == 900e9 and
			([.rows[].series_weights[1]] | add) == .series[1].weight' \
			night timeline --step "$step" --by comm
	done
	says 2 'give a longer --step' night timeline --step 1ms
}

@test "timeline tells apart the two hours of a night when the clocks go back" {
	make_recording autumn.profd <<<'span|1698537600|1698544800|100|0'
	TZ=Europe/Berlin output_is ctl timeline -i autumn.profd --step 1h <<-EOF
		TIME           CORES  (a row is 1 h)
		02:00 +0200    0.000
		02:00 +0100    0.000
	EOF
	TZ=Europe/Berlin says 2 'came twice' ctl top -i autumn.profd -S '2023-10-29 02:30'
	TZ=Europe/Berlin says 0 '02:30:00 CEST to 03:00:00 CET (1 h 30 min)' \
		ctl top -i autumn.profd -S '2023-10-29 02:30 CEST'
}

@test "a report on rolled-up history says what it lacks" {
	local history=(-i "$SOURCE_ROOT/tests/unit/store/fixtures/version-1.db")
	says 0 'The range was widened' ctl top "${history[@]}" -S '2027-01-15 08:10' -U '2027-01-15 08:20'
	grep -qF '08:00:00 to 09:00:00 UTC (1 h)' stderr
	says 0 'some samples have no thread' ctl top "${history[@]}" --by thread
	json_is '(.summary.reductions | sort) == ["spread-times", "widened"] and
		([.rows[].samples] | add) == 360 and .rows[0].start_ns == .summary.start_ns' \
		ctl timeline "${history[@]}" -S '2027-01-15 08:13' -U '2027-01-15 08:20' --step 5m
	json_is '.summary | .samples == 510 and .truncated_share == null' \
		ctl timeline "${history[@]}" -S 2027-01-15 -U 2027-01-16
}

@test "diff ranks by cores and not by share, and marks noise" {
	# parse falls from 63% to 17% of the profile, yet costs what it did.
	output_is night diff --at '2023-11-14 22:12' --window 12m <<-EOF
		CHANGE         BEFORE  AFTER  FUNCTION
		+0.500          0.000  0.500  deflate
		-0.050          0.050  0.000  vfs_write (kernel)
		-0.010          0.010  0.000  libdb.so+0x1a40
		+0.001  noise   0.100  0.101  parse
	EOF
	says 0 'Change: +0.441 cores in all' night diff --at '2023-11-14 22:12'
	json_is '.rows[0] | .labels.comm == "api" and .change == 0.451' night diff --at @1700000000 --by comm
	json_is '.rows[] | select(.function == "pack") | .after == 0.5' night diff --at @1700000000 --sort total
}

@test "diff gives every event its unit" {
	make_recording events.profd <<-EOF
		span|100|120|0|0
		100|120|200|comm=a|work
		100|110|500|comm=a event=off-cpu|lock
		110|120|2000|comm=a event=off-cpu|lock
		110|120|100|comm=a event=page-faults period=30|touch
		110|120|100|comm=a event=heap-alloc period=1024|grow
	EOF
	local diff=(ctl diff -i events.profd --at @110 --window 10s)
	output_is "${diff[@]}" -e off-cpu <<-EOF
		        CHANGE           BEFORE          AFTER  FUNCTION
		+1.500 threads    0.500 threads  2.000 threads  lock
	EOF
	says 0 'Change: +1.500 threads in all' "${diff[@]}" -e off-cpu
	grep -x '1.000 threads is one second of waiting a second.' stderr
	says 0 'Change: +1.500 threads in all' "${diff[@]}" -e wall
	grep 'running or waiting' stderr
	says 0 'Change: +300/s of page-faults in all' "${diff[@]}" -e page-faults
	grep '^+300/s .* 300/s  touch' stdout
	says 0 'Change: +10 KiB/s of heap-alloc in all' "${diff[@]}" -e heap-alloc
	grep '^+10 KiB/s .* 10 KiB/s  grow' stdout
}

@test "diff compares with the range just before, or with one that is named" {
	json_is '.before.start_ns == 1699999200e9 and .overall.change == 0 and all(.rows[]; .within_noise)' \
		night diff -S '2023-11-14 22:05' -U '2023-11-14 22:10'
	json_is '.before.samples == 4800 and .after.samples == 18030' \
		night diff -S '2023-11-14 22:15' --base-since '2023-11-14 22:01'
	json_is '.before.samples == 4800' night diff -S '2023-11-14 22:15' --base-until '2023-11-14 22:07'
	json_is '.before.samples == 960' \
		night diff -S '2023-11-14 22:15' --base-since '2023-11-14 22:01' --base-until '2023-11-14 22:02'
}

@test "diff takes a recording as the base, at another rate and from another path" {
	make_recording old.profd <<-EOF
		span|100|110|0|0
		100|110|1010|comm=api period=1000000|parse@/releases/1/server
	EOF
	json_is '[.rows[] | [.function, .change, .within_noise]] == [["deflate", 0.5, false], ["parse", 0, true]]' \
		night diff --base old.profd -S '2023-11-14 22:15'
	json_is '.before == .after' ctl diff --base - -i - <old.profd
}

@test "diff refuses to take a time when profd was off for an idle one" {
	says 1 'nothing to compare' night diff -S '2023-11-14 22:15'
	says 2 'say what to compare' night diff
	says 2 '--window goes with --at' night diff --window 5m
	says 2 'give both ranges' night diff --at @1700000000 -S -5m
}
