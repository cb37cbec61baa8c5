#!/usr/bin/env bats
# -i reads perf.data and the text of perf script.

load ../harness
load ../ctl/ctl
load share

# record FILE OPTION...: of a program whose threads have odd names.
record() {
	need perf
	need_sampling
	[[ -e odd ]] || compile odd odd_names.c -fno-omit-frame-pointer
	in_cgroup perf record -q -N -B -o "$@" -- ./odd
}

# Other programs load and unload such code, so two runs of perf may not name it alike.
export PASSING_CODE='^(bpf_(prog_[0-9a-f]{16}|trampoline_[0-9])|ftrace_trampoline|kprobe_(opt)?insn_page).*'

# perf_rows DATA EVENT KEY: "PERIOD NAME" for each of perf's own rows. Those with no symbol are one.
perf_rows() {
	perf report -i "$1" --stdio --no-children --no-inline -g none -t $'\t' -F "period,$3" --sort "$3" |
		EVENT=$2 perl -0777 -ne 's/two\nlines/two lines/g;
			for (split /\n/) {
				$on = $1 eq $ENV{EVENT} if /^# Samples: .* of event .(.*).$/;
				next unless $on && /^ *(\d+) *\t(?:\[.\] )?(.*?) *$/;
				my ($period, $name) = ($1, $2);
				$sums{$name =~ /^(0x|0{16})|$ENV{PASSING_CODE}/ ? "?" : $name} += $period;
			}
			print "$sums{$_} $_\n" for keys %sums' | sort
}

# own_rows FILE EVENT KEY: the same from profd, less the file that tells namesakes apart.
own_rows() {
	ctl top -i "$1" -e "$2" --by "$3" --frames all -n all --json 2>/dev/null |
		jq -r '[.rows[] | select(.weight > 0) | .name = (.labels.thread // .function | sub("\n"; " ") | sub(" \\([^ ]*\\)$"; "") | sub("^\\[.*\\]$"; "?") |
			sub(env.PASSING_CODE; "?"))] |
			group_by(.name)[] | "\(map(.weight) | add) \(.[0].name)"' | sort
}

# agrees DATA EVENT FILE...: each FILE has the functions and the threads that perf finds in DATA.
agrees() {
	perf_rows "$1" "$2" sym >functions
	perf_rows "$1" "$2" comm >threads
	grep -q ' 7/8 9.000001:$' threads
	local file
	for file in "${@:3}"; do
		own_rows "$file" "$2" function | diff -u functions -
		own_rows "$file" "$2" thread | diff -u threads -
	done
}

@test "frame pointers give the functions and the threads of perf report, however they are printed" {
	record perf.data -e cpu-clock -F 1000 -g
	perf script -i perf.data >plain
	perf script -i perf.data --header --ns -F +pid,+misc --show-task-events --show-mmap-events >full
	perf script -i perf.data -G >leaves
	sed 's/$/\r/' plain | sed 's/^two\r$/two/' | gzip >saved.gz
	agrees perf.data cpu-clock perf.data plain full leaves saved.gz
	ctl export -i perf.data --comm 'a b 12' | grep -E '^a b 12;.*;work;.*spin [0-9]+$'
	json_is '.summary | .event == "cpu" and .weight == 1000000 * .samples' ctl top -i perf.data
	json_is '[.rows[].labels.pid] | unique | length == 1' ctl top -i perf.data --by pid

	local fields samples
	samples=$(perf script -i perf.data -G -F tid | wc -l)
	for fields in ip,sym comm,tid,event,ip,sym,dso time,ip; do
		perf script -i perf.data -F "$fields" >terse
		same "the samples of -F $fields" "$(weight_of -i terse)" "$samples"
	done
}

@test "DWARF gives the functions of perf report, with whole stacks" {
	record perf.data -e cpu-clock -F 400 --call-graph dwarf,2048
	perf script -i perf.data --no-inline >text
	agrees perf.data cpu-clock perf.data text
	ctl export -i perf.data --comm 42 | grep -E ';work;burn;spin [0-9]+$'
}

@test "each of perf's events has its own totals, at the time of day if perf knows it" {
	local before=$EPOCHSECONDS event
	record perf.data -k mono --sample-cpu -e page-faults/period=20/ -e cpu-clock -e minor-faults/freq=4000/
	perf script -i perf.data >text
	for event in cpu-clock page-faults/period=20/; do
		agrees perf.data "$event" perf.data text
	done
	same "a varying period" "$(weight_of -i text -e minor-faults)" \
		"$(perf_rows perf.data minor-faults/freq=4000/ sym | awk '{ sum += $1 } END { print sum }')"
	json_is ".summary | .event == \"cpu\" and (.start_ns / 1e9 | . >= $before and . < $EPOCHSECONDS + 1)" \
		ctl top -i perf.data
	json_is 'all(.rows[]; .labels.cpu != null)' ctl top -i perf.data --by cpu
	says 2 'give -e one of: ' ctl top -i perf.data -e cycles
}

@test "perf.data is read in pipe mode, as a directory, from a pipe, gzipped, and under any name" {
	record - -e cpu-clock -F 1000 >piped
	record folder -e cpu-clock -F 1000 --threads
	record ./-dash -e cpu-clock -F 1000
	agrees piped cpu-clock piped
	agrees folder cpu-clock folder
	gzip <./-dash >packed
	agrees ./-dash cpu-clock -dash packed
	same "standard input" "$(weight_of -i - <./-dash)" "$(weight_of -i packed)"
	same "a pipe" "$(weight_of -i <(cat piped))" "$(weight_of -i piped)"

	head -c 200 ./-dash >short
	says 1 "'perf script' failed: " ctl top -i short
}

@test "a missing or a failing perf is named, and what it has printed is kept" {
	printf 'PERFILE2\x68\0\0\0' >perf.data
	mkdir bin
	with_perf() { PATH=$PWD/bin "$PROFD_BUILD/profctl" top -i perf.data "$@"; }
	says 1 'no perf is in PATH' with_perf
	printf '#!/bin/sh\necho "not for  this\nkernel" >&2; exit 2' >bin/perf
	says 1 'perf cannot be run: Permission denied' with_perf
	chmod +x bin/perf
	says 1 "'perf script' failed: not for this kernel" with_perf
	printf '#!/bin/sh\n' >bin/perf
	says 1 'perf took no samples' with_perf
	printf '#!/bin/sh\necho "app 7 1.000000: 5 cycles: 1 f (/a)"; kill -9 $$' >bin/perf
	says 0 "'perf script' failed part of the way: Killed" with_perf
	json_is '.summary | .weight == 5 and .reductions == ["damaged"]' with_perf
}

# frames TEXT...: each is "ADDRESS REST", and is padded as perf does.
frames() {
	local frame
	for frame; do
		printf '\t%16s %s\n' "${frame%% *}" "${frame#* }"
	done
	echo
}

@test "frames keep their names, files and kinds" {
	{
		echo 'app 7 1.000000: 1 cycles:P: '
		frames 'ffffffffc0001000 xfs_read+0x1 (/lib/modules/6.1/xfs.ko.xz)' \
			'ffffffff81000000 [unknown] ([kernel.kallsyms])' \
			'10 inner+0x2 (inlined)' '10 (anonymous namespace)::A<void (*)(int)>::operator()+0x2 (/srv/a (1)/app (deleted))' \
			'20 [unknown] (/lib/libz.so.1+0x20)' '30 JS:*f (x) a.js:1:2+0x3 (/tmp/perf-7.map)' \
			'40 helper+0x4 (inlined)' '40 start_impl+0x4 (inlined)' 'ffffffffffffffff [unknown] ([unknown])'
		echo 'app 7 2.000000: 2 cycles:P: '
		frames '50 f(int) const (/srv/app)' 'ffff000000000001 [unknown] ([unknown])'
	} >text
	cat >expected <<-'EOF'
		app;[truncated];start_impl;helper_[i];JS:*f (x) a.js:1:2_[j];[libz.so.1];(anonymous namespace)::A<void (*)(int)>::operator();inner_[i];[kernel]_[k];xfs_read_[k] 1
		app;[unknown];f(int) const 2
	EOF
	output_is ctl export -i text <expected
	json_is '.rows[] | select(.function == "inner") | .file == "/srv/a (1)/app"' ctl top -i text -n all
	expand text >spaces
	output_is ctl export -i spaces <expected
	printf 'app 19983 cycles:\n1000 f (/a)\n2000 g (/a)\n' >old
	echo 'app;g;f 1' | output_is ctl export -i old
	printf 'two\nlines \n%20s f\n%20s g\n\nfifteen-letters \n\t%16s f\n' 1000 2000 1000 >terse
	printf 'fifteen-letters;f 1\ntwo lines;g;f 1\n' | output_is ctl export -i terse
}

@test "a function that is named like its file is not taken for one with no symbol" {
	{
		echo 'app 7 1.000000: 1 cycles: '
		frames 'ffffffffc0063ce6 bpf_prog_8b3a_fork+0x7e (bpf_prog_8b3a_fork)' '115a main+0x1a (/srv/main)' \
			'1a48 libdb.so+0x1a40 (/lib/libdb.so)' '0 libc.so.6+0x2000 (/lib/libc.so.6)'
	} >text
	echo 'app;libc.so.6+0x2000;libdb.so+0x1a40;main;bpf_prog_8b3a_fork_[k] 1' | output_is ctl export -i text
}

@test "no stack of perf's is called complete" {
	{
		echo 'app 7 1.000000: 1 cycles: '
		frames '10 f (/a)' 'ffffffffffffffff [unknown] ([unknown])'
		echo 'app 7 2.000000: 1 cycles: '
		frames '10 f (/a)'
	} >text
	json_is '[.rows[] | .samples, .complete, .complete_share, .truncated_by_reason[]] == [2, null, null, 1]' \
		ctl stats -i text
	ctl stats -i text | grep -E ' app +2 +- '
	json_is '[.findings[] | .[] | strings | select(test("complete"))] ==
		["perf does not say which of its 2 stacks are complete."]' ctl doctor -i text
	says 0 ' 50.0% truncated, ' ctl top -i text
	says 0 '0% lost, 0% unnamed' ctl top -i text -S @2
	json_is '.summary.truncated_share == null' ctl top -i text -S @2
}

@test "other versions and options of perf are read, and what is lost or skipped is told" {
	cat >text <<-'EOF'
		Warning: a word from perf
		         swapper     0 [000]     1.000000: sched:sched_switch: prev_comm=a 1 2.0: b: ==> next_pid=3
		             :-1    -1 [-01]     1.100000: sched:sched_switch: prev_comm=b ffffffff81000000 __schedule+0x1 ([kernel.kallsyms])
		              dd 1234567/1234568 [003] K     2025-01-01 00:00:01.200000     1.200000001:         30 cycles:u:      7f0000001000 data+0x1 (/a)           401000 copy+0x1 (/bin/dd) ilen: 3
		  dd.c:12
		              dd 1234567/1234568 [003]     1.300000:         40 cycles:k:  ffffffff81000000 read (/boot/vmlinux-6.1)
		              dd 1234567/1234568 [003]     1.400000: PERF_RECORD_LOST lost 5
		              dd 1234567/1234568 [000] 18446744069.414584:       5000 offcpu-time:            401000 wait (/bin/dd)
	EOF
	printf ':-1;__schedule_[k] 1\nswapper;[unknown] 1\n' | output_is ctl export -i text
	echo 'dd;copy 1' | output_is ctl export -i text -e cycles:u -p 1234567 --label tid=1234568 -C 3
	echo 'dd;read_[k] 1' | output_is ctl export -i text -e cycles:k
	json_is '.summary | .weight == 5000 and .weight_unit == "wait-ns" and .lost_share == 0.5 and .end_ns < 2e9' \
		ctl top -i text -e off-cpu
	says 0 'were skipped: 1, from line 1 on' ctl top -i text
	says 0 'These times count from boot' ctl top -i text

	printf 'a 1 %s heap-live: 1 f (/a)\n' '1.000000: 8' '2.000000: 5' >text
	echo 'b 2 2.000000: 0 heap-live:' >>text
	echo 'a;f 5' | output_is ctl export -i text

	printf 'a 1 1.000000: PERF_RECORD_COMM: two\nlines:1/1\ntwo\nlines 1 2.000000: cs: 1 f (/a)\n' >text
	echo 'two lines;f 1' | output_is ctl export -i text

	printf '# ========\n# perf version : 6.1\n# ========\n' >text
	says 1 'perf took no samples' ctl top -i text
	perl -e 'print "a 1 1.000000: cs:\n", "\t1 f\n" x 70000' >text
	says 1 'more than 65536 frames' ctl top -i text
	perl -e 'print "a 1 1.000000: e$_:\n" for 0 .. 4096' >text
	says 1 'more than 4096 events' ctl top -i text
	printf '7/8 9.000001: x;main 3\n' >folded
	cp folded expected
	output_is ctl export -i folded <expected
}

@test "profd's own perf-script reads back, with times for ranges, the heat map and diff" {
	make_kinds
	local event
	for event in "${EVENTS[@]}"; do
		ctl export -i kinds.profd -e "$event" -o "$event.perf"
		same "$event" "$(weight_of -i "$event.perf" -e "$event")" "${WEIGHTS[$event]}"
		ctl export -i kinds.profd -e "$event" | sed 's/^app;/io;/' | output_is ctl export -i "$event.perf"
	done
	says 0 '16.7% truncated, 16.7% unnamed' ctl top -i cpu.perf
	same "a range" "$(weight_of -i cpu.perf -S @103 -U @105 -p 7 --label tid=8)" 2000000000
	json_is '.by_share == false and (.rows[0] | .function == "vfs_write" and (.change + 1 | fabs) < 0.01)' \
		ctl diff -i cpu.perf --at @103 --window 3s
	json_is 'all(.rows[]; .within_noise)' ctl diff -i cpu.perf --base kinds.profd

	ctl flamegraph -i cpu.perf -o page.html
	page_block page.html 1 >page.json
	expect_json page.json '.main.cellSteps | map(select(. > 0)) | length == 299'
}
