#!/usr/bin/env bats
# -i reads pprof files and folded stacks.

load harness
load ctl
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

	gunzip <cpu.pprof >plain
	same "a plain one" "$(weight_of -i - <plain)" "$(weight_of -i cpu.pprof)"
	ctl export -i cpu.pprof -o cpu.profd
	same "a recording of it" "$(weight_of -i cpu.profd)" "$(weight_of -i cpu.pprof)"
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

@test "bad input is refused, with its cause" {
	refuses() { says 1 "$1" ctl top -i input; }
	printf 'a;b 1\r\n\r\na;c 1.5\r\n' >input && refuses "line 3 ends in 'a;c 1.5'"
	echo 'a;b -4' >input && refuses 'line 1 ends'
	echo 'a;b 99999999999999999999999' >input && refuses 'more than 2^62'
	echo 'a;b 1' | iconv -t UTF-16 >input && refuses 'save it as UTF-8'
	perl -e 'print "a;" x 70000, "a 1"' >input && refuses 'line 1 has more than 65536 frames'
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
