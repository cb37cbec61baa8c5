#!/usr/bin/env bats
# HotSpot and V8 on another architecture, with no flag for profd's sake.

load guest
load kinds

NATIVE='(?:[^;]+(?<!\));)*'
STUB='StubRoutines[^;]*_\[j\]'
JAVA_START="java;$THREAD;${NATIVE}JavaCalls::call_helper;$STUB"
JAVA=(java -cp java.jar -Xmx128m -Xbatch -XX:CompileCommand=quiet)
NODE_START='node;_start;__libc_start_main;[^;]+;node::Start;(?:[^;]+;)+Module\._compile \(loader\);<module> \(scenes\.js\)'
# V8's builtins have no names in Debian's library.
BUILTINS='(?:;libnode\.so\.\d+\+0x[0-9a-f]+)*'
UNREAD='\[truncated\]|\[anonymous\]'

# methods FILE NAME...: each is called by the one before.
methods() {
	local name
	for name in "${@:2}"; do
		printf ';(?:com\\.acme\\.)?%s \\(%s\\.java\\)' "${name//./\\.}" "$1"
	done
}

functions() {
	local name
	for name; do
		printf '%s;%s \\(scenes\\.js\\)' "$BUILTINS" "$name"
	done
}

# play_scenes 'SCENE...' COMMAND...: one process, which goes through them for longer than any test.
play_scenes() {
	local scenes=() n
	for ((n = 0; n < 1000; n++)); do
		# shellcheck disable=SC2206
		scenes+=($1)
	done
	play "${@:2}" "${scenes[@]}"
}

# warms_up STACK: an emulator is slow to load the runtime's library, so only later samples count.
warms_up() {
	eventually has_samples "^$1" -u "$UNIT"
	WARM=(-u "$UNIT" -S "@$EPOCHREALTIME")
}

# sees STACK...: as a whole stack.
sees() {
	local stack
	for stack; do
		eventually has_samples "^(?:$stack)$KERNEL*\$" "${WARM[@]}"
	done
}

# sees_only AMONG STACK...: each sample that matches AMONG, and was read in time, has one of these.
sees_only() {
	sees "${@:2}"
	expect_exactly "^(?!.*(?:$UNREAD)).*$1" "${@:2}"
}

# has_line FUNCTION LINE
has_line() {
	profctl annotate "${WARM[@]}" --json "$1" 2>/dev/null |
		jq -e "any(.sections[].rows[]; .line == $2 and .total_samples > 0)"
}

@test "Java: interpreted" {
	local rank
	rank=$JAVA_START$(methods Compiled Compiled.main Compiled.rank)
	play "${JAVA[@]}" -Xint Compiled "$FOREVER"
	warms_up "$rank"
	sees_only ';Compiled\.weigh [^;]+$' "$rank$(methods Compiled Compiled.weigh)"
	expect_share "$UNREAD" 0 5
	has_line Compiled.rank 11
}

@test "Java: compiled and inlined, among interpreted frames and stubs" {
	local start price
	start=$JAVA_START$(methods Scenes Scenes.main)
	price=$start$(methods Scenes Scenes.inlined Cart.total Cart.price)
	play_scenes 'inlined mixed copies' "${JAVA[@]}" '-XX:CompileCommand=dontinline,com.acme.Apart*::*' \
		'-XX:CompileCommand=exclude,com.acme.Slow::*' com.acme.Scenes
	warms_up "$price"
	sees_only 'Scenes\.inlined .*Apart\.spin [^;]+$' "$price(?:$(methods Scenes Cart.tax))?$(methods Scenes Apart.spin)"
	sees_only 'Slow\.inner [^;]+$' "$start$(methods Scenes Scenes.mixed Slow.outer ApartFast.middle Slow.inner)"
	sees "$start$(methods Scenes Scenes.copies ApartArrays.copy);$STUB"
	expect_share "$UNREAD" 0 5
}

# node_shows FLAG...
node_shows() {
	local price
	price=$NODE_START$(functions inlined total price)
	play_scenes 'inlined sorted' node "$@" scenes.js
	warms_up "$price"
	sees_only ";inlined .*;spin [^;]+$BUILTINS\$" "$price(?:$(functions tax))?$(functions spin)$BUILTINS"
	sees_only ";sorted .*;spin [^;]+$BUILTINS\$" "$NODE_START$(functions sorted compare spin)$BUILTINS"
	expect_share "$UNREAD" 0 5
	has_line total "$(grep -n '// the price' /mnt/scenes.js | cut -d: -f1)"
}

@test "Node: interpreted" {
	node_shows --jitless
}

@test "Node: compiled by Sparkplug" {
	node_shows --always-sparkplug --no-opt
}

@test "Node: optimised, with inlined functions" {
	node_shows --no-concurrent-recompilation
}
