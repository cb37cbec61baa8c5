#!/usr/bin/env bats
# What differs between CPython's versions. $VERSION chooses one, and ../python.bats has the rest.

load ../harness
load python

setup() {
	harness_setup
	use_version "${VERSION:-3.9}"
}

@test "Python's layout is that of its headers, and its frames are in order, with its JIT compiler too" {
	check_version "${VERSION:-3.9}"
	[[ ${VERSION:-} != 3.1[3-9] ]] || expect_whole_under_jit
}

@test "a method has its own class's name, whoever calls it" {
	record_scenes "$PYTHON" "$SCENES" methods methods
	local name patterns=()
	for name in total __len__ count receipts; do
		patterns+=("$START$(chain methods repeat 'methods.<locals>.<lambda>');$NATIVE*$(chain "Till.$name" spin)")
	done
	FEWEST=5 expect_exactly "$SPINNING" "${patterns[@]}"
}

@test "stripped, and in a container, frames keep their places while calls begin and end" {
	mkdir root
	strip -o python3 "$PYTHON"
	# shellcheck disable=SC2016
	PYTHONHOME=${PYTHON%/bin/*} LD_LIBRARY_PATH=${PYTHON%/bin/*}/lib record_scenes unshare --mount --pid --fork --mount-proc sh -c \
		'mount -t tmpfs none root && cp python3 root && root/python3 "$0" calls calls rarely through_c; exit' "$SCENES"
	expect_through_c
	local lambda='calls.<locals>.<lambda>'
	expect_share "^$START$(chain calls repeat "$lambda" C "$lambda.<locals>.<lambda>")" 100 100 '<lambda>\.<locals>'
	expect_some ';light ' 10
	expect_exactly ";rarely .*$SPINNING" "$START$(chain rarely repeat square C Matrix.__imatmul__ spin)"
	expect_share '_PyEval_EvalFrameDefault;.*\.py\)' 0 0
}

@test "the oldest of many threads has its names" {
	record_scenes "$PYTHON" "$SCENES" crowd
	expect_exactly ";crowd .*$SPINNING" "$START$(chain crowd repeat spin)"
}

@test "the blocked threads of a process that is older than the daemon have their names" {
	spawn "$PYTHON" "$PROGRAMS/blocked.py"
	wait_for grep -qP '^Threads:\s+6' /proc/$!/status
	start_daemon
	wait_for has_named_wait
	# A scan takes each wait once, and from 3.15 that is before profd has read the binary.
	((MINOR < 15)) || return 0
	stop_daemon
	rm -r "$STATE"
	start_daemon -e off-cpu
	wait_for has_named_wait
}

has_named_wait() {
	fold -e off-cpu 2>/dev/null && grep -qP ';read_for_ever \(blocked\.py\);'"$CALL"'read_reply \(blocked\.py\);' "$FOLDED"
}
