#!/usr/bin/env bats
# profd keeps no file system busy, and names what ran from one that has gone. No test waits to unmount.
# shellcheck disable=SC2016 # the sampled shell expands these

load harness
load mounts

NEST="$MAIN;first;second;burn;spin"
PLUGIN="plugin_host;$MAIN;unloads;call;enter;work;burn;spin"

@test "umount follows a program at once, again and again" {
	compile nest nest.c
	start_daemon
	there 'umount mnt
		for _ in 1 2 3 4; do mount -t tmpfs none mnt; cp nest mnt; mnt/nest; umount mnt; done'
	fold
	FEWEST=400 expect_exactly ';spin\b' "nest;$NEST"
}

@test "umount follows a program that is older than the daemon" {
	compile lives lives.c
	there 'cp lives mnt'
	spawn "${THERE[@]}" sh -ec 'mnt/lives waits; umount mnt'
	local shell=$!
	wait_for member_named lives >pid
	wait_for is_stopped "$(<pid)"
	start_daemon
	kill -CONT "$(<pid)"
	wait $shell
	fold
	expect_exactly ';spin\b' "lives;$MAIN;waits;burn;spin"
}

@test "umount follows a program whose root was the mount" {
	compile nest nest.c -static
	start_daemon
	there 'cp nest mnt; chroot mnt /nest; umount mnt'
	fold
	expect_exactly ';spin\b' "nest;$NEST"
}

@test "umount follows a program whose debug file lay beside it" {
	compile nest nest.c
	objcopy --only-keep-debug nest nest.debug
	objcopy --strip-all --add-gnu-debuglink=nest.debug nest
	start_daemon
	there 'mv nest nest.debug mnt; mnt/nest; umount mnt'
	fold
	expect_exactly ';spin\b' "nest;$NEST"
}

# unloads_plugin [FLAG...]
unloads_plugin() {
	compile plugin_host plugin_host.c
	compile library.so library.c -shared -fPIC "$@"
	start_daemon
	there 'mv library.so mnt'
	spawn "${THERE[@]}" ./plugin_host unloads mnt/library.so
	wait_for is_stopped $!
	"${THERE[@]}" umount mnt
	fold
	expect_exactly ';spin\b' "$PLUGIN"
}

@test "umount follows a plug-in whose process lives on" {
	unloads_plugin
}

@test "umount follows a large plug-in" {
	echo '.text; .fill 8000000, 1, 0xcc; .section .rodata; .fill 100000000; .section .note.GNU-stack' >large.s
	unloads_plugin large.s
}

@test "a large library's code is kept, and counted" {
	echo '.text; .fill 8000000, 1, 0xcc; .section .note.GNU-stack' >large.s
	compile plugin_host plugin_host.c
	compile library.so library.c large.s -shared -fPIC -fno-asynchronous-unwind-tables
	start_daemon
	there 'mv library.so mnt'
	spawn "${THERE[@]}" ./plugin_host pauses mnt/library.so
	wait_for is_stopped $!
	wait_for status_is '.tables.file_bytes > 8000000'
	kill -CONT $!
	wait $!
	"${THERE[@]}" umount mnt
	fold
	expect_exactly ';spin\b' "${PLUGIN/unloads/pauses}"
}

@test "a large program that is older than the daemon is read only once a sample needs it" {
	echo '.text; .fill 8000000, 1, 0xcc; .section .note.GNU-stack' >large.s
	compile lives lives.c large.s
	there 'mv lives mnt'
	spawn "${THERE[@]}" sh -c 'mnt/lives waits; touch ended; exec sleep 600'
	wait_for member_named lives >pid
	wait_for is_stopped "$(<pid)"
	start_daemon
	status_is '.tables.file_bytes < 4000000'
	kill -CONT "$(<pid)"
	wait_for test -e ended
	fold
	expect_exactly ';spin\b' "lives;$MAIN;waits;burn;spin"
}

@test "code with no unwind table is read after its mount has gone" {
	compile nest nest.c -fno-asynchronous-unwind-tables
	# So few samples wake no one before the program has ended.
	HZ=199 start_daemon
	there 'cp nest mnt; mnt/nest 200; umount mnt'
	fold
	FEWEST=20 expect_exactly ';spin\b' "nest;$NEST"
}

@test "code that does not fit in memory is read through its mapping, which keeps nothing busy" {
	echo '.text; .fill 20000000, 1, 0xcc; .section .note.GNU-stack' >large.s
	compile nest nest.c large.s -fno-asynchronous-unwind-tables -fno-omit-frame-pointer
	start_daemon --max-memory 64M
	there 'mv nest mnt'
	spawn "${THERE[@]}" mnt/nest 60000
	wait_for status_is '.samples.kept > 300'
	fold
	expect_exactly ';spin\b' "nest;$NEST"
	status_is '.tables.file_bytes < 16000000 and .warnings == []'
	kill $!
	wait $! || true
	"${THERE[@]}" umount mnt
}

@test "a program from a mount is read once, however often it runs" {
	compile nest nest.c
	start_daemon
	there 'cp nest mnt; for _ in $(seq 60); do mnt/nest 2; done; mnt/nest'
	fold
	FEWEST=100 expect_exactly ';spin\b' "nest;$NEST"
	status_is '.tables.file_loads < 20'
}

holds() {
	find "/proc/$(worker)/fd" -lname "*$1*" | grep -q .
}

lets_go_of() {
	! holds "$1"
}

# stop_host_in SCENE: $! is its pid.
stop_host_in() {
	compile plugin_host plugin_host.c
	compile library.so library.c -shared -fPIC
	start_daemon
	spawn ./plugin_host "$1" ./library.so
	wait_for is_stopped $!
}

@test "a deleted plug-in is let go while its process lives on" {
	stop_host_in unloads
	rm library.so
	wait_for lets_go_of library.so
	fold
	expect_exactly ';spin\b' "$PLUGIN"
}

@test "a library that is let go for being deleted still has its names when it first runs" {
	stop_host_in pauses
	await_files
	rm library.so
	wait_for lets_go_of library.so
	kill -CONT $!
	wait $!
	fold
	expect_exactly ';spin\b' "${PLUGIN/unloads/pauses}"
}
