# What the tests of CPython share.
# shellcheck disable=SC2034

SCENES=$PROGRAMS/scenes.py
NATIVE='(?:[^;]+(?<!\));)'
START="[^;]+;_start;$NATIVE+<module> \\(scenes\\.py\\);"
SPINNING=';spin \(scenes\.py\)$'

CALL= # what lies between a function and one that it calls

# chain NAME...: a pattern for these functions of scenes.py, each called by the one before,
# or with C between them, through native code.
chain() {
	local name pattern=
	for name; do
		[[ $name == C ]] && pattern+="$NATIVE+" || pattern+="$CALL${name//./\\.} \\(scenes\\.py\\);"
	done
	echo "${pattern%;}"
}

use_version() {
	MINOR=${1#3.} MINOR=${MINOR%t}
	((MINOR >= 11)) || CALL="$NATIVE*"
	PYTHON=$SOURCE_ROOT/.deps/python$1/bin/python$1
	[[ $1 != 3.11 ]] || PYTHON=/usr/bin/python3.11
	[[ -x $PYTHON ]] || cannot_run "there is no Python $1"
}

# record_scenes COMMAND...: like record. From 3.15 there are no names until profd has read
# the binary, so the program first waits for that, and only what it does afterwards is kept.
record_scenes() {
	if ((MINOR < 15)); then
		record "$@"
		return
	fi
	rm -rf "$STATE"
	start_daemon
	WAIT_FOR_NAMES=1 spawn "$@"
	wait_for has_names
	touch named
	wait_for grep -q 'populated 0' "$CGROUP/cgroup.events"
	ctl export --format profd -o out.profd
	stop_daemon
	rm -r named "$STATE"
	fold -i out.profd
	sed -i '/^\(waiting\|python3[^;]*\);/d' "$FOLDED"
}

has_names() {
	fold 2>/dev/null && grep -q ';wait_for_names ' "$FOLDED"
}

expect_through_c() {
	expect_exactly "weigh.*$SPINNING" \
		"$START$(chain through_c repeat Shop.order C 'Shop.order.<locals>.weigh' spin)"
}

expect_threads() {
	local worker="[^;]+;$THREAD;$NATIVE+Thread\\._bootstrap \\(threading\\.py\\);.*;"
	expect_exactly "(east|west).*$SPINNING" "$worker$(chain east repeat spin)" "$worker$(chain west repeat spin)"
}

expect_every_scene() {
	record_scenes "$PYTHON" "$SCENES" through_c constructor generator coroutine threads scripts deep reused forked
	expect_through_c
	expect_exactly "constructor.*$SPINNING" \
		"$START$(chain constructor repeat 'constructor.<locals>.<lambda>');$NATIVE*$(chain Shop.__init__ spin)"
	expect_exactly "produce.*$SPINNING" \
		"$START$(chain generator repeat 'generator.<locals>.<lambda>' C produce spin)"
	expect_exactly "fetch.*$SPINNING" \
		"$START$(chain coroutine);${CALL}run \\(runners\\.py\\);.*;$NATIVE+$(chain handle);$NATIVE*$(chain fetch repeat spin)"
	expect_threads
	expect_exactly "caf.*$SPINNING" \
		"$START$(chain scripts);$NATIVE+<module> \\(данные-�\\.py\\);${CALL}𠀀 \\(данные-�\\.py\\);$(chain 计算 café repeat spin)"
	expect_exactly ";deep .*$SPINNING" \
		"$START$(chain deep);(?:$(chain descend);){$((MINOR >= 11 ? 901 : 201))}$(chain repeat spin)"
	expect_exactly "reused.*$SPINNING" "$START$(chain reused);${CALL}made_(.) \\(<\\1>\\);${CALL}mark_\\1 \\(<string>\\);$(chain spin)"
	expect_some "made_h.*$SPINNING"
	expect_exactly "forked.*$SPINNING" "$START$(chain forked spin)"
	expect_share '_PyEval_EvalFrameDefault' 0 1

	ctl annotate -i out.profd spin --json >lines.json
	expect_json lines.json '[.sections[].rows[] | select(.text // "" | test("# the (loop|sum)")) | .total_share] | length == 2 and min > 0 and add > 0.95'
}

expect_layout_of_headers() {
	local include
	include=$("$PYTHON" -c 'import sysconfig; print(sysconfig.get_path("include"))')
	gcc -w -x c -I "$include" -I "$SOURCE_ROOT/bpf" -I "$SOURCE_ROOT/lib" -o offsets "$PROGRAMS/python_offsets.c.in"
	"$PYTHON" -c 'import ctypes, sys
if sys.version_info >= (3, 13):
    sys.stdout.buffer.write((ctypes.c_char * 2048).in_dll(ctypes.pythonapi, "_PyRuntime"))' >runtime
	./offsets <runtime
}

expect_frames_beyond_cuts() {
	gcc -shared -o dead_end.so "$PROGRAMS/dead_end.S"
	record_scenes "$PYTHON" "$SCENES" lost nested
	local outer
	outer="[^;]+;\\[truncated\\];<module> \\(scenes\\.py\\);$(chain lost repeat 'lost.<locals>.<lambda>')"
	expect_exactly "weigh.*;dead_end$KERNEL*\$" "$outer;$(chain 'lost.<locals>.weigh');dead_end"
	expect_exactly "$SPINNING" "$outer;dead_end;$NATIVE+$(chain spin)"
	# Before 3.11 nothing tells where another interpreter's frames belong.
	if ((MINOR < 11)); then
		expect_share "^$START$(chain nested);[^()]+\$" 100 100 ';interp_run_string;.*builtin_sorted'
		return
	fi
	local script='\(<(?:string|script)>\)'
	expect_exactly ";count $script\$" \
		"$START$(chain nested);$NATIVE+<module> $script;inner $script;$NATIVE+count $script"
}

expect_whole_under_jit() {
	PYTHON_JIT=1 record_scenes "$PYTHON" "$SCENES" hot
	expect_share "$TRUNCATED" 0 2 'scenes\.py'
	expect_share "^$START$(chain hot repeat spin)" 90 100 ';hot '
	expect_share '\[anonymous\]|_PyJIT_Entry' 0 2 ';hot '
	# The same run, seen without names, shows that the code was compiled.
	PYTHON_JIT=1 run_native_only "$PYTHON" "$SCENES" hot
	expect_some ";_start;.*;_PyEval_EvalFrameDefault[^;]*;(?:_PyJIT_Entry;)?\\[anonymous\\]" 50
}

check_version() {
	use_version "$1"
	expect_layout_of_headers
	expect_every_scene
	expect_frames_beyond_cuts
}
