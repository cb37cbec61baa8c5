#!/usr/bin/env bats
# CPython's frames among the native ones.

load harness

SCENES=$PROGRAMS/scenes.py
NATIVE='(?:[^;]+(?<!\));)'
START="[^;]+;_start;$NATIVE+<module> \\(scenes\\.py\\);"
SPINNING=';spin \(scenes\.py\)$'

# chain NAME...: a pattern for these functions of scenes.py, each called by the one before,
# or with C between them, through native code.
chain() {
	local name pattern=
	for name; do
		[[ $name == C ]] && pattern+="$NATIVE+" || pattern+="${name//./\\.} \\(scenes\\.py\\);"
	done
	echo "${pattern%;}"
}

use_version() {
	PYTHON=$SOURCE_ROOT/.deps/python$1/bin/python$1
	[[ $1 != 3.11 ]] || PYTHON=/usr/bin/python3.11
	[[ -x $PYTHON ]] || cannot_run "there is no Python $1"
}

expect_through_c() {
	expect_exactly "weigh.*$SPINNING" \
		"$START$(chain through_c repeat Shop.order C 'Shop.order.<locals>.weigh' spin)"
}

expect_every_scene() {
	record "$PYTHON" "$SCENES" through_c constructor generator coroutine threads scripts deep reused forked
	expect_through_c
	expect_exactly "constructor.*$SPINNING" \
		"$START$(chain constructor repeat 'constructor.<locals>.<lambda>');$NATIVE*$(chain Shop.__init__ spin)"
	expect_exactly "produce.*$SPINNING" \
		"$START$(chain generator repeat 'generator.<locals>.<lambda>' C produce spin)"
	expect_exactly "fetch.*$SPINNING" \
		"$START$(chain coroutine);run \\(runners\\.py\\);.*;$NATIVE+$(chain handle);$NATIVE*$(chain fetch repeat spin)"
	local worker="[^;]+;$THREAD;$NATIVE+Thread\\._bootstrap \\(threading\\.py\\);.*;"
	expect_exactly "(east|west).*$SPINNING" "$worker$(chain east repeat spin)" "$worker$(chain west repeat spin)"
	expect_exactly "caf.*$SPINNING" \
		"$START$(chain scripts);$NATIVE+<module> \\(данные-�\\.py\\);𠀀 \\(данные-�\\.py\\);$(chain 计算 café repeat spin)"
	expect_exactly ";deep .*$SPINNING" "$START$(chain deep);(?:$(chain descend);){901}$(chain repeat spin)"
	expect_exactly "reused.*$SPINNING" "$START$(chain reused);made_(.) \\(<\\1>\\);mark_\\1 \\(<string>\\);$(chain spin)"
	expect_some "made_h.*$SPINNING"
	expect_exactly "forked.*$SPINNING" "$START$(chain forked spin)"
	expect_share '_PyEval_EvalFrameDefault' 0 1

	ctl annotate -i out.profd spin --json >lines.json
	expect_json lines.json '[.sections[].rows[] | select(.text // "" | test("# the (loop|sum)")) | .total_share] | length == 2 and min > 0 and add > 0.95'
}

expect_layout_of_headers() {
	local include
	include=$("$PYTHON" -c 'import sysconfig; print(sysconfig.get_path("include"))')
	gcc -w -x c -I "$include" -I "$SOURCE_ROOT/bpf" -o offsets "$PROGRAMS/python_offsets.c.in"
	./offsets
}

expect_frames_beyond_cuts() {
	gcc -shared -o dead_end.so "$PROGRAMS/dead_end.S"
	record "$PYTHON" "$SCENES" lost nested
	local outer
	outer="[^;]+;\\[truncated\\];<module> \\(scenes\\.py\\);$(chain lost repeat 'lost.<locals>.<lambda>')"
	expect_exactly "weigh.*;dead_end$KERNEL*\$" "$outer;$(chain 'lost.<locals>.weigh');dead_end"
	expect_exactly "$SPINNING" "$outer;dead_end;$NATIVE+$(chain spin)"
	local script='\(<(?:string|script)>\)'
	expect_exactly ";count $script\$" \
		"$START$(chain nested);$NATIVE+<module> $script;inner $script;$NATIVE+count $script"
}

check_version() {
	use_version "$1"
	expect_layout_of_headers
	expect_every_scene
	expect_frames_beyond_cuts
}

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

@test "Python's own JIT compiler keeps its frames" {
	use_version 3.14
	PYTHON_JIT=1 record "$PYTHON" "$SCENES" hot
	expect_some '\[anonymous\]' 50
	expect_share "<module> \\(scenes\\.py\\);$(chain hot)" 100 100 '\[anonymous\]'
	expect_share "$(chain spin)" 90 100 '\[anonymous\]'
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
	expect_native_because unknown-version '3.11 to 3.14'
}

# Prints how many times the daemon's BPF program has walked Python's frames.
count_walks() {
	local id
	while read -r id; do
		[[ $(bpftool map show id "$id") != *python_walks* ]] ||
			bpftool --json map dump id "$id" | jq '[.[].formatted.values[].value.number] | add'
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
