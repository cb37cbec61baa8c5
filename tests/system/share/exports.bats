#!/usr/bin/env bats
# Each format, read by its real reader, has the total that profd reports.

load ../harness
load ../ctl/ctl
load share

FLAMEGRAPH=/usr/share/perl5/Devel/NYTProf/flamegraph.pl

# export_each EXTENSION: kinds.profd as EVENT.EXTENSION, and the hostile names as hostile.EXTENSION.
export_each() {
	local event
	make_kinds
	make_hostile
	for event in "${EVENTS[@]}"; do
		same "profd's $event" "$(weight_of -i kinds.profd -e "$event")" "${WEIGHTS[$event]}"
		ctl export -i kinds.profd -e "$event" -o "$event.$1"
	done
	ctl export -i hostile.profd -o "hostile.$1"
}

# is_plain_text FILE: valid UTF-8, with no control but tabs and line ends.
is_plain_text() {
	iconv -f UTF-8 -t UTF-8 "$1" >/dev/null
	! LC_ALL=C grep -qP '[\x00-\x08\x0b-\x1f]' "$1"
}

@test "go tool pprof reads the totals, labels, mappings and inlined frames" {
	export_each pb.gz
	for event in "${EVENTS[@]}"; do
		same "$event" "$(pprof_total "$event.pb.gz" "$event")" "${WEIGHTS[$event]}"
	done
	same samples "$(pprof_total cpu.pb.gz samples)" 600

	pprof -traces cpu.pb.gz | tr -s ' \n' ' ' >traces
	grep -qF ' 3s vfs_write write inner (inline) helper (inline) main ' traces
	grep -qF ' 1s Job.run (job.py) Job.run (job.py) main ' traces
	grep -qF ' 1s libdb.so+0x1a40 [truncated] ' traces
	for label in 'comm: app' 'pid: 7' 'thread: io' 'tid: 8' 'tier: gold' 'uid: 33' 'unit: app.service'; do
		grep -qF " $label " traces
	done
	pprof -top cpu.pb.gz | grep -x 'File: server'

	same hostile "$(pprof_total hostile.pb.gz cpu)" 5000000000
	pprof -raw hostile.pb.gz >raw
	is_plain_text raw
}

@test "flamegraph.pl reads folded stacks" {
	need "$FLAMEGRAPH"
	export_each folded
	for pair in cpu=600 off-cpu=1,500,000 heap-alloc=2,457,600 page-faults=600 hostile=500; do
		perl "$FLAMEGRAPH" "${pair%=*}.folded" >graph.svg 2>complaints
		grep -qF "all (${pair#*=} samples, 100%)" graph.svg
		[[ ! -s complaints ]]
	done
	is_plain_text hostile.folded
}

@test "speedscope reads its own format, and perf script's" {
	need "$SOURCE_ROOT/.deps/speedscope/node_modules/speedscope"
	export_each json
	export_each perf
	is_plain_text hostile.perf
	browse share-speedscope.js read . >read.out
	for event in "${EVENTS[@]}"; do
		expect_json read.out ".[\"$event.json\"].total == ${WEIGHTS[$event]}"
		# From perf script it takes times and no periods: 6 s, less the last sample's 10 ms.
		expect_json read.out ".[\"$event.perf\"] | (.total * 1000 | round) == 5990 and .unit == \"seconds\""
		same "$event's periods" "$(awk '/^io  7.8 / { sum += $(NF - 1) } END { printf "%.0f", sum }' "$event.perf")" "${WEIGHTS[$event]}"
	done
	expect_json read.out '[.["cpu.json", "heap-alloc.json", "page-faults.json"].unit] == ["nanoseconds", "bytes", "none"]'
	expect_json read.out '["vfs_write_[k]", "inner_[i]", "LazyCompile_[j]", "Job.run (job.py)", "[truncated]"] - .["cpu.json"].names == []'
	expect_json read.out '.["cpu.perf"].names | length == 10'
	expect_json read.out '.["hostile.json"].total == 5e9 and (.["hostile.perf"].names | length) == 6'
	expect_json read.out '[.["hostile.json", "hostile.perf"].names | index("</text><script>window.attacked=1</script>")] | all'
}

# self_total FILE: the sum of the functions that callgrind_annotate lists.
self_total() {
	callgrind_annotate --auto=no --threshold=100 "$1" >listing 2>complaints
	[[ ! -s complaints ]] || fail "$(cat complaints)" || return
	sed '1,/file:function/d' listing | tr -d , | awk '{ sum += $1 } END { printf "%.0f", sum }'
}

@test "callgrind_annotate reads the totals and the calls" {
	need callgrind_annotate
	export_each callgrind
	for event in "${EVENTS[@]}"; do
		same "$event" "$(self_total "$event.callgrind")" "${WEIGHTS[$event]}"
	done
	same hostile "$(self_total hostile.callgrind)" 5000000000
	is_plain_text hostile.callgrind
	callgrind_annotate --auto=no --inclusive=yes cpu.callgrind | grep -E '^5,000,000,000 .* 500 .*:main '
}

@test "a real recording has its lines in pprof and callgrind, and its time in gprof" {
	need gprof
	for bits in 32 64; do
		compile "nest$bits" nest.c -g "-m$bits"
		record -- "./nest$bits"
		ctl export -i out.profd -o gmon.out 2>said
		grep -q "exporting the samples of $PWD/nest$bits;" said
		gprof -b "nest$bits" gmon.out >report
		# gprof prints hundredths of a second. The loader's own time has no frame in the program.
		awk -v ns="$(weight_of -i out.profd --focus '^_start$')" '
			/Call graph/ { exit } $1 ~ /^[0-9.]+$/ { total = $2 }
			END { exit !(total > 0 && (total - ns / 1e9) ^ 2 < 0.0075 ^ 2) }' report
		grep -m1 -E '^ *[0-9.]+ ' report | grep -q ' spin$'
		grep -A1 -E '^\[[0-9]+\] .* first ' report | grep -q ' second '
	done
	ctl export -i out.profd -o out.pb.gz
	same pprof "$(pprof_total out.pb.gz cpu)" "$(weight_of -i out.profd)"
	pprof -top -lines out.pb.gz | grep -E 'spin .*burn.h:[0-9]+'
	pprof -top out.pb.gz | grep -x "Build ID: $(readelf -n nest64 | sed -n 's/.*Build ID: //p')"
	ctl export -i out.profd -o callgrind.out
	same callgrind "$(self_total callgrind.out)" "$(weight_of -i out.profd)"
	grep -q 'burn.h:spin ' listing
	says 1 'no sample has one in other' ctl export -i out.profd -o gmon.out --executable other
}

@test "the extension picks the format, in any case, unless --format does" {
	make_kinds
	ctl export -i kinds.profd -o A.PB.GZ
	gzip -t A.PB.GZ
	ctl export -i kinds.profd --format callgrind -o a.json
	grep -qx '# callgrind format' a.json
	says 2 'no format has that extension' ctl export -i kinds.profd -o a.gz
	says 2 'only for gmon' ctl export -i kinds.profd --executable server
	says 1 'gmon needs addresses' ctl export -i kinds.profd -o a.gmon
	[[ ! -e a.gmon ]]
}

@test "an answer with no samples is still a valid file" {
	make_kinds
	for format in pprof speedscope perf-script callgrind folded; do
		ctl export -i kinds.profd --comm nobody --format "$format" >"out.$format"
	done
	pprof -raw out.pprof | grep -q '^samples/count cpu/nanoseconds'
	expect_json out.speedscope '.profiles[0].weights == []'
	[[ ! -s out.perf-script && ! -s out.folded ]]
}

@test "the heading of a recording's export has a total for each event, in its own unit" {
	make_kinds
	ctl export -i kinds.profd -o copy.profd 2>&1 | sed -n 's/ in 600 samples;.*//p' | sort >totals
	diff -u - totals <<-EOF
		1.50 s of off-cpu
		2.34 MiB of heap-alloc
		4,200 of page-faults
		6 s of CPU time (1.000 cores)
	EOF
	printf 'span|100|110|0|0\n100|110|300|event=off-cpu|sleep\n' | make_recording asleep.profd
	says 0 '3 s of off-cpu in 300 samples' ctl export -i asleep.profd -o copy.profd
	run -1 grep 'CPU time' stderr
}
