#!/usr/bin/env bats
# Debug files from a real debuginfod, on loopback in a network namespace of the test's own.

load ../harness
load names

PORT=8002
UNNAMED='inlined\+0x[0-9a-f]+'

setup() {
	harness_setup
	export DEBUGINFOD_URLS=http://127.0.0.1:$PORT DEBUGINFOD_CACHE_PATH=$PWD/cache
	mkdir served
	compile served/inlined inlined.c -g
	cp served/inlined twin
	dwz -m served/common -M /nowhere/common served/inlined twin
	strip served/inlined -o inlined
	record -- ./inlined

	spawn unshare --net sh -c "ip link set lo up &&
		DEBUGINFOD_URLS= exec debuginfod -p $PORT -d :memory: -F served" 2>server.log
	SERVER=$!
	wait_for has_indexed inlined common
}

beside_server() {
	nsenter --target "$SERVER" --net "$@"
}

# has_indexed FILE...
has_indexed() {
	local file
	grep -q 'started.*port' server.log || return
	for file; do
		rm -rf probe
		DEBUGINFOD_CACHE_PATH=$PWD/probe beside_server debuginfod-find debuginfo \
			"$PWD/served/$file" >/dev/null 2>&1 || return
	done
}

# ask [OPTION...]: folds the recording, and keeps what profctl said in $stderr.
ask() {
	run -0 --separate-stderr beside_server profctl export --format folded -i out.profd "$@"
	echo "$output" >"$FOLDED"
}

# shellcheck disable=SC2154
expect_said() {
	[[ $stderr == *"$1"* ]] || fail "profctl did not say: $1" "$stderr"
}

@test "debuginfod is asked only on request, and supplies names, inlined frames and dwz files" {
	ask
	expect_ending "$UNNAMED"
	[[ ! -e cache ]]

	ask --debuginfod
	expect_ending "$INLINED"
	expect_said "asking debuginfod about $PWD/inlined"
	expect_said "debuginfod had 2 of"

	DEBUGINFOD_URLS='' ask --debuginfod
	expect_said "set DEBUGINFOD_URLS"
}

@test "a stalled server is given up, with progress on a terminal, and asked again the next time" {
	kill -STOP "$SERVER"
	ask --debuginfod=1s
	expect_ending "$UNNAMED"
	expect_said "ran out of time"

	beside_server script -qec 'profctl top -i out.profd --debuginfod=1500ms' /dev/null </dev/null >terminal
	grep -q 'MiB, [01] s left' terminal

	kill -CONT "$SERVER"
	ask --debuginfod
	expect_ending "$INLINED"
}

@test "a server that is down is reported, and the answer still comes" {
	DEBUGINFOD_URLS=http://127.0.0.1:$((PORT + 1)) ask --debuginfod
	expect_ending "$UNNAMED"
	expect_said "Connection refused"
}

@test "a download that is of another build is not used" {
	ask --debuginfod
	compile wrong inlined.c -g -Dinner=wrong
	find cache -name debuginfo -size +0 -exec cp wrong {} \;
	ask --debuginfod
	expect_ending "$UNNAMED"
}

@test "a stripped Go program, which has lines of its own, is still asked about for its C" {
	(cd "$PROGRAMS/cgo" && GOCACHE=$SOURCE_ROOT/.deps/go-cache \
		go build -buildvcs=false -o "$BATS_TEST_TMPDIR/served/mixed")
	strip served/mixed -o mixed
	kill -USR1 "$SERVER"
	wait_for has_indexed mixed
	record -- ./mixed 0
	ask
	expect_none ';burn;spin'
	ask --debuginfod
	expect_some ';main\._Cfunc_c_work;.*;burn;spin' 5
}
