#!/usr/bin/env bats
# CPython's frames among the native ones.

load harness
load runtimes/python

@test "Python 3.11, stripped" {
	check_version 3.11
}

@test "Python 3.12" {
	check_version 3.12
}

@test "Python 3.13" {
	check_version 3.13
}

@test "Python 3.14" {
	check_version 3.14
}

@test "Python 3.14, free-threaded" {
	check_version 3.14t
}

@test "Python 3.15, which only its own description tells of" {
	check_version 3.15
}

@test "a Python 3.15 that was seen before has names from a script's first sample" {
	use_version 3.15
	HZ=999 start_daemon
	local pid
	pid=$(worker)
	in_cgroup "$PYTHON" "$SCENES" hot
	fold
	kill -STOP "$pid"
	in_cgroup "$PYTHON" "$SCENES" through_c
	kill -CONT "$pid"
	fold
	FEWEST=5 expect_through_c
}

@test "a release that is yet to come is read by its own description" {
	use_version 3.14
	local version
	version=$("$PYTHON" -c 'import sys; print(sys.hexversion)')
	# Such a one has no pthread key, and the last that is known has its thread's id elsewhere.
	perl -0777 -pe "s/\Q@{[pack 'Q', $version]}/pack 'Q', 0x031400f0/ge or die" "$PYTHON" >python3
	chmod +x python3
	MINOR=20 PYTHONHOME=${PYTHON%/bin/*} record_scenes ./python3 "$SCENES" through_c threads
	expect_through_c
	expect_threads
}

@test "Python's own JIT compiler keeps its frames, and the native stack whole" {
	use_version 3.14
	expect_whole_under_jit
}

@test "where calls are counted, a greenlet's frames stay with their own native frames" {
	use_version 3.9
	PYTHONPATH=$SOURCE_ROOT/.deps/greenlet/lib/python3.9/site-packages record "$PYTHON" "$SCENES" green
	expect_exactly "weigh.*$SPINNING" \
		"[^;]+;$NATIVE+$(chain through_c repeat Shop.order);$NATIVE*list_sort[^;]*;$(chain 'Shop.order.<locals>.weigh' spin)"
}

@test "Python on musl" {
	local libraries
	libraries=/usr/lib/$(gcc -dumpmachine)
	musl-gcc -O2 -pie -fPIE -rdynamic -o python3 -x c "$SOURCE_ROOT/tests/system/runtimes/programs/musl_python.c.in" -x none \
		/usr/lib/python3.11/config-*/libpython3.11-pic.a "$libraries/libexpat.a" "$libraries/libz.a"
	PYTHONHOME=/usr record ./python3 "$SCENES" through_c threads
	expect_through_c
	THREAD='[^;[]+' expect_threads
}

@test "libpython, in a program that has pthread keys of its own" {
	compile embedder embedder.c -lpython3.11
	record ./embedder "$SCENES" through_c
	expect_through_c
}

@test "Python in a container, in a process that is older than the daemon" {
	spawn unshare --pid --fork --mount-proc sh -c "/usr/bin/python3 $SCENES stopped; exit"
	wait_for member_named python3
	profile_once_stopped "$(member_named python3)"
	expect_exactly "$SPINNING" "$START$(chain stopped repeat spin)"
}

@test "scripts that run for milliseconds" {
	record sh -c "for i in \$(seq 30); do /usr/bin/python3 -S -c 'def brief(): sum(n for n in range(60000))
brief()'; done"
	expect_some ';<module> \(<string>\);brief \(<string>\);.*<genexpr>' 20
	# As the leaf, it is entering or leaving the generator, and runs no frame.
	expect_share '_PyEval_EvalFrameDefault;' 0 2 ';brief '
	expect_share ';PyEval_EvalCode;_PyEval_EvalFrameDefault' 0 5 ';PyEval_EvalCode;'
}

@test "a stack too deep to read keeps its innermost frames, and says so" {
	record /usr/bin/python3 "$SCENES" too_deep
	expect_exactly "$SPINNING" \
		"[^;]+;_start;$NATIVE+_PyEval_EvalFrameDefault;(?:$(chain descend);){1020}$(chain repeat spin)"
	ctl stats -i out.profd --json >stats.json
	expect_json stats.json '.rows[0].native_by_reason["too-many-frames"] > 100'
}

@test "--native-only leaves the interpreter's own functions, and finds no fault in that" {
	start_daemon --native-only
	in_cgroup /usr/bin/python3 "$SCENES" through_c
	fold
	expect_none '\.py\)'
	expect_some '_PyEval_EvalFrameDefault.*_PyEval_EvalFrameDefault' 50
	ctl stats --json >stats.json
	expect_json stats.json '.rows[0].native_by_reason == {}'
}

# expect_native_because REASON REMEDY
expect_native_because() {
	PYTHONHOME=/usr record ./python3 "$SCENES" through_c
	expect_none '\.py\)'
	expect_share "$TRUNCATED" 0 1
	ctl stats -i out.profd --json >stats.json
	expect_json stats.json ".rows[0] | .native_by_reason[\"$1\"] > .samples * 0.9"
	expect_doctor_says "$2" -i out.profd
}

# patch_python OLD-BYTES NEW-BYTES: as Perl writes them.
patch_python() {
	perl -0777 -pe "s/$1/$2/g or die" /usr/bin/python3.11 >python3
	chmod +x python3
}

@test "a missing symbol leaves the native stack whole, with the reason" {
	patch_python '_PyEval_EvalFrameDefault\0' '_PyEval_EvalFrameDefaulx\0'
	expect_native_because missing-symbol 'export'
}

@test "an unknown version leaves the native stack whole, with the reason" {
	patch_python '\0Py_Version\0' '\0Py_Versiox\0'
	expect_native_because unknown-version 'builds of CPython'
}

# Prints a number that rises whenever the daemon's BPF program walks Python's frames.
count_walks() {
	local id
	while read -r id; do
		[[ $(bpftool map show id "$id") != *walkers* ]] ||
			bpftool --json map dump id "$id" | jq '[.[].formatted.value.state.seen[].walk_number] | add'
	done < <(grep -hsoP '^map_id:\s*\K\d+' /proc/"$DAEMON"/fdinfo/* | sort -u)
}

keeps_samples_without_walking() {
	local walks kept
	walks=$(count_walks) kept=$(ctl status --json | jq .samples.kept)
	wait_for status_is ".samples.kept > $kept + 500" && (($(count_walks) == walks))
}

@test "once the daemon has found that it cannot read a Python, BPF stops walking its frames" {
	patch_python '\0Py_Version\0' '\0Py_Versiox\0'
	start_daemon
	PYTHONHOME=/usr spawn ./python3 -c 'print("running", flush=True)
while True: pass' >output
	wait_for test -s output
	wait_for keeps_samples_without_walking
	# The count does rise for one that it can read.
	local walks
	walks=$(count_walks)
	in_cgroup /usr/bin/python3 "$SCENES" through_c
	(($(count_walks) > walks))
}

@test "PyPy's stacks are whole through its compiled code" {
	record pypy3 "$PROGRAMS/warm.py"
	expect_some "^pypy3;[^;]+;__libc_start_main;.*;pypy_main_startup;.*;\\[anonymous\\]" 200
	expect_some '\[anonymous\];libpypy[^;]*;' 50
	expect_share "$TRUNCATED" 0 2
	expect_doctor_says PyPy -i out.profd
}
