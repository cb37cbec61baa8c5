#!/usr/bin/env bats
# One program, linked and laid out in every way, has one stack.

load harness

NEST='first;second;burn;spin'
# In a static program, libc's own names are there to be found.
STATIC_MAIN='_start;__libc_start_main(?:_impl)?;__libc_start_call_main;main'
DEBUG_FRAME=(-g -fno-asynchronous-unwind-tables -fno-unwind-tables)

# expect_nest [ROOT]
expect_nest() {
	record ./nest
	expect_exactly ';spin\b' "nest;${1:-$MAIN};$NEST"
	expect_share ';spin\b' 80 100
}

nest_with() {
	compile nest nest.c "$@"
	expect_nest
}

has_section() {
	readelf --wide --sections "$1" | grep -qF " $2 "
}

@test "a position-independent executable" {
	nest_with -pie -fPIE
}

@test "an executable at a fixed address" {
	nest_with -no-pie
}

@test "an executable with frame pointers, not optimised" {
	nest_with -O0 -fno-omit-frame-pointer
}

@test "compiled by clang" {
	COMPILER=clang nest_with
}

@test "linked by gold" {
	nest_with -fuse-ld=gold
}

@test "linked by lld, whose file offsets and addresses differ" {
	nest_with -fuse-ld=lld
}

@test "linked by lld, with text and read-only data in one segment" {
	nest_with -fuse-ld=lld -Wl,--no-rosegment
}

@test "linked by mold" {
	nest_with -fuse-ld=mold
}

@test "headers and text in one segment" {
	nest_with -Wl,-z,noseparate-code
}

@test "segments aligned to 2 MiB" {
	nest_with -Wl,-z,max-page-size=0x200000
}

@test "a position-independent executable whose addresses do not start at 0" {
	nest_with -fuse-ld=lld -Wl,--image-base=0x30000000
}

@test "two executable segments, far apart" {
	compile segments segments.c -Wl,--section-start=.far=0x4000000
	[ "$(readelf --wide --segments segments | grep -c 'LOAD.* R E ')" -eq 2 ]
	record ./segments far_away
	expect_exactly ';spin\b' "segments;$MAIN;far_away;burn;spin"
}

@test "static" {
	compile nest nest.c -static
	expect_nest "$STATIC_MAIN"
}

@test "static and position-independent" {
	compile nest nest.c -static-pie
	expect_nest "$STATIC_MAIN"
}

@test "32-bit" {
	nest_with -m32
}

@test "32-bit and static" {
	compile nest nest.c -m32 -static
	expect_nest "$STATIC_MAIN"
}

@test "started by naming the loader" {
	compile nest nest.c
	record /lib64/ld-linux-x86-64.so.2 ./nest
	expect_exactly ';spin\b' "ld-linux-x86-64;$MAIN;$NEST"
}

@test "rules in .debug_frame" {
	nest_with "${DEBUG_FRAME[@]}"
	has_section nest .debug_frame
}

@test "rules in a compressed .debug_frame" {
	nest_with "${DEBUG_FRAME[@]}" -gz=zlib
	readelf --wide --sections nest | grep -E '\.debug_frame .* C '
}

@test "rules in the .debug_frame of a separate file" {
	compile nest nest.c "${DEBUG_FRAME[@]}"
	objcopy --only-keep-debug --compress-debug-sections nest nest.debug
	objcopy --strip-all --add-gnu-debuglink=nest.debug nest
	run ! has_section nest .debug_frame
	expect_nest
}

@test "no .eh_frame_hdr" {
	nest_with -Wl,--no-eh-frame-hdr
	run ! has_section nest .eh_frame_hdr
}

@test "no build ID" {
	nest_with -Wl,--build-id=none
	run ! has_section nest .note.gnu.build-id
}

@test "no section headers" {
	compile nest nest.c -no-pie
	local expected="nest;nest\\+0x[0-9a-f]+;__libc_start_main;[^;]+" name
	for name in main ${NEST//;/ }; do
		expected+=";nest\\+0x$(nm nest | sed -n "s/^0*\\(.*\\) . $name\$/\\1/p")"
	done
	llvm-objcopy --strip-sections nest
	record ./nest
	expect_exactly "${expected##*;}" "$expected"
}

# musl has no unwind tables, and jumps from _start_c through __libc_start_main to its second stage.
@test "musl" {
	COMPILER=musl-gcc compile nest nest.c
	expect_nest '_start;(?:libc_start_main_stage2|(?:libc\.so|ld-musl-x86_64\.so\.1)\+0x[0-9a-f]+);main'
}

@test "musl, static" {
	COMPILER=musl-gcc compile nest nest.c -static
	expect_nest '_start;libc_start_main_stage2;main'
}

@test "text moved onto anonymous pages" {
	compile segments segments.c
	record ./segments remapped
	expect_exactly ';spin\b' "segments;$MAIN;remapped;burn;spin"
	expect_share ';spin\b' 80 100
}

@test "text moved onto anonymous pages, which the kernel then reports" {
	compile segments segments.c
	ANNOUNCE=1 record ./segments remapped
	expect_exactly ';spin\b' "segments;$MAIN;remapped;burn;spin"
	expect_share ';spin\b' 80 100
}

@test "text moved onto anonymous pages before the daemon started" {
	compile segments segments.c
	STOP=1 spawn ./segments remapped
	profile_once_stopped $!
	expect_exactly ';spin\b' "segments;$MAIN;remapped;burn;spin"
}

@test "text split by a change of protection" {
	compile segments segments.c -falign-functions=4096
	record ./segments split
	expect_exactly ';spin\b' "segments;$MAIN;split;burn;spin"
}
