#!/usr/bin/env bats
# profctl doctor, and status --prometheus. The unit tests judge other hosts than this one.

load ../harness
load ctl

# finds JQ-CONDITION OPTION...: some finding meets it.
finds() {
	ctl doctor --json "${@:2}" >out.json || (($? == 1))
	expect_json out.json "any(.findings[]; $1)"
}

@test "doctor names a daemon that is down as the problem, and passes a healthy one" {
	run -1 ctl doctor
	grep -A1 '^problem  profd is not running' <<<"$output" | grep -q "Remedy: Run 'systemctl start profd'"
	start_daemon
	ctl doctor
	finds '.check == "daemon" and .level == "ok"'
	finds '.check == "privileges" and .level == "ok"'
	finds '.check == "seccomp" and .level == "ok"'
	finds '.check == "no-capabilities" and .level == "ok"'
	status_is '.confinement | keys == ["landlock", "no-capabilities", "own-account", "seccomp"]'
	status_is ".confinement[\"own-account\"].holds == ($(stat -c %u "/proc/$(worker)/task") != 0)"
}

@test "doctor names the capabilities that the caller lacks" {
	need_sampling
	run -1 setpriv --bounding-set=-bpf,-sys_admin profctl --socket "$SOCKET" doctor
	grep -q '^problem  You lack CAP_BPF,' <<<"$output"
}

@test "doctor -p blames the stripped file, and not a sound one" {
	compile sound nest.c -g
	compile stripped nest.c -s
	start_daemon
	spawn ./stripped
	wait $!
	finds ".file == \"$PWD/stripped\" and .check == \"unnamed\" and .level == \"warning\"" -p $!
	in_cgroup ./sound
	finds '.check == "stacks" and .level == "ok"' --comm sound
	expect_json out.json "all(.findings[]; .file != \"$PWD/sound\")"
	finds '.remedy // "" | startswith("There is no process")' -p 4194305
}

@test "doctor tells a stack that was too large from code with no table" {
	make_recording poor.profd <<-EOF
		span|100|110|0|0
		100|110|600|pid=1|_start;u:libc.so.6+0x27@/lib/libc.so.6;main;work
		100|110|300|pid=1|t:no-rule;crunch@/lib/libasm.so;helper
		100|110|95|pid=1|t:stack-short;recurse;recurse
		100|110|5|pid=1|t:unreadable-stack;recurse
	EOF
	ctl doctor -i poor.profd | grep -v Remedy: >words
	diff -u - words <<-EOF
		note     60.0% of 1,000 stacks are complete.

		/lib/libasm.so
		warning  30.0% of the stacks end here, in code that has no unwind table.

		/opt/app/server
		warning  9.5% of the stacks end here, because the stack is larger than the part that profd copies.
		note     0.5% of the stacks end here, because a page of the stack was not in memory.

		/lib/libc.so.6
		note     60.0% of the stacks have a frame with no name, because this file is stripped.

		0 problems, 2 warnings.
	EOF
}

@test "a remedy that several findings share is said once, with their files" {
	make_recording stripped.profd <<-EOF
		span|100|110|0|0
		100|110|500|pid=1|main;u:liba.so+0x10@/lib/liba.so
		100|110|300|pid=1|main;u:libb.so+0x10@/lib/libb.so
		100|110|200|pid=1|t:too-deep;recurse
	EOF
	ctl doctor -i stripped.profd | cut -c -50 | sed 's/ *$//' >words
	diff -u - words <<-EOF
		note     80.0% of 1,000 stacks are complete.

		/lib/liba.so
		warning  50.0% of the stacks have a frame with no

		/lib/libb.so
		warning  30.0% of the stacks have a frame with no

		/opt/app/server
		warning  20.0% of the stacks end here, after the m
		         Remedy: Look for runaway recursion with '

		For      /lib/liba.so
		         /lib/libb.so
		         Remedy: Install its debug package (-dbgsy

		0 problems, 3 warnings.
	EOF
	json_is '[.findings[] | select(.check == "unnamed").remedy | startswith("Install")] == [true, true]' \
		ctl doctor -i stripped.profd
}

@test "each runtime gets its own remedy, whatever its process is called" {
	make_recording mixed.profd <<-EOF
		span|100|110|0|0
		100|110|100|pid=1 comm=kafka|start_thread;JavaMain@/jdk/libjvm.so
		100|110|400|pid=1 comm=kafka|t:no-rule;compiled@
		100|110|200|pid=2 comm=java|t:no-rule;compiled@
		100|110|100|pid=3 comm=nginx|t:no-rule;compiled@
		100|110|100|pid=4 comm=MainThread|_start@/bin/node;Builtins_InterpreterEntryTrampoline@/bin/node
		100|110|100|pid=5 comm=node_shell|_start;Builtins_InterpreterEntryTrampoline
	EOF
	ctl doctor -i mixed.profd --json |
		jq -r '.findings[] | select(.remedy) | "\(.text | split(" of")[0]) \(.remedy | [scan("java|node")][0])"' |
		sort >remedies
	diff -u - remedies <<-EOF
		10.0% node
		10.0% null
		10.0% null
		60.0% java
	EOF
}

@test "doctor has a remedy for every reason that the daemon knows" {
	start_daemon
	ctl status --json | jq -r '.truncated_by_reason | keys[] | "100|110|1|pid=1|t:\(.);f"' >stacks
	make_recording cut.profd <stacks
	json_is "[.findings[].remedy | values] | unique | length == $(wc -l <stacks)" ctl doctor -i cut.profd
	run ! grep 'does not know' out.json
}

check_metrics() {
	command -v promtool >/dev/null || cannot_run "promtool is not installed"
	promtool check metrics <"$1"
}

@test "status --prometheus passes promtool, and agrees with the JSON" {
	compile nest nest.c
	need_sampling
	local odd=$CGROUP/$'a"b\\c'
	mkdir "$odd"
	start_daemon --cgroup "$odd"
	BELOW=${odd##*/} in_cgroup ./nest
	ctl status --prometheus >metrics
	check_metrics metrics
	grep -qx 'profd_up 1' metrics
	grep -qF '/a\"b\\c"} 1' metrics
	grep -qx 'profd_truncated_stacks_total{reason="no-rule"} [0-9]*' metrics
	status_is ".samples.kept > 0 and .samples.kept == $(sed -n 's/^profd_samples_total{fate="kept"} //p' metrics)"
	status_is ".started_ns / 1e9 - $(sed -n 's/^profd_start_time_seconds //p' metrics) | fabs < 1"
	# A field that the daemon renames would silently lose its metric.
	(($(grep -c '^# TYPE' metrics) == 31))
}

@test "status --prometheus says when the daemon is down" {
	says 1 'the daemon is not running' ctl status --prometheus
	grep -qx 'profd_up 0' stdout
	check_metrics stdout
	says 2 'not both' ctl status --prometheus --json
}
