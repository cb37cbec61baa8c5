#!/usr/bin/env bats
# What a reader may do, how long it lives, and what its failure costs.

load ../harness
load ../accounts
load runtimes

JAVA_INLINED=$(methods Scenes.inlined Cart.total Cart.price)
JAVA_SCRIPTS=$(methods Names.café Names.计算 Names.𠀀)
NODE_INLINED=$(functions inlined total price)
NODE_SCRIPTS=$(functions café 计算 𠀀)
# Long enough for a reader on a busy machine to be asked before its target exits.
LATER_SCENES=(scripts scripts scripts scripts scripts scripts scripts)

# Each of the two runs a scene, and waits at its gate before it runs another. Their users differ.
setup() {
	harness_setup
	need_sampling
	with_accounts profd
	use_node
	use_java
	start_daemon
	mkdir own
	mkfifo -m 666 gate own/gate
	spawn "${JAVA[@]}" com.acme.Scenes inlined paused "${LATER_SCENES[@]}"
	JAVA_PID=$!
	make_container "$NODE_ROOT"
	node_from "$PWD/mounted" "${CONTAINER[@]}" env -C own
	BELOW=node spawn "${NODE[@]}" ../scenes.js inlined paused "${LATER_SCENES[@]}"
	wait_for is_at_gate
	CGROUP=$CGROUP/node wait_for is_at_gate
	NODE_PID=$(pgrep --parent $!)
	wait_for has_names "$JAVA_INLINED"
	wait_for has_names "$NODE_INLINED"
}

has_names() {
	fold 2>/dev/null && expect_some "$1" 20 2>/dev/null
}

readers() {
	pgrep --parent "$(pgrep --parent "$DAEMON" --exact profd-opener)" --exact profd-reader
}

reader_of() {
	local pid
	for pid in $(readers); do
		[[ -z $(find "/proc/$pid/fd" -lname "/proc/$1/*mem") ]] || echo "$pid"
	done | grep .
}

# expect_field PID NAME VALUE
expect_field() {
	local value
	value=$(sed -n "s/^$2:\\s*//p" "/proc/$1/status" | xargs)
	[[ $value == "$3" ]] || fail "$2 is $value, wanted $3"
}

run_to_the_end() {
	: >gate
	: >own/gate
	wait_for grep -q 'populated 0' "$CGROUP/cgroup.events"
	fold
}

@test "a reader is confined, can only read its one target, and ends after it" {
	local target reader set fd
	for target in "$JAVA_PID" "$NODE_PID"; do
		reader=$(reader_of "$target")
		for set in CapEff CapPrm CapInh CapAmb; do
			expect_field "$reader" "$set" 0000000000000000
		done
		expect_field "$reader" Seccomp 2
		expect_field "$reader" NoNewPrivs 1
		find "/proc/$reader/fd" -type l -printf '%l\n' | sed 's/:.*//' | sort >descriptors
		printf '%s\n' "/proc/$target/"{maps,mem} socket | diff -u - descriptors
		fd=$(find "/proc/$reader/fd" -lname '*/mem')
		[[ $(stat -c %A "$fd") == lr-x------ ]]
		# Only that it cannot be dumped keeps out its own user.
		run ! setpriv --reuid "$(ps -o uid= "$reader" | xargs)" --bounding-set -all cat "/proc/$reader/maps"
		[[ $output == *"Permission denied"* ]]
	done
	[[ -z $(find "/proc/$(worker)/fd" -lname '/proc/*/mem') ]]

	reader=$(reader_of "$JAVA_PID")
	: >gate
	wait_for has_exited "$reader"
	reader_of "$NODE_PID"
	has_names "$JAVA_SCRIPTS"
}

# expect_only_java_pays SIGNAL
expect_only_java_pays() {
	kill "-$1" "$(reader_of "$JAVA_PID")"
	run_to_the_end
	expect_share "$NODE_SCRIPTS" 50 100 ';scripts \(scenes\.js\)'
	expect_some "$NODE_SCRIPTS" 200
	expect_some "$JAVA_INLINED" 20
	expect_only_real_calls
	status_is '.samples.lost == 0 and .worker.restarts == 0'
}

@test "a reader that stalls costs only its target's new names, with the reason" {
	expect_only_java_pays STOP
	expect_none "$JAVA_SCRIPTS"
	expect_unnamed_because memory-unread 'could not read' --pid "$JAVA_PID"
}

@test "a reader that is killed costs no other target's names, and is replaced" {
	expect_only_java_pays KILL
	expect_some "$JAVA_SCRIPTS" 20
}
