#!/usr/bin/env bats
# Code that is made at run time, named from perf maps and jitdump files.

load harness

FIRST="compiler;$MAIN;run_first;burn"
SECOND="compiler;$MAIN;run_second;burn"
IN_COMPILED=';burn;[^;]*(?:\[anonymous\]|_\[j\])'

# A /tmp of its own, as PrivateTmp gives. The shell stays, as a container's first process would.
# shellcheck disable=SC2016
PRIVATE_TMP=(unshare --mount --propagation private sh -c
	'mount --bind own-tmp /tmp && "$@" && sleep 0.2' -)

setup() {
	harness_setup
	let_profd_go_first
	mkdir own-tmp
	compile compiler compiler.c
}

# expect_named CALLER WORD: the caller never has another's names, and the inner function never lacks
# the outer one.
expect_named() {
	expect_exactly "^$1;[^;]*_\\[j\\](?!.*anonymous)" "$1;$2 outer_\\[j\\](?:;$2 inner_\\[j\\])?"
	expect_share "$2 inner" "${LEAST:-60}" 100 "^$1;"
	# The shell that joins the cgroup may exec before it can be listed, and is then cut.
	expect_share "$TRUNCATED" 0 1 '^(?!sh;)'
}

# expect_unnamed_because REASON REMEDY
expect_unnamed_because() {
	expect_none '_\[j\]'
	expect_some "^$FIRST;\\[anonymous\\];\\[anonymous\\]" 100
	ctl stats --json --comm compiler >stats.json
	expect_json stats.json ".rows[0].native_by_reason[\"$1\"] > 100"
	expect_doctor_says "$2" --comm compiler
}

@test "a perf map in a private /tmp gives the name that held at each sample's moment" {
	record "${PRIVATE_TMP[@]}" ./compiler map reused
	LEAST=30 expect_named "$FIRST" first
	LEAST=30 expect_named "$SECOND" second
}

@test "code whose next instructions cannot be read never loses its caller" {
	record "${PRIVATE_TMP[@]}" ./compiler map edge
	expect_some 'second inner' 100
	expect_none ';burn;second inner'
}

@test "a perf map in a container goes by the pid that the process knows" {
	start_daemon
	in_cgroup unshare --pid --fork --mount-proc "${PRIVATE_TMP[@]}" ./compiler map plain
	fold
	expect_named "$FIRST" first
}

@test "a perf map that is written at exit names the samples before it" {
	start_daemon
	in_cgroup "${PRIVATE_TMP[@]}" ./compiler map late
	fold
	expect_named "$FIRST" first
	status_is '.samples.taken == .samples.kept + .samples.idle and .samples.lost == 0'
	[[ $(weight) == $(jq .samples.kept "$BATS_TEST_TMPDIR/status.json") ]]
}

@test "a question gets the samples that were waiting for a map" {
	start_daemon
	spawn sh -c 'while :; do ./compiler none plain; done'
	wait_for status_is '.samples.kept > 300' 2>/dev/null
	fold
	(($(weight) >= $(jq .samples.kept "$BATS_TEST_TMPDIR/status.json")))
	expect_some "$IN_COMPILED" 100
}

@test "samples that wait for a map go on when their process runs another program" {
	start_daemon
	in_cgroup ./compiler none exec
	sleep 0.3
	fold
	expect_some "^$FIRST;\\[anonymous\\]" 100
	# Looking for the map over and over would wake the worker thousands of times.
	(($(awk '/^voluntary/ { print $2 }' "/proc/$(pgrep -P "$DAEMON" -x profd-worker)/status") < 500))
}

@test "a jitdump that is flushed at exit gives exact times" {
	record ./compiler dump buffered
	expect_named "$FIRST" first
	expect_named "$SECOND" second
	expect_none anonymous
}

@test "code that a jitdump moves keeps its name" {
	record ./compiler dump moved
	expect_named "$SECOND" first
}

@test "the jitdump of a process that is older than the daemon" {
	spawn ./compiler dump stopped >/dev/null
	profile_once_stopped $!
	expect_named "$FIRST" first
}

@test "a jitdump that was deleted is read through its mapping" {
	start_daemon
	UNLINK=1 spawn ./compiler dump endless
	wait_for has_names
}

@test "a perf map that is deleted at exit" {
	HZ=500 start_daemon
	in_cgroup "${PRIVATE_TMP[@]}" ./compiler map deleted
	fold
	expect_named "$FIRST" first
}

@test "waits in compiled code have its names from the first" {
	start_daemon -e off-cpu
	in_cgroup "${PRIVATE_TMP[@]}" ./compiler map waiting
	fold -e off-cpu
	expect_share ';run_waiting;relay_\[j\];usleep' 100 100 ';run_waiting;.*usleep'
}

# At the least memory there is, so that they are more than it can follow.
@test "more compilers than fit keep their samples and their names" {
	CONFIG=small.conf
	echo 'max-memory = 64M' >$CONFIG
	start_daemon
	spawn "${PRIVATE_TMP[@]}" ./compiler map crowd >out
	wait_for grep -q 'done' out
	fold
	expect_some "$IN_COMPILED" 1000
	expect_share 'first outer' 95 100 "$IN_COMPILED"
	status_is '.lost_by_reason["out-of-memory"] == 0'
}

has_names() {
	fold 2>/dev/null && expect_some 'first inner' 2>/dev/null
}

# expect_closed FORMAT FILE-PATTERN [WRAPPER...]. A look may be caught in the act now and then.
expect_closed() {
	start_daemon
	local pid n_open
	pid=$(worker)
	spawn "${@:3}" ./compiler "$1" endless
	wait_for has_names
	n_open=$(for _ in {1..20}; do find "/proc/$pid/fd" -lname "$2" 2>/dev/null || true; done | wc -l)
	((n_open < 10)) || fail "it was open $n_open times in 20"
}

@test "a perf map is not kept open, which would keep its file system busy" {
	expect_closed map '*/perf-*.map' "${PRIVATE_TMP[@]}"
}

@test "nor is a jitdump" {
	expect_closed dump '*/jit-*.dump'
}

# plant_map COMMAND...: runs it on the map of a compiler that writes none, and then folds.
plant_map() {
	start_daemon
	spawn "${PRIVATE_TMP[@]}" ./compiler none stopped >address
	wait_for member_named compiler >/dev/null
	local pid map
	pid=$(member_named compiler)
	wait_for is_stopped "$pid"
	map=own-tmp/perf-$pid.map
	printf '\xef\xbb\xbf0X%X  20\tfirst outer \r\n\r\nnonsense\r\n%x 0x20 first inner\r\n' \
		"0x$(<address)" $((0x$(<address) + 64)) >"$map"
	"$@" "$map"
	kill -CONT "$pid"
	wait_for grep -q 'populated 0' "$CGROUP/cgroup.events"
	fold
}

@test "a perf map as an editor saves it" {
	plant_map true
	expect_named "$FIRST" first
}

@test "a perf map from an earlier owner of the pid is ignored" {
	plant_map touch -d '1 minute ago'
	expect_unnamed_because stale-jit-map 'earlier process'
}

@test "a perf map of another user is ignored" {
	plant_map chown nobody
	expect_unnamed_because foreign-jit-map 'another user'
}

replace_by_link() {
	mv "$1" own-tmp/secret && ln -s /tmp/secret "$1"
}

@test "a perf map that is a link is not followed" {
	plant_map replace_by_link
	expect_unnamed_because no-jit-map '/tmp/perf-PID.map'
}

@test "a perf map that is larger than its limit keeps its newest names" {
	CONFIG=small.conf
	echo 'max-memory = 64M' >$CONFIG
	# shellcheck disable=SC2016
	plant_map perl -i -pe 'if ($. == 1) { printf "%x 40 function %d\n", 64 * $_, $_ for 1 .. 200000 }'
	expect_share 'first inner' 20 100 "^$FIRST;"
	status_is '.cost.resident_bytes < 64 * 1024 * 1024 or env.PROFD_BUILD[-8:] == "sanitize"'
}

@test "samples that were held for their names when the worker died count as lost" {
	start_daemon --recording --native-only
	local pid
	pid=$(worker)
	spawn node -e 'for (let i = 0; i < 5e8; i++); process.kill(process.pid, "SIGSTOP")'
	wait_for is_stopped $!
	# Until the spans of that time have been written. A question would end the holding.
	wait_for test "$STATE/history.db-wal" -nt /proc/$!
	kill -KILL "$pid"
	wait_for status_is '.worker.restarts == 1'
	fold
	status_is ".samples.kept == $(weight) and .lost_by_reason[\"worker-restart\"] > 100"
}

# Node and Java stand for any compiler here, so their readers are off.
expect_javascript() {
	expect_share ";_start;.*;node::Start.*serve [^;]*_\\[j\\];.*compare [^;]*compiled\\.js:\\d+:\\d+_\\[j\\]" 60 100 '^node;.*node::Start'
	expect_share "$TRUNCATED" 0 2
}

@test "Node with a perf map" {
	cp "$PROGRAMS/compiled.js" own-tmp
	run_native_only "${PRIVATE_TMP[@]}" node --interpreted-frames-native-stack --perf-basic-prof /tmp/compiled.js
	expect_javascript
}

@test "Node with a jitdump" {
	run_native_only node --interpreted-frames-native-stack --perf-prof "$PROGRAMS/compiled.js"
	expect_javascript
}

@test "with --native-only, doctor names the flag that Node lacks" {
	run_native_only node "$PROGRAMS/compiled.js"
	run ctl doctor --since -5m
	[[ $output == *--perf-basic-prof* && $output == *--interpreted-frames-native-stack* ]] || fail "$output"
}

JAVA=(java -XX:-UsePerfData -XX:CompileCommand=quiet '-XX:CompileCommand=dontinline,Compiled::*')

@test "Java with frame pointers and a perf map" {
	javac -d own-tmp "$PROGRAMS/Compiled.java"
	run_native_only "${PRIVATE_TMP[@]}" "${JAVA[@]}" -cp /tmp -XX:+PreserveFramePointer \
		-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Compiled 800
	local compiled='[^;]+_\[j\];'
	# From the stub that calls Java: main, rank, and then weigh. The interpreter has one name.
	expect_share "^java;$THREAD;.*;JavaCalls::call_helper;(?:$compiled){3}int Compiled\\.weigh" 99 100 \
		'Compiled\.weigh'
	expect_some 'rank[^;]*;int Compiled\.weigh' 100
	expect_share "$TRUNCATED" 0 2
}

@test "with --native-only, doctor names the flags that Java lacks" {
	javac -d . "$PROGRAMS/Compiled.java"
	run_native_only "${JAVA[@]}" -cp . Compiled 300
	run ctl doctor --since -5m
	[[ $output == *PreserveFramePointer* && $output == *Compiler.perfmap* ]] || fail "$output"
}
