#!/usr/bin/env bats
# V8's frames among the native ones, with no flag for profd's sake.

load ../harness
load ../accounts
load runtimes

LOADER='(?:[^;]+;)+Module\._compile \(loader\);'
START="[^;]+;[^;]+;__libc_start_main;$NATIVE<module> \\(run_main_module\\);$LOADER$(functions '<module>');"
IN_SCRIPT='^[^;]+;\[truncated\]|\(scenes\.js\)'
# The script's start is left to the test of a brief run.
IN_SCENE='^[^;]+;\[truncated\]|\(scenes\.js\).*\(scenes\.js\)'
# Until it is optimised, it calls builtins.
BUILTINS="(?:;$NATIVE_FRAME)*"
SPINNING=";spin \\(scenes\\.js\\)$BUILTINS\$"
# The last is held only to shares, for code that is compiled just before the exit cannot be read.
EVERY_SCENE=(inlined tiny sorted classes closures generator scripts deep deoptimised patterns)

setup() {
	harness_setup
	use_node
	# Node refuses a flag that its V8 does not know.
	NO_MAGLEV=(--no-maglev)
	[[ $NODE_VERSION != @(18|debian) ]] || NO_MAGLEV=()
}

# expect_spinning SCENE 'FUNCTION...'...: the scene reaches spin only in those ways, and is mostly there.
expect_spinning() {
	local way stacks=()
	for way in "${@:2}"; do
		# shellcheck disable=SC2086
		stacks+=("$START$(functions "$1" $way spin)$BUILTINS")
	done
	FEWEST=5 expect_exactly ";$1 \\(scenes.*$SPINNING" "${stacks[@]}"
	expect_share "$SPINNING" 50 100 ";$1 \\(scenes(?!.*(?:Compile|Optimiz|;clock ))"
}

expect_inlined() {
	expect_spinning inlined 'total price' 'total price tax'
}

# Once it is inlined, it is one instruction that V8 gives no position.
expect_frameless_leaf() {
	expect_some "^$START$(functions tiny rank weigh add)" 5
}

expect_every_scene() {
	record "${NODE[@]}" "$@" scenes.js "${EVERY_SCENE[@]}" >output
	expect_sound "$IN_SCENE"
	expect_inlined
	expect_some "^$START$(functions tiny rank weigh)" 10
	expect_spinning sorted compare
	expect_spinning classes Shop 'order get\sworth'
	expect_spinning closures count "<anonymous:$(grep -n 'the arrow' scenes.js | cut -d: -f1)>"
	expect_spinning generator produce
	expect_spinning scripts 'café 计算 𠀀'
	expect_spinning deoptimised 'outer inner change'
	expect_exactly ";deep .*$SPINNING" "$START$(functions deep);(?:$(functions descend);){201}$(functions spin)$BUILTINS"
	expect_share "^$START$(functions patterns search);" 50 100 ';patterns '
	[[ $1 == --jitless ]] || expect_some "^$START$(functions patterns search);${NATIVE}regular expression_\\[j\\]" 20
	expect_lines total scenes.js 'the price'
	expect_lines price scenes.js 'the first call' 'the second call'
}

# expect_optimised COMPILER FLAG...: the program waits for each compilation, so that its tier is known.
expect_optimised() {
	expect_every_scene "${@:2}" --no-concurrent-recompilation --trace-opt --trace-deopt
	grep -qi "JSFunction outer .*target $1" output || fail "$1 did not compile outer"
	grep -qE 'marking dependent code.*(outer|inner)' output || fail "outer was not deoptimised"
}

@test "interpreted" {
	expect_every_scene --jitless
	expect_frameless_leaf
	expect_lines spin scenes.js 'the loop' 'the sum'
}

@test "compiled by Sparkplug" {
	expect_every_scene --always-sparkplug --no-opt "${NO_MAGLEV[@]}"
	expect_frameless_leaf
	expect_lines spin scenes.js 'the loop' 'the sum'
}

# bats test_tags=maglev
@test "compiled by Maglev" {
	expect_optimised Maglev --maglev --no-turbofan
}

@test "compiled by TurboFan" {
	expect_optimised TurboFan "${NO_MAGLEV[@]}"
}

# bats test_tags=unsanitized
@test "compiled by TurboFan, with nothing inlined" {
	expect_optimised TurboFan "${NO_MAGLEV[@]}" --no-turbo-inlining
	expect_frameless_leaf
}

@test "through every tier, as Node runs by default" {
	expect_every_scene
}

# bats test_tags=own-version
@test "Debian's stripped library" {
	NODE_VERSION=debian use_node
	expect_every_scene
}

@test "a function that was collected or moved never has another's name" {
	# There the interpreter, which stands for a function that was gone too soon, has no name.
	[[ $NODE_VERSION != debian ]] || MISSING+='|libnode\.so.*'
	record "${NODE[@]}" "${NO_MAGLEV[@]}" --expose-gc --stress-compaction --max-semi-space-size=1 \
		--trace-gc scenes.js reused garbage garbage >output
	(($(grep -c 'Mark-' output) >= 20))
	expect_only_real_calls
	expect_some "^$START$(functions reused);${NATIVE}made_(.);$(functions 'mark_\1' spin)" 20
	expect_some "^$START$(functions garbage hoard)" 20
}

@test "workers that come and go each have their own script's names" {
	record "${NODE[@]}" scenes.js workers
	expect_only_real_calls
	local worker="[^;]+;$THREAD;$LOADER$NATIVE" letter stacks=()
	for letter in a b c d e f z; do
		stacks+=("$worker<module> \\($letter\\.js\\);${NATIVE}work_$letter \\($letter\\.js\\);${NATIVE}turn_$letter \\($letter\\.js\\)$BUILTINS")
	done
	FEWEST=5 expect_exactly ';turn_' "${stacks[@]}"
}

@test "an ES module, with two-byte characters and CRLF, has its names and lines" {
	sed 's/$/\r/' >модуль.mjs <<-'EOF'
		// Characters of two and of four bytes come before the lines: данные 𠀀𠀀𠀀𠀀𠀀𠀀𠀀𠀀𠀀𠀀𠀀𠀀𠀀𠀀𠀀𠀀
		function счёт(total) {
			for (let n = 0; n < 20000; n++) total = (total * 31 + n) | 0;
			return total;
		}
		export async function serve() {
			await null;
			for (let n = 0; n < 3000; n++) {
				счёт(n); // the first call
				счёт(-n); // the second call
			}
		}
		serve();
	EOF
	record "${NODE[@]}" --no-turbo-inlining "${NO_MAGLEV[@]}" модуль.mjs
	expect_exactly ';счёт ' "[^;]+;[^;]+;__libc_start_main;.*;serve \\(модуль\\.mjs\\);${NATIVE}счёт \\(модуль\\.mjs\\)$BUILTINS"
	expect_lines serve модуль.mjs 'the first call' 'the second call'
}

@test "a warm Node that is older than the daemon, in a container, as another user" {
	make_gate
	make_container "$NODE_ROOT"
	node_from mounted "${CONTAINER[@]}"
	spawn "${NODE[@]}" scenes.js inlined scripts paused inlined scripts inlined scripts
	wait_for is_at_gate
	with_accounts profd
	start_daemon
	finish
	expect_sound "$IN_SCRIPT" "$BRIEF_PERCENT"
	expect_inlined
	expect_spinning scripts 'café 计算 𠀀'
}

@test "the names of a script that runs for 300 ms outlive it, and the daemon too" {
	start_daemon
	in_cgroup "${NODE[@]}" scenes.js inlined scripts sorted
	stop_daemon
	start_daemon
	fold
	expect_sound "$IN_SCRIPT" "$BRIEF_PERCENT"
	expect_inlined
	expect_spinning sorted compare
}

@test "an unknown V8 keeps its native stack whole, with the reason" {
	patch_library "$NODE_ROOT" 'libnode.so.*' 'v8dbg_TaggedSize\0' 'v8dbg_TaggedSizx\0'
	record "${PATCHED[@]}" "${NODE[@]}" scenes.js inlined sorted scripts
	expect_none '\.js\)|_\[j\]'
	expect_some '\[anonymous\]' 100
	expect_share '^[^;]+;[^;]+;__libc_start_main;.*;node::Start;' 98 100 '\[anonymous\]'
	expect_unnamed_because unknown-version 'profd reads' -i out.profd
}
