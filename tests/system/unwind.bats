#!/usr/bin/env bats
# Frames of every shape that a compiler, libc or the kernel makes.

load harness

READING_RANDOM=';vfs_read_\[k\];.*(?:random|chacha)'
SIGNAL=$(libc __restore_rt)
VDSO='(?:(?:__vdso_)?clock_gettime(?:64)?|[^;]*vdso[^;]*\+0x[0-9a-f]+)'

# scene PROGRAM SCENE [OPERAND]: the array FLAGS is for the compiler.
scene() {
	compile "$1" "$1.c" "${FLAGS[@]}"
	record "./$1" "${@:2}"
}

@test "2,048 frames" {
	scene frames deep 2048
	expect_exactly ';spin\b' "frames;$MAIN;deep;(?:descend;){2048}burn;spin"
}

@test "a stack beyond every limit is cut at its root, and says so" {
	HZ=500 scene frames deep 100000
	expect_exactly ';spin\b' 'frames;\[truncated\];(?:descend;){2048,}burn;spin'
}

@test "a wide frame of untouched pages" {
	scene frames wide 200000
	expect_exactly ';spin\b' "frames;$MAIN;wide;burn;spin"
}

@test "a frame wider than the copy, near the root" {
	scene frames wide 4000000
	expect_exactly ';spin\b' "frames;$MAIN;wide;burn;spin"
}

@test "a frame wider than the copy, near a thread's root" {
	scene frames threads 2000000
	expect_exactly ';spin\b' "frames;$THREAD;thread_body;wide;burn;spin"
}

@test "a caller that lies between the copied ends is cut off, and it says so" {
	scene frames wide_twice 2000000
	expect_exactly ';spin\b' 'frames;\[truncated\];wide;burn;spin'
}

@test "a realigned frame" {
	scene frames realigned 100
	expect_exactly ';spin\b' "frames;$MAIN;realigned;burn;spin"
}

@test "a realigned frame, 32-bit" {
	FLAGS=(-m32)
	scene frames realigned 100
	expect_exactly ';spin\b' "frames;$MAIN;realigned;burn;spin"
}

@test "a call that ends its function" {
	FLAGS=(-falign-functions=1)
	scene frames ends_in_call
	expect_exactly ';spin\b' "frames;$MAIN;ends_in_call;never_return;burn;spin"
}

@test "a thread" {
	scene frames threads 100000
	expect_exactly ';spin\b' "frames;$THREAD;thread_body;wide;burn;spin"
}

@test "a thread, 32-bit" {
	FLAGS=(-m32)
	scene frames threads 100000
	expect_exactly ';spin\b' "frames;$THREAD;thread_body;wide;burn;spin"
}

@test "a 32-bit thread's stack is not taken for the main one, which may lie close above it" {
	compile frames frames.c -m32
	# Where the stacks lie is random.
	record sh -c 'for run in 1 2 3 4 5; do ./frames threads 220000; done'
	expect_exactly ';spin\b' "frames;$THREAD;thread_body;wide;burn;spin"
}

@test "a thread on a stack that the program supplies" {
	scene frames thread_on_own_stack 100000
	expect_exactly ';spin\b' "frames;$THREAD;thread_body;wide;burn;spin"
}

@test "a constructor that the loader calls" {
	compile early.so frames.c -shared -fPIC
	record env EARLY=1 LD_PRELOAD=./early.so true
	local loader='(?:_dl_\w+|call_init[.\w]*|_start|ld-linux-x86-64\.so\.2\+0x[0-9a-f]+)'
	expect_exactly ';spin\b' "true;(?:$loader;){3}early;burn;spin"
}

@test "kernel frames follow the user's" {
	scene frames reads
	expect_exactly "$READING_RANDOM" "frames;$MAIN;reads;read"
	expect_share ';read;entry_SYSCALL_64\w*_\[k\];do_syscall_64_\[k\];.*vfs_read_\[k\]' 80 100
}

@test "the vDSO" {
	scene frames asks_the_time
	expect_exactly ';clock_gettime;(?![^;]*_\[k\])' \
		"frames;$MAIN;asks_the_time;(?:thread_cpu_us;)?clock_gettime(?:;$VDSO)+"
	expect_share ';asks_the_time\b' 90 100
}

@test "a 32-bit system call, which goes through the vDSO" {
	FLAGS=(-m32)
	scene frames reads
	expect_exactly "$READING_RANDOM" "frames;$MAIN;reads;read;__kernel_vsyscall"
}

@test "vfork, whose return address is in a register" {
	scene frames vforks
	FEWEST=10 expect_exactly 'sys_vfork_\[k\]' "frames;$MAIN;vforks;vfork_once;vfork"
}

@test "a system call with no frame and no table, as in libc's clone" {
	scene frames spawns
	FEWEST=10 expect_exactly 'sys_clone3?_\[k\]' \
		"frames;$MAIN;spawns;spawn_once;posix_spawn;(?:$(libc '_+\w+');)+$(libc '_*clone3?')"
}

# stubs_with LINKER-FLAG...
stubs_with() {
	compile library.so library.c -shared -fPIC "$@"
	compile stubs linkage.c ./library.so "$@"
	record ./stubs
	FEWEST=3 expect_exactly ';empty@plt' "stubs;$MAIN;caller;empty@plt"
	expect_none "!^stubs;$MAIN;caller;empty$KERNEL*\$" ';empty(;|$)'
	expect_share "^stubs;$MAIN;caller" 90 100
}

@test "a PLT stub" {
	stubs_with -Wl,-z,lazy
}

@test "a PLT stub with a landing pad" {
	stubs_with -fcf-protection -Wl,-z,ibtplt
}

@test "a PLT stub of lld, which has no rule" {
	stubs_with -fuse-ld=lld
}

@test "a PLT stub of mold" {
	stubs_with -fuse-ld=mold
}

@test "a PLT stub, 32-bit" {
	stubs_with -m32
}

@test "a signal handler" {
	scene switches interrupted
	expect_exactly ';spin\b' "switches;$MAIN;interrupted;await_alarm;$SIGNAL;last_handler;burn;spin"
}

@test "a signal handler, 32-bit" {
	FLAGS=(-m32)
	scene switches interrupted
	expect_exactly ';spin\b' \
		"switches;$MAIN;interrupted;await_alarm;__kernel_sigreturn;last_handler;burn;spin"
}

@test "a signal handler within a signal handler" {
	scene switches interrupted_twice
	local first="interrupted_twice;await_alarm;$SIGNAL;first_handler"
	expect_exactly ';spin\b' \
		"switches;$MAIN;$first;interrupted;await_alarm;$SIGNAL;last_handler;burn;spin"
}

@test "a signal handler on an alternate stack" {
	scene switches on_alternate_stack
	expect_exactly ';spin\b' \
		"switches;$MAIN;on_alternate_stack;interrupted;await_alarm;$SIGNAL;last_handler;burn;spin"
}

@test "a signal at a function's first instruction" {
	scene switches trapped
	expect_exactly ';spin\b' "switches;$MAIN;trapped;trap_at_entry;$SIGNAL;last_handler;burn;spin"
}

@test "a coroutine whose first frame says that it is the outermost" {
	scene switches by_own_switch
	expect_exactly ';spin\b' 'switches;run_on_stack;coroutine;burn;spin'
}

@test "a coroutine of makecontext" {
	scene switches by_makecontext
	expect_exactly ';spin\b' "switches;$(libc __start_context);coroutine;burn;spin"
}
