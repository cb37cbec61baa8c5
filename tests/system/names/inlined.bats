#!/usr/bin/env bats
# The inlined frames that profctl adds.

load ../harness
load names

@test "gcc's and clang's inlined calls are added, unless --no-inline" {
	for compiler in gcc clang; do
		COMPILER=$compiler compile inlined inlined.c -g
		record -- ./inlined
		expect_ending "$NOT_INLINED"
		fold_inlined
		expect_ending "$INLINED"
	done
}

@test "C++ names are demangled and qualified, inlined or not" {
	for compiler in g++ clang++; do
		cp "$PROGRAMS/inlined.c" inlined.cc
		COMPILER=$compiler compile inlined ./inlined.cc -g -I "$PROGRAMS"
		record -- ./inlined
		fold_inlined
		expect_ending 'main;shop::work;shop::outer_\[i\];shop::inner_\[i\];burn;spin'
	done
}

@test "both of Rust's manglings are read" {
	rustc -O -g "$PROGRAMS/inlined.rs"
	record -- ./inlined
	fold_inlined
	expect_share ';inlined::shop::pay;<?inlined::shop::Cart>?::add_\[i\];inlined::spin' 70 100

	rustc -O -g -C symbol-mangling-version=v0 "$PROGRAMS/inlined.rs"
	record -- ./inlined
	fold_inlined
	expect_share ';inlined::shop::pay;<inlined::shop::Cart>::add_\[i\];inlined::spin' 70 100
}

@test "Go's inlined calls are added" {
	go build -o inlined "$PROGRAMS/inlined.go"
	record -- ./inlined
	fold_inlined
	expect_ending 'main\.main;main\.\(\*cart\)\.add_\[i\];main\.spin'
}

@test "a rebuilt program gives no inlined frames, with or without a build ID" {
	for id in sha1 none; do
		compile inlined inlined.c -g -Wl,--build-id=$id
		record -- ./inlined
		fold_inlined
		expect_ending "$INLINED"
		compile inlined inlined.c -g -Wl,--build-id=$id -Dinner=wrong
		fold_inlined
		expect_ending "$NOT_INLINED"
	done
}

@test "a debug package installed later serves a program that has gone" {
	compile inlined inlined.c -g
	cp inlined twin
	dwz -m common -M /usr/lib/debug/.dwz/common inlined twin
	split_debug inlined
	record -- ./inlined
	rm inlined
	install_debug debug inlined.debug
	install -D common debug/.dwz/common
	"${PRIVATELY[@]}" profctl export --format folded -i out.profd >"$FOLDED"
	expect_ending "$INLINED"
}

has_samples_in_spin() {
	fold && grep -q ';burn;spin' "$FOLDED"
}

@test "a live process leads to the files in its own mount namespace" {
	mkdir private seen
	compile private/inlined inlined.c -g
	split_debug private/inlined
	objcopy --add-gnu-debuglink=private/inlined.debug private/inlined
	compile seen/inlined inlined.c -g -Dinner=wrong
	start_daemon
	spawn "${PRIVATELY[@]}" seen/inlined 20000
	wait_for has_samples_in_spin
	ctl export --format folded >"$FOLDED"
	expect_share ";$INLINED" 100 100 ';spin'
}
