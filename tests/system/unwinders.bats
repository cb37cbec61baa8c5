#!/usr/bin/env bats
# The three --unwinder modes, on a known stack and on real programs without frame pointers.

load harness

expect_nest_by() {
	compile nest nest.c
	start_daemon --unwinder "$1"
	in_cgroup ./nest
	fold
	expect_exactly ';spin\b' "nest;$MAIN;first;second;burn;spin"
	status_is ".unwind.mode == \"$1\" and .unwind.disagreed == 0"
}

run_real_programs() {
	in_cgroup /usr/bin/python3 -c '
import json, re, time
while time.process_time() < 0.4:
    re.findall(r"\d+", json.dumps(sorted({str(n): [n] for n in range(2000)}.items())))'
	echo 'int main() { std::map<std::string, int> counts; return ++counts["a"]; }' >unit.cc
	in_cgroup g++ -O2 -include map -include string -c unit.cc
}

@test "fast" {
	expect_nest_by fast
	status_is '.unwind.compared == 0'
}

@test "libdwfl" {
	expect_nest_by libdwfl
	status_is '.unwind.compared == 0'
}

@test "verify" {
	expect_nest_by verify
	status_is '.unwind.compared > 100'
}

@test "libdwfl drops its guess by the frame pointer, which skips a frame" {
	compile assembly assembly.c "$PROGRAMS/assembly.S" -rdynamic
	record --unwinder libdwfl ./assembly bare_leaf
	expect_exactly ';bare_leaf\b' "assembly;(?:$MAIN;drive|\\[truncated\\]);bare_leaf"
}

@test "python3 and g++: 99% of stacks are complete, and none is lost" {
	HZ=999 start_daemon
	run_real_programs
	status_is '.samples | .kept > 400 and .lost == 0 and .complete >= 0.99 * .kept'
	fold
	expect_share '^python3;_start;.*;PyEval_EvalCode;<module> ' 80 100 '^python3;'
	expect_share '^cc1plus;_start;__libc_start_main;[^;]+;main;toplev::main' 80 100 '^cc1plus;'
}

@test "python3 and g++: the two unwinders agree" {
	HZ=999 start_daemon --unwinder verify
	run_real_programs
	status_is '.unwind.compared > 400 and .unwind.disagreed == 0'
}
