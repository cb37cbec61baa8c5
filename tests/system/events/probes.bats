#!/usr/bin/env bats
# Counters, probes, and how events are chosen.

load ../harness
load events

TRACEPOINT=tracepoint:syscalls:sys_enter_getpgid
LAST_CPU=$(($(nproc) - 1))

# A program on $LAST_CPU then cannot outrun the worker, however slow the build or busy the machine.
let_worker_go_first() {
	local pid thread
	pid=$(worker)
	taskset --all-tasks --cpu-list --pid "$LAST_CPU" "$pid"
	for thread in "/proc/$pid/task"/*; do
		renice --priority -20 --pid "${thread##*/}"
	done
}

# expect_hits EVENT OFTEN SELDOM [SELECTOR...]: exactly these, each with its whole stack.
expect_hits() {
	fold -e "$1" "${@:4}"
	expect_near "^hits;$MAIN;often;probed\\b" "$2" 0
	expect_near "^hits;$MAIN;seldom;probed\\b" "$3" 0
	expect_near '' $(($2 + $3)) 0
}

loaded_programs() {
	cat "/proc/$DAEMON"/fdinfo/* | awk '$1 == "prog_id:" { print $2 }' | sort -u | wc -l
}

# refused STATUS MESSAGE EVENT
refused() {
	run "-$1" in_cgroup profctl record -e "$3" -o out.profd -- touch ran
	[[ $output == *"$2"* && ! -e ran ]] || fail "$3: $output"
}

@test "each kind of probe counts every hit at over 10,000 a second, by stack" {
	compile_user hits hits.c
	record -e "$TRACEPOINT" -e uprobe:./hits:probed,usdt:./hits:shop:sale -e usdt:./hits:profd:bytes \
		./hits 12000 12000
	expect_hits "$TRACEPOINT" 12000 3000 -i out.profd
	expect_hits uprobe:./hits:probed 12000 3000 -i out.profd
	expect_hits usdt:./hits:shop:sale 12000 3000 -i out.profd
	expect_hits usdt:./hits:profd:bytes 84000 21000 -i out.profd
}

@test "above the stated rate, hits are sampled and weighed" {
	compile_user hits hits.c
	start_daemon -e "$TRACEPOINT" --cpu-budget 100
	let_worker_go_first
	in_cgroup taskset -c "$LAST_CPU" ./hits 160000 0
	status_is '.events[1].kept < 150000 and .samples.lost == 0'
	expect_all_accounted_for
	fold -e "$TRACEPOINT"
	expect_near ';often;' 160000 3
	expect_near ';seldom;' 40000 5
}

@test "a probe that floods the ring leaves room for a rare one" {
	compile_user hits hits.c
	start_daemon -e "$TRACEPOINT" -e "uprobe:$PWD/hits:touch"
	local pid
	pid=$(worker)
	kill -STOP "$pid"
	in_cgroup taskset -c "$LAST_CPU" ./hits 40000 0
	kill -CONT "$pid"
	status_is '.lost_by_reason["ring-full"] > 0'
	expect_all_accounted_for
	fold -e "uprobe:$PWD/hits:touch"
	expect_near "^hits;$MAIN;touch\$" 1 0
}

@test "a flood is thinned, and the CPU rate stays" {
	compile_user hits hits.c
	start_daemon -e "$TRACEPOINT" --cpu-budget 0.5
	spawn sh -c 'while :; do ./hits 20000 0; done'
	# Three of the governor's windows, of which two would lower the rate.
	wait_for status_is '.uptime_ns > 7e9'
	status_is '.rate.current_hz == 99'
	local kept
	kept=$(jq '.events[1].kept / .uptime_ns' status.json)
	wait_for status_is ".events[1].kept / .uptime_ns < 0.9 * $kept"
}

@test "page faults are right within 5%, by default, with a period and at a rate" {
	compile_user hits hits.c
	record -e page-faults -e minor-faults/period=100/ -e context-switches ./hits 40000 200000
	fold -i out.profd -e page-faults
	expect_near "^hits;$MAIN;touch\$" 40000 5
	fold -i out.profd -e minor-faults
	expect_near "^hits;$MAIN;touch\$" 400 5
	fold -i out.profd -e context-switches
	expect_some "^hits;$MAIN;usleep;" 390
	record -e Page_Faults/freq=2000 ./hits 100000 0
	fold -i out.profd -e page-faults
	expect_near ';touch$' 100000 5
}

@test "probes and counters are confined to the cgroup" {
	compile_user hits hits.c
	need_sampling
	mkdir "$CGROUP/watched"
	CGROUP=$CGROUP/watched start_daemon -e "$TRACEPOINT" -e "uprobe:$PWD/hits:probed" -e page-faults
	BELOW=other in_cgroup ./hits 4000 0
	BELOW=watched/below in_cgroup ./hits 400 0
	expect_hits "$TRACEPOINT" 400 100
	expect_hits "uprobe:$PWD/hits:probed" 400 100
	fold -e page-faults
	expect_near ';touch$' 400 5
}

@test "a C++ function, a library's, a 32-bit one, and a USDT probe behind a semaphore" {
	cat >shop.cc <<-'END'
		#define _SDT_HAS_SEMAPHORES 1
		#include <sys/sdt.h>
		__attribute__((section(".probes"))) volatile unsigned short shop_sold_semaphore;
		namespace shop { int sell(int n, long) { if (shop_sold_semaphore) DTRACE_PROBE(shop, sold); return n; } }
	END
	echo 'namespace shop { int sell(int, long); } int main() { for (int i = 0; i < 9; i++) shop::sell(i, 0); }' >main.cc
	COMPILER=g++ compile libshop.so ./shop.cc -shared -fPIC
	COMPILER=g++ compile main ./main.cc "$PWD/libshop.so"
	compile nest nest.c -m32
	record -e uprobe:libshop.so:shop::sell -e usdt:libshop.so:shop:sold -e uprobe:nest:first sh -c './main; ./nest 1'
	for event in uprobe:libshop.so:shop::sell usdt:libshop.so:shop:sold; do
		fold -i out.profd -e "$event"
		expect_near "^main;$MAIN;shop::sell" 9 0
	done
	fold -i out.profd -e uprobe:nest:first
	expect_near '^nest;_start;.*;main;first$' 1 0
}

@test "a hardware counter counts, or else profd says that there is no PMU" {
	compile nest nest.c
	need_sampling
	if compgen -G '/sys/bus/event_source/devices/cpu*' >/dev/null; then
		record -e instructions/freq=999/ ./nest
		fold -i out.profd -e instructions
		expect_share ';spin\b' 80 100
	else
		for event in cycles instructions cache-misses/period=1k/ branch-misses/freq=99/ r01c2; do
			refused 1 "cannot count ${event%%/*}: this machine has no hardware counters" "$event"
		done
	fi
}

@test "an event that cannot be had is refused with its cause, before the command runs" {
	compile_user hits hits.c
	head -c 3000 hits >short
	mkfifo pipe
	need_sampling
	refused 2 'tracepoint:GROUP:NAME' tracepoint:sched
	refused 2 'freq=HZ' page-faults/period=0/
	refused 1 'no tracepoint sched:nothing' tracepoint:sched:nothing
	refused 1 'cannot open ./absent: No such file' uprobe:./absent:main
	refused 1 './hits has no function absent' uprobe:./hits:absent
	refused 1 './hits has no USDT probe shop:absent' usdt:./hits:shop:absent
	refused 1 'pipe is not an x86 program' uprobe:pipe:main
	refused 1 'short ' uprobe:short:main
}

@test "only root may add a probe" {
	need_sampling
	cp "$PROFD_BUILD/profd" .
	chmod 755 . ..
	echo "event = $TRACEPOINT" >own.conf
	chown nobody own.conf
	local as_nobody=(setpriv --reuid nobody --regid nogroup --clear-groups ./profd --cgroup "$CGROUP")
	run -2 "${as_nobody[@]}" --config /dev/null -e "$TRACEPOINT"
	[[ $output == *"only root may add a probe"* ]]
	run -2 "${as_nobody[@]}" --config own.conf
	[[ $output == *"only root may add a probe"* ]]
	chown root own.conf
	run -1 "${as_nobody[@]}" --config own.conf
	[[ $output == *"cannot load the BPF program"* ]]
}

@test "events come from profd.conf or the options, and those that are off load nothing" {
	start_daemon
	status_is '[.events[].name] == ["cpu"]'
	# The timer, memory-growth, the looks, and four that follow the lives of processes.
	(($(loaded_programs) == 7))
	stop_daemon
	printf 'Event = Off-CPU , faults\r\nevent = "heap"\r\nevent = page-faults/period=5/\r\n' >profd.conf
	CONFIG=profd.conf start_daemon
	status_is '[.events[].name] == ["cpu", "off-cpu", "page-faults", "heap"]'
	ctl status | grep 'kept of off-cpu'
	ctl status --prometheus | grep '^profd_event_samples_total{event="heap"} 0$'
	stop_daemon
	CONFIG=profd.conf start_daemon -e cs
	status_is '[.events[].name] == ["cpu", "context-switches"]'
	(($(loaded_programs) == 8))
}
