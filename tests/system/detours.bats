#!/usr/bin/env bats
# Stacks that tables alone do not lead through: each is whole and true, or it is cut.

load harness

WORK='work;burn;spin'
COMPILED='\[anonymous\]'

# detour SCENE [FLAG...]
detour() {
	compile detours detours.c "$PROGRAMS/detours.S" "${@:2}"
	record ./detours "$1"
}

@test "a call onto another stack" {
	detour on_mapped_stack
	expect_exactly ';spin\b' "detours;$MAIN;on_mapped_stack;call_on_stack;$WORK"
}

@test "a call onto a stack that lies above the thread's own" {
	detour from_thread
	expect_exactly ';spin\b' "detours;$THREAD;thread_body;call_on_stack;$WORK"
}

@test "a call onto another stack from deeper than is copied at first" {
	detour from_deep
	local whole="detours;$MAIN;from_deep;call_on_stack;work_long;burn;spin"
	expect_none "!^(?:$whole|detours;\\[truncated\\];call_on_stack;work_long;burn;spin)" ';spin\b'
	expect_some "^$whole" 20
}

@test "no table: a stack pointer that is kept in a register, or on the stack" {
	local scene
	for scene in sp_in_register sp_on_stack; do
		detour "$scene"
		expect_exactly ';spin\b' "detours;$MAIN;$scene;$WORK"
	done
}

@test "tables that lead round and round give no invented frames" {
	compile detours detours.c "$PROGRAMS/detours.S"
	local scene mode
	for scene in climbs_for_ever goes_round; do
		for mode in fast libdwfl; do
			record --unwinder "$mode" ./detours "$scene"
			expect_exactly ';spin\b' "detours;\\[truncated\\];(?:$scene;){1,2}$WORK"
		done
	done
}

@test "compiled code with no frame pointer, under C with and without one" {
	local scene flag
	for flag in -fomit-frame-pointer -fno-omit-frame-pointer; do
		for scene in spoils_fp keeps_fp; do
			detour "$scene" "$flag"
			expect_exactly ';spin\b' "detours;$MAIN;through;enter;$COMPILED;$WORK"
		done
	done
}

@test "an old return address in compiled code's frame is not taken for its caller" {
	detour over_decoy
	expect_exactly ';spin\b' "detours;(?:$MAIN;through;enter|\\[truncated\\]);$COMPILED;$WORK"
}

@test "compiled code with no frame pointer does not lose a compiled caller" {
	detour nested
	expect_exactly ';spin\b' \
		"detours;(?:$MAIN;through;enter;$COMPILED|\\[truncated\\]);$COMPILED;$WORK"
}

@test "PCRE2's compiled patterns" {
	compile matches matches.c -lpcre2-8
	record ./matches '(\w+) \d\d'
	expect_exactly "$COMPILED" "matches;$MAIN;search;pcre2_jit_match_8;[^;]+;$COMPILED"
	record ./matches '(o|t)\w+ \d\d' own-stack
	expect_exactly regular "matches;$MAIN;search;pcre2_jit_match_8;regular expression_\\[j\\]"
	expect_share "$COMPILED|$TRUNCATED" 0 2 '^matches;'
}

@test "LuaJIT's traces" {
	record luajit -e 'local x = 0; while os.clock() < 0.2 do for i = 1, 1e5 do x = x + math.sin(i) end end'
	expect_share "^luajit;$MAIN;lua_cpcall;.*;lua_pcall;$COMPILED" 95 100 "$COMPILED"
	expect_some "$COMPILED" 100
}

@test "a C++ exception keeps its callers while it lands" {
	COMPILER=g++ compile escapes escapes.cc
	record ./escapes by_throw
	expect_none "!^escapes;(?:$MAIN;run;landing;between;|\\[truncated\\];_Unwind_)" \
		';_Unwind_(?:Raise|Resume)'
	expect_share "$TRUNCATED" 0 3
}

@test "the two unwinders agree on the assembly of real libraries" {
	compile libraries libraries.c -lcrypto -lgmp -lgcrypt -lnettle -lturbojpeg -lzstd
	start_daemon --unwinder verify
	local scene
	for scene in openssl_{ciphers,hashes,numbers} gmp gcrypt nettle jpeg zstd strings; do
		in_cgroup ./libraries "$scene"
	done
	status_is '.unwind.compared > 1000 and .unwind.disagreed == 0'
	fold
	expect_share "$TRUNCATED" 0 1
	expect_none "!^libraries;$MAIN;run;" ';(?:EVP_Encrypt|BN_m|__gmpz_|gcry_|nettle_|tj|ZSTD_)'
}

# java_with FLAG...: main calls rank, which calls weigh.
java_with() {
	# shellcheck disable=SC2016
	run_native_only unshare --mount --propagation private sh -c 'mount --bind own-tmp /tmp && "$@" && sleep 0.2' - \
		java -XX:-UsePerfData -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit \
		-XX:CompileCommand=quiet '-XX:CompileCommand=dontinline,Compiled::*' "$@" -cp /tmp Compiled 600
	stop_daemon
	rm -r "$STATE"
}

@test "with --native-only, Java without frame pointers is cut, and not whole with callers left out" {
	local level compiled='[^;]+_\[j\];'
	mkdir own-tmp
	javac -d own-tmp "$PROGRAMS/Compiled.java"
	for level in 1 4; do
		java_with "-XX:TieredStopAtLevel=$level"
		expect_some 'Compiled\.weigh' 50
		expect_none "!$TRUNCATED|;JavaCalls::call_helper;(?:$compiled){3}int Compiled\\.weigh" \
			'Compiled\.weigh'
	done
}

@test "with --native-only, Java with frame pointers stays whole while it goes in and out of its interpreter" {
	run_native_only java -XX:-UsePerfData -XX:+PreserveFramePointer com.sun.tools.javac.Main -d . \
		"$PROGRAMS/Compiled.java"
	expect_share "$TRUNCATED" 0 1 "$COMPILED"
}
