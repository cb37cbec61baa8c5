#!/usr/bin/env bats
# --frames: a runtime's own frames, in made-up recordings and in real ones.

load ../harness
load ctl
load ../terminal

teardown() {
	close_terminal
	harness_teardown
}

# Ten seconds, and then ten in which dedupe compares four times as much.
make_orders() {
	local py=@/usr/bin/python3.12 who='pid=1 comm=python3'
	local start="_start$py;Py_RunMain$py" dedupe='p:dedupe@/app/orders.py'
	make_recording orders.profd <<-EOF
		span|100|120|0|0
		100|110|100|$who|$start;$dedupe;PyObject_RichCompare$py;u:python3.12+0x10$py
		110|120|400|$who|$start;$dedupe;PyObject_RichCompare$py;u:python3.12+0x10$py
		100|120|200|$who|$start;p:load@/app/db.py;_Py_RunGC$py;visit$py
		100|120|200|$who|$start;p:load@/app/db.py;cfunction_call$py;deflate@/lib/libz.so.1
		100|120|100|$who|$start;Py_FinalizeEx$py;PyObject_RichCompare$py
	EOF
}

orders() {
	ctl "$@" -i orders.profd
}

@test "reports and graphs show the program's functions, with the same totals" {
	make_orders
	json_is '[.rows[:4][] | [.function, .samples]] | sort == [["PyObject_RichCompare", 100],
		["[garbage collection]", 200], ["dedupe (orders.py)", 500], ["deflate", 200]]' orders top
	json_is '.summary | .samples == 1000 and .hidden_share == 0.7 and .unnamed_share == 0' orders top
	json_is '.summary | .samples == 1000 and .hidden_share == 0 and .unnamed_share == 0.5' orders top --frames all
	json_is '.summary.unnamed_share == 0' orders timeline
	json_is '.rows[0] | .function == "dedupe (orders.py)" and .after_samples == 400' orders diff --at @110 --window 10s
	json_is '[.rows[0].frames[].function] == ["dedupe (orders.py)", "_start"]' orders query
	json_is '.rows[0] | .file == "/app/orders.py" and .samples == 500' orders top --by file
	orders flamegraph >program.svg
	orders flamegraph --frames all >all.svg
	[[ $(<program.svg) != *_Py_RunGC* && $(<all.svg) == *_Py_RunGC* ]]

	says 0 "70.0% of the samples end in a runtime's own frames" orders top
	says 2 'expected program or all' orders top --frames some
}

@test "export and stats keep every frame" {
	make_orders
	orders export | grep -qF 'dedupe (orders.py);PyObject_RichCompare;python3.12+0x10 500'
	json_is '.rows[0].unnamed_share == 0.5' orders stats --frames program
	output_is orders export --frames program <<-EOF
		python3;_start;Py_RunMain;Py_FinalizeEx;PyObject_RichCompare 100
		python3;_start;dedupe (orders.py) 500
		python3;_start;load (db.py);[garbage collection] 200
		python3;_start;load (db.py);deflate 200
	EOF
}

@test "patterns choose the same samples in both views" {
	make_orders
	local frames
	for frames in program all; do
		json_is '.summary.samples == 600' orders top --frames $frames --focus RichCompare
		json_is '.summary.samples == 200' orders top --frames $frames --focus '[garbage collection]'
		json_is '.summary.samples == 800' orders timeline --frames $frames --ignore garbage
	done
}

@test "peek and annotate say how to see a function that is hidden" {
	make_orders
	says 1 'cfunction_call is a runtime' orders peek 'cfunc.*'
	says 1 'give --frames all' orders annotate _Py_RunGC
	says 0 'for all its samples, give --frames all' orders peek PyObject_RichCompare
	says 1 'no sample has a function' orders peek absent
	json_is '.function.total_samples == 600' orders peek PyObject_RichCompare --frames all
	json_is '[.callers[].function] == ["load (db.py)"]' orders peek '[garbage collection]'
}

@test "the live table leads from a script's file to its functions" {
	make_orders
	open_terminal 100 24 'profctl top -f -i orders.profd'
	shows 'FUNCTION\n +50.0% .* dedupe \(orders.py\)$'
	press 5 Enter
	shows '› file /app/orders.py\n.*\n.* dedupe \(orders.py\)\n\n'
}

# expect_chores PYTHON
expect_chores() {
	[[ -x $1 ]] || cannot_run "there is no $1"
	record "$1" "$PROGRAMS/chores.py"
	local total input
	total=$(weight)
	ctl export -i out.profd -o out.pprof
	for input in out.profd out.pprof; do
		fold -i $input --frames program
		(($(weight) == total))
		expect_share "^[^;]+;_start;__libc_start_main;[^;]+;<module> [^;]+;search [^;]+$KERNEL*\$" 90 100 ';search '
		expect_share ';hoard [^;]+;\[garbage collection]' 10 100 ';hoard '
		expect_share ';translate [^;]+;\[compilation]' 80 100 ';translate '
		expect_share ';deflate' 80 100 ';squeeze '
	done
}

@test "a stripped Python's work is told apart, in a recording and in its pprof file" {
	expect_chores /usr/bin/python3.11
}

@test "so is that of a Python with symbols" {
	expect_chores "$SOURCE_ROOT/.deps/python3.14/bin/python3.14"
}

HOARD='
	function hoard() {
		let kept = [];
		for (let i = 0; i < 3e6; i++) kept = kept.length > 3e5 ? [] : (kept.push({ name: "n" + i }), kept);
	}
	hoard();
	require("fs").writeFileSync("pid", String(process.pid));'

# expect_hoarding SELECTOR...
expect_hoarding() {
	expect_some 'hoard.*;v8::internal::' 20
	fold "$@" --frames program
	# A reading that keeps meeting the collector is given up, and then the builtin stands for its function.
	expect_share ';(v8::|Builtins_)' 0 2 hoard
	expect_some '\[garbage collection]' 20
}

@test "Node's frames count in the program's functions" {
	record node -e "$HOARD"
	expect_hoarding -i out.profd
}

@test "so they do in the functions of a perf map" {
	run_native_only node --perf-basic-prof --no-logfile-per-isolate --logfile=/dev/null -e "$HOARD"
	rm -f "/tmp/perf-$(<pid).map"
	expect_some 'hoard[^;]*_\[j]' 20
	expect_hoarding
}

@test "the JVM's collector and compilers show under their threads' roots" {
	cat >Hoard.java <<-'EOF'
		class Hoard {
			public static void main(String[] arguments) {
				var kept = new java.util.ArrayList<String>();
				for (int i = 0; i < 2000000; i++) kept.add("n" + i);
				for (int i = 0; i < 5; i++) System.gc();
				System.out.println(kept.size());
			}
		}
	EOF
	record java -XX:+UseG1GC Hoard.java
	[[ $(weight CompileBroker::) != 0 ]] || cannot_run "this JVM has no symbols"
	fold -i out.profd --frames program
	expect_some "^java;$THREAD;\\[garbage collection]" 20
	expect_some "^java;$THREAD;\\[compilation]" 20
}
