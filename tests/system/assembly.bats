#!/usr/bin/env bats
# Unusual unwind rules, and code that has none.

load harness

DRIVE="assembly;$MAIN;drive"

routine() {
	compile assembly assembly.c "$PROGRAMS/assembly.S" -rdynamic
	record ./assembly "$1"
}

@test "every instruction of a prologue and an epilogue" {
	routine edges
	expect_exactly ';edges\b' "$DRIVE;edges"
}

@test "a frame that hangs on each of the preserved registers" {
	routine frame_on_rbp
	local frames
	frames=$(printf 'frame_on_%s;' rbp rbx r12 r13 r14 r15)
	expect_exactly ';spin\b' "$DRIVE;${frames}spin"
}

@test "a frame that is found by an expression" {
	routine frame_by_expression
	expect_exactly ';spin\b' "$DRIVE;frame_by_expression;spin"
}

@test "a return address that is kept in a register" {
	routine return_in_register
	expect_exactly ';return_in_register\b' "$DRIVE;return_in_register"
}

@test "no table: a leaf's caller is not skipped for the frame pointer's sake" {
	routine bare_leaf
	expect_exactly ';bare_leaf\b' "$DRIVE;bare_leaf"
}

@test "no table: a frame pointer" {
	routine bare_with_frame_pointer
	expect_exactly ';spin\b' "$DRIVE;bare_with_frame_pointer;spin"
}

@test "no table: generated code with a frame pointer" {
	routine generated
	expect_exactly ';spin\b' "$DRIVE;[^;]*(?:0x[0-9a-f]+|\\])[^;]*;spin"
}

@test "no table: an address that follows no call is not taken for a caller" {
	routine bare_with_decoy
	expect_exactly ';bare_with_decoy\b' "(?:$DRIVE|assembly;\\[truncated\\]);bare_with_decoy"
}

@test "no table in the whole program, but frame pointers" {
	compile nest nest.c -fno-asynchronous-unwind-tables -fno-omit-frame-pointer
	record ./nest
	expect_exactly ';spin\b' "nest;$MAIN;first;second;burn;spin"
}

@test "no table and no frame pointers: the stack is right, or it is cut" {
	compile nest nest.c -fno-asynchronous-unwind-tables
	record ./nest
	expect_exactly ';spin\b' \
		"nest;(?:$MAIN;first;second;burn;|\\[truncated\\];(?:(?:(?:(?:main;)?first;)?second;)?burn;)?)spin"
}
