#!/usr/bin/env bats
# -i reads pprof files and folded stacks.

load ../harness
load ../ctl/ctl
load share

@test "the profiles of Go's runtime have the totals that go tool pprof finds" {
	need go
	GOCACHE=$SOURCE_ROOT/.deps/go-cache go build -o profiled "$PROGRAMS/profiled.go"
	./profiled
	same cpu "$(weight_of -i cpu.pprof)" "$(pprof_total cpu.pprof cpu)"
	same "the default" "$(weight_of -i heap.pprof)" "$(pprof_total heap.pprof inuse_space)"
	same objects "$(weight_of -i heap.pprof -e alloc_objects)" "$(pprof_total heap.pprof alloc_objects)"
	same goroutines "$(weight_of -i goroutine.pprof)" "$(pprof_total goroutine.pprof goroutine)"
	ctl export -i cpu.pprof --label tenant=blue | grep -E ';main.main;.*;main.spin [0-9]+$'
	ctl export -i heap.pprof | grep -E ';main.main;main.hoard [0-9]{8}$'
	says 2 'give -e one of: alloc_objects, alloc_space' ctl top -i heap.pprof -e cpu

	local kind
	for kind in block mutex; do
		same "$kind" "$(weight_of -i "$kind.pprof")" "$(pprof_total "$kind.pprof" delay)"
		json_is ".summary.samples == $(pprof_total "$kind.pprof" contentions)" ctl top -i "$kind.pprof"
	done

	same "a delta" "$(weight_of -i allocs-delta.pprof)" "$(pprof_total allocs-delta.pprof alloc_space)"
	ctl export -i allocs-delta.pprof | grep -E ';main.main;main.refill 1677[0-9]{4}$'
	ctl export -i heap-delta.pprof -e inuse_space-increase | grep -E ';main.main;main.refill 1677[0-9]{4}$'
	ctl export -i heap-delta.pprof -e inuse_space-decrease | grep -E ';main.main;main.hoard [0-9]{8}$'
	pprof -proto -diff_base heap.pprof heap.pprof >difference
	says 1 'is a difference of two profiles' ctl top -i difference

	gunzip <cpu.pprof >plain
	same "a plain one" "$(weight_of -i - <plain)" "$(weight_of -i cpu.pprof)"
	ctl export -i cpu.pprof -o cpu.profd
	same "a recording of it" "$(weight_of -i cpu.profd)" "$(weight_of -i cpu.pprof)"
}

make_pprof() {
	python3 "$PROGRAMS/make_pprof.py" "$@"
}

@test "a pprof file that counts no samples keeps its shares, and its changes are judged by their size" {
	local type period unit
	while read -r type period unit; do
		make_pprof "$type" "$period" hot=$((989 * unit)) warm="$unit" cold=$((10 * unit)) >new
		make_pprof "$type" "$period" hot=$((10 * unit)) cold=$((990 * unit)) >old
		make_pprof "$type" "$period" hot=$((988 * unit)) cold=$((12 * unit)) >like
		same "hot's share in $type" "$(ctl export -i new | awk '{ all += $2 } /hot/ { hot = $2 } END { print hot / all }')" 0.989
		json_is '.summary.samples == 1000' ctl top -i new
		json_is 'all(.rows[:2][]; .within_noise | not)' ctl diff -i new --base old
		json_is 'all(.rows[]; .within_noise)' ctl diff -i new --base like
	done <<-EOF
		cpu/nanoseconds 10000000:cpu/nanoseconds 10000000
		cpu/nanoseconds none 10000000
		cpu/nanoseconds none 1001001
		cpu-time/milliseconds 10000:cpu/microseconds 10
		wall/microseconds none 10000
		samples/count 10000000:cpu/nanoseconds 1
		cycles/count 4000:cycles/count 4000
		alloc_space/bytes 524288:space/bytes 524288
	EOF
}

@test "weights that are no multiple of a period keep their shares in folded stacks" {
	make_pprof cpu/nanoseconds none hot=14000001 cold=3000 >measured
	printf '[unknown];cold 3000\n[unknown];hot 14000001\n' >expected
	output_is ctl export -i measured <expected
	make_pprof samples/count,cpu/nanoseconds 10000000:cpu/nanoseconds hot=1,14000001 cold=1,3000 >counted
	output_is ctl export -i counted <expected
}

@test "time is not compared with bytes" {
	make_pprof cpu/nanoseconds none f=10000000 >spent
	make_pprof alloc_space/bytes none f=10000000 >allocated
	says 1 'alloc_space and cpu measure different things' ctl diff -i spent --base allocated
}

@test "pprof's types of value are told apart, in any order" {
	make_pprof cpu/nanoseconds,samples/count none f=70000000,7 >reversed
	json_is '.summary | .event == "cpu" and .samples == 7' ctl top -i reversed
	make_pprof cpu/count,cpu/nanoseconds none f=7,70000000 >namesakes
	json_is '.summary | .weight == 70000000 and .samples == 7' ctl top -i namesakes
	same "the count" "$(weight_of -i namesakes -e cpu/count)" 7
	make_pprof cpu/nanoseconds none f=-70000000 >negative
	says 1 'is a difference of two profiles' ctl top -i negative
}

@test "the first name of a folded stack has a row, and is drawn and exported once" {
	printf 'main 50\nmain;work 30\nmain;work;leaf 20\nstart_[k];idle_[k] 5\n' >stacks
	json_is '.rows[0] | .function == "main" and .weight == 50 and .total_weight == 100' ctl top -i stacks
	same "one process" "$(weight_of -i stacks --comm main)" 100
	cp stacks expected
	local format
	for format in folded pprof profd; do
		ctl export -i stacks --format "$format" -o copy
		output_is ctl export -i copy -e weight <expected
	done
	ctl export -i stacks --format speedscope >graph.json
	expect_json graph.json '[.profiles[0].samples[] | length] == [1, 2, 3, 2]'
}

@test "two columns are before and after, and a name that ends in a number is neither" {
	printf 'app;parse 10 40\napp;Thread 2 30 5\napp;new 0 7\n' >both
	printf 'app;Thread 2 5\napp;new 7\napp;parse 40\n' | output_is ctl export -i both
	printf 'app;Thread 2 30\napp;parse 10\n' | output_is ctl export -i both -e before
	local text
	for text in 'app;Thread 2 30\napp;parse 10\n' 'main line 3;work line 12 40\n'; do
		printf %b "$text" >one
		printf %b "$text" | output_is ctl export -i one
	done
}

@test "fractional weights keep their shares, and the event's name tells their scale" {
	printf 'a;b 31.23\na;c 0.4\na;d .05\na;e 1e+02\na;f 2.5e-1\n' >stacks
	printf 'a;b 3123\na;c 40\na;d 5\na;e 10000\na;f 25\n' | output_is ctl export -i stacks
	json_is '.summary.event == "weight-x100"' ctl top -i stacks
	printf 'a;b 0.30000000000000004\na;c 30000000000000000\n' >stacks
	printf 'a;b 30\na;c 3000000000000000000\n' | output_is ctl export -i stacks
}

@test "what perf folds has the samples that perf counts" {
	need perf
	need_sampling
	compile nest nest.c -fno-omit-frame-pointer
	in_cgroup perf record -q -N -B -e cpu-clock:u -F 2000 -g -- ./nest
	perf script report stackcollapse >perf.folded
	same samples "$(weight_of -i perf.folded)" "$(perf script -G -F tid | wc -l)"
	ctl export -i perf.folded --comm nest | grep -E ';first;second;.*spin [0-9]+$'
}

@test "an export reads back as it was written, through a pipe" {
	make_kinds
	make_hostile
	for source in "${EVENTS[@]/#/kinds.profd -e }" hostile.profd; do
		read -ra selector <<<"-i $source"
		ctl export "${selector[@]}" >expected
		for format in pprof folded; do
			ctl export "${selector[@]}" --format "$format" -o - | ctl export -i - >actual
			diff -u expected actual
		done
	done
	ctl export -i kinds.profd -o kinds.pb.gz
	same labelled "$(weight_of -i kinds.pb.gz -p 7 -u app --label tier=gold --label thread=io)" 6000000000
	says 0 '16.7% truncated, 16.7% unnamed' ctl top -i kinds.pb.gz
}

@test "folded stacks read the same however they were saved" {
	printf 'app;main;a b 3\napp;main;write_[k] 4\n' >clean
	for text in 'app;main;a b 3\r\napp;main;write_[k] 4\r\n' 'app;main;a b 3\rapp;main;write_[k] 4' \
		'\xef\xbb\xbf# by hand\n\n  app;main;a b\t 3  \n \napp;main;write_[k] 4.0\n\n' \
		'app;main;write_[k] 1\napp;main;a b; 003\napp;gone 0\napp;main;write_[k] 3\n'; do
		printf %b "$text" >saved
		output_is ctl export -i saved <clean
	done
	gzip -k clean
	output_is ctl export -i clean.gz <clean
	echo 'app;main 9000000000000' >heavy
	cp heavy expected
	output_is ctl export -i heavy <expected
}

@test "diff compares folded stacks by share, with each other or with a recording" {
	printf 'app;parse 100\napp;steady 500\napp;gone 400\n' >old
	printf 'app;parse 5100\napp;steady 4900\n' >new
	json_is '.by_share and [.rows[] | [.function, .before, .after, .within_noise]] ==
		[["parse", 0.1, 0.51, false], ["gone", 0.4, 0, false], ["steady", 0.5, 0.49, true]]' \
		ctl diff -i new --base old
	says 0 "Shares of each side's whole are compared" ctl diff -i new --base old
	grep -E '^\+41\.0% +10\.0% +51\.0% .*parse$' stdout
	ctl diff -i new --base old -o change.svg
	grep -E '"byShare":true.*"more d2",0\.1,0\.51\]' change.svg
	says 1 'shares need samples on both sides' ctl diff -i new --base old --focus gone

	make_kinds
	ctl export -i kinds.profd -o kinds.folded
	json_is '.by_share and (.rows[] | select(.function == "vfs_write") | .before == 0.5 and .after == 0.5)' \
		ctl diff -i kinds.profd --base kinds.folded
}

# converts FILE: runs the command that its refusal gives.
converts() {
	says 1 'convert it with: ' ctl top -i "$1"
	bash -c "$(sed "s/.*convert it with: //; s/ FILE / $1 /" stderr)"
}

@test "another known format is named, with a command that converts it" {
	printf 'app;main;work 3\n' >stacks
	ctl export -i stacks --format speedscope -o graph
	converts graph
	output_is ctl export -i out.folded <stacks
	echo '{"nodes":[{"id":1,"callFrame":{"functionName":"(root)"},"hitCount":0,"children":[2]},
		{"id":2,"callFrame":{"functionName":""},"hitCount":1,"children":[3]},
		{"id":3,"callFrame":{"functionName":"f"},"hitCount":4}]}' >v8
	converts v8
	printf 'node;(anonymous) 1\nnode;(anonymous);f 4\n' | output_is ctl export -i out.folded

	local format name
	while read -r format name; do
		ctl export -i stacks --format "$format" -o "$format"
		says 1 "it is $name" ctl top -i "$format"
	done <<-EOF
		callgrind a callgrind file
		svg a picture
		html a web page
	EOF
	tar -czf archive stacks
	says 1 'it is a tar archive; unpack it with: tar -xf FILE' ctl top -i archive
	printf 'FLR\0\0\2\0\1' >java
	says 1 'jfrconv -o collapsed' ctl top -i java
	printf 'gmon;main 3\n' >namesake
	same "stacks that begin like gmon.out" "$(weight_of -i namesake)" 3
}

@test "bad input is refused, with its cause" {
	refuses() { says 1 "$1" ctl top -i input; }
	printf 'a;b 1\r\n\r\na;c 1,500\r\n' >input && refuses "line 3 ends in 'a;c 1,500'"
	echo 'a;b -4' >input && refuses 'line 1 ends'
	echo 'a;b 99999999999999999999999' >input && refuses 'more than 2^62'
	echo 'a;b 1' | iconv -t UTF-16 >input && refuses 'save it as UTF-8'
	perl -e 'print "a;" x 70000, "a 1"' >input && refuses 'line 1 has more than 65536 frames'
	: >input && refuses 'it is empty'
	echo 'Dear diary' >input && refuses 'is not a profd recording, a pprof file or folded stacks'
	cp /bin/true input && refuses 'is not a profd recording'
	says 1 'is not a profd recording' ctl top -i /dev/zero

	make_kinds
	ctl export -i kinds.profd -o whole.pb.gz
	head -c 300 whole.pb.gz >input && refuses 'gzip data is damaged or cut short'
	gunzip <whole.pb.gz | head -c -5 >input && refuses 'pprof file that is damaged or cut short'
	says 1 'a range cannot take a part' ctl top -i whole.pb.gz -S @103
	echo 'a;b 1' >input
	says 1 'does not say what time it covers' ctl top -i input -S -5m
}
