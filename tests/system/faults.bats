#!/usr/bin/env bats
# What can go wrong around the daemon. daemon.bats has the rings' overflow.

load harness
load accounts

CALLS="$MAIN;first;second;burn;spin"
ADDS_UP='.samples | .taken == .kept + .idle + .lost and .kept == .complete + .truncated'

setup() {
	harness_setup
	compile nest nest.c
}

teardown() {
	# Its end fails whatever still waits for the file system.
	[[ -z ${MOUNTER:-} ]] || kill "$MOUNTER"
	harness_teardown
}

# works NAME: a new copy of nest, under that name, is profiled in full.
works() {
	cp nest "$1"
	in_cgroup "./$1" 40
	fold --comm "$1"
	expect_exactly ';spin\b' "$1;$CALLS"
}

works_again() {
	works "again$((++N_ATTEMPTS))"
}

expect_unharmed() {
	works after
	status_is "($ADDS_UP) and .worker.restarts == 0"
}

# mounted COMMAND...: runs it where mnt is mounted, which is only in a namespace of $MOUNTER's.
mounted() {
	in_cgroup nsenter --target "$MOUNTER" --mount --wd "$@"
}

# [SERVED=nest] mount_fuse
mount_fuse() {
	need_sampling
	[[ -c /dev/fuse ]] || cannot_run "there is no /dev/fuse"
	mkdir mnt
	unshare --mount python3 "$PROGRAMS/stalling_fs.py" mnt "${SERVED:-nest}" 3>&- &
	MOUNTER=$!
	wait_for test -e mounted
}

# holds PATTERN: one of the daemon's processes has such a file open or mapped.
holds() {
	local pid
	for pid in "$DAEMON" "$(opener)" "$WORKER"; do
		find "/proc/$pid/fd" -printf '%l\n' 2>/dev/null
		cat "/proc/$pid/maps"
	done | grep "$1" >/dev/null
}

lets_go_of() {
	! holds "$1"
}

opener() {
	pgrep --parent "$DAEMON" --exact profd-opener
}

peak_kib() {
	awk '/^VmHWM:/ { print $2 }' "/proc/$(worker)/status"
}

# patch FILE OFFSET BYTES
patch() {
	printf %b "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# section FILE NAME: its number, offset and size.
section() {
	readelf -SW "$1" | tr -d '[]' | awk -v name="$2" '$2 == name { print $1, "0x" $5, "0x" $6 }'
}

@test "a worker that hangs is killed and replaced" {
	start_daemon
	local pid
	pid=$(worker)
	kill -STOP "$pid"
	wait_for has_exited "$pid"
	grep -q 'the worker hangs' "$DAEMON_LOG"
	works after
	status_is "($ADDS_UP) and .worker.restarts == 1"
}

@test "workers that are killed under load lose no count, and a running process is found again" {
	start_daemon
	spawn ./nest 100000
	local n
	for n in 1 2; do
		kill -KILL "$(worker)"
		wait_for status_is ".worker.restarts == $n"
		status_is "($ADDS_UP) and ([.lost_by_reason[]] | add) == .samples.lost"
	done
	local since
	since=@$(date +%s.%N)
	works after
	fold --since "$since" --comm nest
	FEWEST=1 expect_exactly ';spin\b' "nest;$CALLS"
}

@test "a file that was being read when the worker crashed is skipped afterwards" {
	mount_fuse
	start_daemon
	local pid
	pid=$(worker)
	echo 'READ profd-worker' >stall
	mounted mnt/bad 40
	wait_for test -e stalled
	# An answer waits for the other files, so that this is the only one being read.
	ctl status >/dev/null
	kill -ABRT "$pid"
	rm stall
	wait_for status_is '.worker.restarts == 1'

	rm stalled
	local since
	since=@$(date +%s.%N)
	echo 'READ profd-worker' >stall
	mounted mnt/bad 40
	status_is '.warnings | any(test("crashed the worker"))'
	[ ! -e stalled ]
	fold --since "$since" --comm bad
	expect_some '^bad;\[truncated\];bad\+0x' 20
	works_again || wait_for works_again
	status_is "($ADDS_UP) and .worker.restarts == 1"
}

# stalls 'OPERATION THREAD'
stalls() {
	mount_fuse
	start_daemon
	echo "$1" >stall
	mounted mnt/slow 40
	wait_for test -e stalled
	expect_unharmed
	fold --comm slow
	expect_some '^slow;\[truncated\];slow\+0x' 20
	rm stall
	mounted mnt/later 40
	fold --comm later
	expect_exactly ';spin\b' "later;$CALLS"
}

@test "a file system that stalls while a file is opened costs only that file's frames" {
	stalls 'OPEN profd-opener'
}

@test "a file system that stalls while a file is read costs only that file's frames" {
	stalls 'READ profd-worker'
}

@test "large stacks, many times the room for waiting samples, are whole after a stall" {
	compile frames frames.c
	SERVED=frames mount_fuse
	echo 'max-memory = 128M' >small.conf
	CONFIG=small.conf start_daemon
	echo 'READ profd-worker' >stall
	spawn nsenter --target "$MOUNTER" --mount --wd mnt/slow wide_then_stop 200000
	wait_for is_stopped $!
	wait_for test -e stalled
	rm stall
	fold --comm slow
	expect_none "$TRUNCATED;slow\\+0x"
	expect_exactly ';spin\b' "slow;$MAIN;wide_then_stop;wide;burn;spin"
}

# has_weight EVENT PATTERN
has_weight() {
	fold -e "$1" --comm slow && expect_some "$2" 1
}

@test "a wait and a held block get their whole stacks once a stalled file has been read" {
	compile lives lives.c
	SERVED=lives mount_fuse
	start_daemon -e off-cpu -e heap
	echo 'READ profd-worker' >stall
	spawn nsenter --target "$MOUNTER" --mount --wd \
		env LD_PRELOAD="$PROFD_BUILD/libprofd-heap.so" mnt/slow holds
	wait_for is_stopped $!
	wait_for has_weight off-cpu '^slow;\[truncated\];slow\+0x.*do_signal_stop'
	wait_for has_weight heap-live '^slow;\[truncated\];slow\+0x'
	rm stall
	wait_for has_weight off-cpu "^slow;$MAIN;holds;.*do_signal_stop"
	wait_for has_weight heap-live "^slow;$MAIN;holds\$"
	status_is "($ADDS_UP) and ([.events[].kept] | add) == .samples.kept"
}

@test "a file system that stalls while a file is closed holds nothing up" {
	mount_fuse
	start_daemon
	echo 'FLUSH profd-worker' >stall
	mounted mnt/slow 40
	wait_for test -e stalled
	expect_unharmed
}

# ends_while_stalled 'OPERATION THREAD'
ends_while_stalled() {
	mount_fuse
	echo "$1" >stall
	# The pipe ends only when nothing that profctl started holds it.
	{ mounted profctl record -F "$HZ" -o out.profd -- sh -c 'mnt/slow 40; ./nest 40' 2>&1
		echo $? >status; } 3>&- | cat >>"$DAEMON_LOG" 3>&- &
	wait_for has_exited $!
	[ "$(<status)" = 0 ]
	[ -e stalled ]
	fold -i out.profd
	expect_some '^slow;\[truncated\];slow\+0x' 20
	expect_exactly '^nest;.*;spin\b' "nest;$CALLS"
}

@test "record ends and writes while the opening of a file stalls" {
	ends_while_stalled 'OPEN profd-opener'
}

@test "record ends and writes while the reading of a file stalls" {
	ends_while_stalled 'READ profd-worker'
}

@test "record ends at its time while its command is stalled" {
	mount_fuse
	echo 'OPEN profctl' >stall
	spawn nsenter --target "$MOUNTER" --mount --wd profctl record -d 100ms -o out.profd -- mnt/slow \
		2>>"$DAEMON_LOG"
	wait_for has_exited $!
	grep -q 'waits in the kernel' "$DAEMON_LOG"
	fold -i out.profd
}

@test "the daemon stops while a file system stalls, and the next one has its history" {
	mount_fuse
	start_daemon
	works before
	echo 'READ profd-worker' >stall
	mounted mnt/slow 40
	wait_for test -e stalled
	stop_daemon
	start_daemon
	fold
	expect_some "^before;$CALLS" 20
	expect_some '^slow;' 20
}

@test "a report comes while the file system of a debug file stalls" {
	mount_fuse
	mounted profctl record -F "$HZ" -o out.profd -- mnt/slow 40
	echo 'READ profctl' >stall
	mounted profctl export --format folded -i out.profd >"$FOLDED" 2>messages
	grep -q 'mnt/slow: its file system does not answer' messages
	expect_exactly ';spin\b' "slow;$CALLS"
}

@test "an opener that is killed is replaced" {
	start_daemon
	kill -KILL "$(opener)"
	wait_for status_is '.worker.restarts == 1'
	works after
}

@test "a program that is truncated as soon as it has run" {
	start_daemon
	local size
	for size in 0 64 4096 9000 14000; do
		cp nest "cut$size"
		in_cgroup "./cut$size" 10
		truncate -s "$size" "cut$size"
	done
	fold
	expect_none "!^cut\\d+;$CALLS$KERNEL*\$" ';spin\b'
	expect_unharmed
}

@test "a library that is truncated while it is mapped and open" {
	compile library.so library.c -shared -fPIC
	start_daemon
	WORKER=$(worker)
	spawn env LD_PRELOAD=./library.so sh -c 'kill -STOP $$'
	wait_for holds library.so
	truncate -s 100 library.so
	kill -CONT $!
	expect_unharmed
}

@test "programs with damaged section headers, symbols and unwind tables" {
	cp nest headers
	patch headers 40 '\xff\xff\xff\xff\xff\xff\xff\x7f'
	local name offset size program
	for name in symtab strtab eh_frame; do
		cp nest "$name"
		read -r _ offset size < <(section nest ".$name")
		patch "$name" $((offset)) "$(perl -e 'srand 1; printf "\\x%02x", rand 256 for 1 .. shift' $((size)))"
	done
	start_daemon
	for program in headers symtab strtab eh_frame; do
		in_cgroup "./$program" 40
	done
	fold
	for program in headers symtab strtab; do
		expect_some "^$program;[^;]+;__libc_start_main;(?:[^;]+;){5}[^;]+\$" 20
	done
	expect_some '^eh_frame;.*spin$' 20
	expect_none "!^eh_frame;(?:$CALLS|\\[truncated\\];spin)\$" '^eh_frame;.*spin$'
	expect_unharmed
}

@test "unwind rules that would make elfutils allocate gigabytes" {
	local large_register='.cfi_escape 7, 0xff, 0xff, 0xff, 0x0f'
	compile register greedy.c -DRULES="\"$large_register\""
	compile debug greedy.c -DRULES="\"$large_register\"" -g -fno-asynchronous-unwind-tables
	compile states greedy.c -DRULES='".rept 20000; .cfi_escape 7, 0xff, 1, 10; .endr"'
	start_daemon
	works before
	local program before
	before=$(peak_kib)
	for program in register debug states; do
		in_cgroup "./$program"
	done
	fold
	for program in register debug states; do
		expect_some "^$program;.*;greedy;burn;spin" 20
	done
	expect_unharmed
	(($(peak_kib) < before + 32 * 1024))
}

@test "a program of 16 GiB, also with tables that claim to fill it" {
	cp nest large
	cp nest boastful
	local headers name number
	headers=$(readelf -h nest | awk '/Start of section headers/ { print $5 }')
	for name in symtab strtab eh_frame; do
		read -r number _ < <(section nest ".$name")
		patch boastful $((headers + number * 64 + 32)) '\0\0\0\0\3\0\0\0'
	done
	truncate -s 16G large boastful
	start_daemon
	in_cgroup ./large 40
	in_cgroup ./boastful 40
	fold
	expect_exactly '^large;.*;spin\b' "large;$CALLS"
	expect_some '^boastful;' 40
	expect_unharmed
	(($(peak_kib) < 400 * 1024))
}

# starve PID RESOURCE: runs programs and a client while the process has none, then gives it back.
starve() {
	local limit
	limit=$(prlimit --pid "$1" "--$2" --raw --noheadings --output SOFT)
	prlimit --pid "$1" "--$2=1:"
	cp nest starved
	in_cgroup ./starved 60
	timeout 0.3 profctl --socket "$SOCKET" top &>/dev/null || true
	prlimit --pid "$1" "--$2=$limit:"
	wait_for works_again
	status_is "($ADDS_UP) and .samples.kept + .samples.lost > 120"
}

@test "the worker runs out of descriptors, and recovers" {
	start_daemon
	starve "$(worker)" nofile
	status_is '.worker.restarts == 0'
}

@test "the opener runs out of descriptors, and recovers" {
	start_daemon
	starve "$(opener)" nofile
	status_is '.worker.restarts == 0 and .tables.file_failures > 0'
}

# AddressSanitizer cannot run under such a limit.
# bats test_tags=unsanitized
@test "the worker runs out of memory, and recovers" {
	start_daemon
	starve "$(worker)" as
}

@test "more files are mapped than it may open" {
	need_sampling
	compile library.so library.c -shared -fPIC
	local i limit=$((128 + 4 * $(nproc --all)))
	for ((i = 0; i < limit; i++)); do
		cp library.so "library-$i.so"
	done
	mkdir bin
	printf '#!/bin/sh\nexec prlimit --nofile=%d "%s" "$@"\n' "$limit" "$PROFD_BUILD/profd" >bin/profd
	chmod +x bin/profd
	PATH=$PWD/bin:$PATH start_daemon
	spawn env LD_PRELOAD="$(echo ./library-*.so)" sh -c 'kill -STOP $$'
	wait_for is_stopped $!
	wait_for status_is ".tables.files > $limit"
	expect_unharmed
}

@test "once its processes have gone, no deleted file is pinned" {
	cp nest deleted-later
	start_daemon
	WORKER=$(worker)
	spawn ./deleted-later 100000
	wait_for holds deleted-later
	wait_for status_is '.tables.file_loads >= 2'
	rm deleted-later

	echo 1 >"$CGROUP/cgroup.kill"
	wait_for lets_go_of deleted-later
	fold
	expect_some "^deleted-later;$CALLS"
}
