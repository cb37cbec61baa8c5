#!/usr/bin/env bats
# top, query, stats and export, and the selectors that all reading verbs share.

load ../harness
load ctl

setup() {
	harness_setup
	make_night
}

@test "a report opens on stderr with its range, its CPU time and its losses" {
	for verb in top query stats timeline flamegraph export; do
		night "$verb" 2>&1 >/dev/null | head -n 2 >opening
		diff -u - opening <<-EOF
			2023-11-14 22:00:00 to 22:20:00 UTC (20 min, of which profd sampled 15 min)
			4 min 36 s of CPU time (0.307 cores) in 27,630 samples; 0.1% lost, 2.2% truncated, 2.2% unnamed
		EOF
	done
}

@test "top ranks functions by their own cost" {
	output_is night top -n 4 <<-EOF
		 SELF  TOTAL  CORES        TIME  FILE       FUNCTION
		54.3%  54.3%  0.167  2 min 30 s  libz.so.1  deflate
		32.7%  32.7%  0.100  1 min 30 s  server     parse
		10.9%  10.9%  0.033        30 s  [kernel]   vfs_write (kernel)
		 2.2%   2.2%  0.007         6 s  libdb.so   libdb.so+0x1a40
	EOF
	says 0 "6 more; '-n all' shows them" night top -n 4
}

@test "top counts a recursive function once, and sorts by total on request" {
	json_is '.rows[] | select(.function == "pack") | .total_samples == 15000 and .samples == 0' night top
	json_is '[.rows[:3][].function] == ["_start", "main", "serve"]' night top --sort total
}

@test "top --sort total gives a chain of callers with the same samples one row" {
	local boot
	boot=$(printf 'boot%d;' {1..12})
	make_recording deep.profd <<-EOF
		span|100|110|0|0
		100|110|1|comm=a|boot1;boot2
		100|110|599|comm=a|${boot}serve;view;walk;walk;match
		100|110|100|comm=a|${boot}serve;render
		100|110|150|comm=a|${boot}serve;render;copy
		100|110|150|comm=a|${boot}serve;copy
	EOF
	output_is ctl top -i deep.profd --sort total --by function <<-EOF
		 SELF  TOTAL  CORES    TIME  FUNCTION  CALLERS WITH THE SAME TOTAL
		   0%  99.9%  0.999  9.99 s  serve     boot12 < boot11 < boot10 < 9 more
		59.9%  59.9%  0.599  5.99 s  match     walk < view
		30.0%  30.0%  0.300     3 s  copy
		10.0%  25.0%  0.250  2.50 s  render
	EOF
	says 0 "14 more; '-n all' shows them" ctl top -i deep.profd --sort total
	(($(ctl top -i deep.profd --sort total -n all | grep -c 'boot[0-9]*$') == 12))
	json_is '(.rows | length) == 18 and .more_rows == 0' ctl top -i deep.profd --sort total
}

@test "diff --sort total joins a chain only where both sides have it" {
	make_recording change.profd <<-EOF
		span|100|120|0|0
		100|110|200|comm=a|start;main;serve;view;render
		100|110|100|comm=a|start;main;serve;view
		110|120|900|comm=a|start;main;serve;view;render
	EOF
	ctl diff -i change.profd --at @110 --window 10s --sort total >rows
	grep -E '^ *\+0\.700 .* render$' rows
	grep -E '^ *\+0\.600 .* view +serve < main < start$' rows
	(($(wc -l <rows) == 3))
	json_is '(.rows | length) == 5' ctl diff -i change.profd --at @110 --window 10s --sort total
}

@test "a timeline of waits is headed by its unit" {
	make_recording waits.profd <<-EOF
		span|100|110|0|0
		100|110|2000|comm=a event=off-cpu|main
	EOF
	ctl timeline -i waits.profd -e off-cpu | grep -E '^TIME +THREADS  '
}

@test "equal totals make no chain where there is no call, nor across groups" {
	make_recording twins.profd <<-EOF
		span|100|110|0|0
		100|110|100|comm=a|main;left
		100|110|100|comm=a|main;right
		100|110|50|comm=b|main;left
	EOF
	output_is ctl top -i twins.profd --sort total --by comm,function <<-EOF
		 SELF  TOTAL  CORES    TIME  COMM  FUNCTION  CALLERS WITH THE SAME TOTAL
		   0%  80.0%  0.200     2 s  a     main
		40.0%  40.0%  0.100     1 s  a     left
		40.0%  40.0%  0.100     1 s  a     right
		20.0%  20.0%  0.050  500 ms  b     left      main
	EOF
}

@test "top groups by labels, files and functions" {
	output_is night top --by pid <<-EOF
		SHARE  CORES        TIME  PID  COMM
		65.3%  0.200       3 min  110  api
		32.6%  0.100  1 min 30 s  100  api
		 2.2%  0.007         6 s  200  db
	EOF
	json_is '[.rows[].labels] == [{unit: "api.service", tier: null}, {unit: null, tier: "gold"}]' \
		night top --by 'Unit, tier'
	json_is '[.rows[] | [.labels.cpu, .samples]] == [["3", 15000], ["0", 9030], ["1", 3000], ["2", 600]]' \
		night top --by cpu
	json_is '.rows[1] | .file == "/opt/app/server" and .total_samples == 27030' night top --by file
	json_is '[.rows[] | select(.function == "parse").samples] == [6000, 3030]' night top --by pid,function
	says 2 "no sample has the label 'unti'" night top --by unti
}

@test "query prints the hottest stacks, innermost frame first" {
	output_is night query -n 2 --depth 4 <<-EOF
		54.3%, 2 min 30 s  comm=api
		    deflate
		    pack
		    pack
		    serve
		    (2 more; '--depth all' shows them)

		32.7%, 1 min 30 s  comm=api
		    parse
		    serve
		    main
		    _start
	EOF
	json_is '.more_rows == 0 and .rows[2].frames[:2] == [
		{function: "vfs_write", kind: "kernel", file: "[kernel]"},
		{function: "write", kind: "native", file: "/lib/libc.so.6"}]' night query
}

@test "stats tells how each process was unwound, and why stacks were cut" {
	output_is night stats <<-EOF
		PID  COMM  SAMPLES  COMPLETE  DEPTH  UNWOUND BY  CUT BECAUSE
		110  api    18,030      100%    5.7  rule 100%   -
		100  api     9,000      100%    4.3  rule 100%   -
		200  db        600        0%    1.0  rule 100%   no-rule 100%
	EOF
	json_is '.rows[2] | .truncated_by_reason == {"no-rule": 600} and .unnamed_share == 1' night stats
}

@test "export writes folded stacks" {
	output_is night export --format folded <<-EOF
		api;_start;main;serve;pack;pack;deflate 15000
		api;_start;main;serve;parse 9030
		api;_start;main;serve;write;vfs_write_[k] 3000
		db;[truncated];libdb.so+0x1a40 600
	EOF
}

@test "where rates are mixed, samples are weighed by CPU time" {
	make_recording mixed.profd <<-EOF
		span|100|120|0|0
		100|110|100|comm=a period=10000000|slow
		110|120|500|comm=a period=1000000|fast
	EOF
	output_is ctl export -i mixed.profd <<-EOF
		a;fast 500
		a;slow 1000
	EOF
	json_is '[.rows[].function] == ["slow", "fast"]' ctl top -i mixed.profd
}

# selects COUNT SELECTOR...: on every reading verb.
selects() {
	local count=$1 verb
	shift
	for verb in top query stats timeline; do
		json_is ".summary.samples == $count" night "$verb" "$@"
	done
	json_is ".after.samples == $count" night diff --base night.profd "$@"
	(($(night export "$@" | awk '{ n += $NF } END { printf "%.0f", n }') == count))
	night flamegraph "$@" | tr -d , | grep -c "in $count samples"
}

@test "every selector works on every reading verb" {
	selects 18030 -S '2023-11-14 22:15'
	selects 960 -U '2023-11-14T23:01+01:00'
	selects 9600 -p '100 200'
	selects 600 --comm db
	selects 27030 -u api
	selects 600 --cgroup /docker/
	selects 600 --container abcdef
	selects 18600 -C 1-2,3
	selects 27630 -e cpu --no-inline
	selects 600 --label tier=gold
	selects 18000 --focus '^pack$' --focus write
	selects 9030 --focus serve --ignore 'pack|write'
	selects 3000 -u 'a*' --label thread=io
}

@test "a report is about one event, and a recording keeps them all" {
	make_recording events.profd <<-EOF
		span|100|110|0|0
		100|110|10|comm=a|compute
		100|110|7|comm=a event=page-faults period=100|touch
	EOF
	ctl export -i events.profd -o copy.profd
	json_is '[.rows[].function] == ["compute"]' ctl top -i copy.profd
	json_is '.rows[0] | .function == "touch" and .weight == 700 and .cores == null' \
		ctl top -i copy.profd -e page-faults
}

@test "an exported recording keeps times and threads, also through a pipe" {
	night export --format profd -u api --ignore parse | ctl export -i - -o part.profd
	[[ $(stat -c %a part.profd) == 600 ]]
	json_is '[.rows[] | [.labels.tid, .samples]] == [["101", 300]]' \
		ctl top -i part.profd --by tid -U '2023-11-14 22:01'
	json_is '.summary.samples == 18000' ctl timeline -i <(cat part.profd)
}

@test "a file is never overwritten by a failure, nor the input by the output" {
	echo precious >out.svg
	says 1 'nothing to draw' night flamegraph --comm nobody -o out.svg
	[[ $(<out.svg) == precious ]]
	ln -s night.profd link.profd
	says 2 'is the recording that is being read' night export -o link.profd
	says 1 'No space left' night export -o /dev/full
	says 1 'No such file' night export -o missing/out.folded
}

@test "hostile names stay text in every report" {
	make_hostile
	for report in top 'top --by comm,file' query stats 'timeline --by comm' export \
		'diff --at @105' 'top --json' 'query --json' 'stats --json'; do
		read -ra words <<<"$report"
		ctl "${words[@]}" -i hostile.profd >report 2>&1
		iconv -f UTF-8 -t UTF-8 report >/dev/null
		run -1 env LC_ALL=C.UTF-8 grep -aP '[\x00-\x09\x0b-\x1f\x7f-\x9f\x{2028}-\x{202e}]' report
	done
	[[ $(ctl export -i hostile.profd | grep -c '^a:b  \[31m;main;[^;]* 100$') == 5 ]]
	json_is '.rows[0].labels.comm == "a;b\n\u001b[31m"' ctl top --by comm -i hostile.profd
}

@test "on a terminal, long names are cut to its width" {
	make_hostile
	script -qec "stty cols 70; profctl --socket '$SOCKET' top -i hostile.profd 2>/dev/null" screen </dev/null >table
	grep -q '…' table
	(($(tr -d '\r' <table | LC_ALL=C.UTF-8 wc -L) <= 70))
}
