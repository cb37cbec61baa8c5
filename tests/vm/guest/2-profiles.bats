#!/usr/bin/env bats
# What the service sees of the whole machine.

load guest

@test "two users' processes have whole stacks, and -u tells their units apart" {
	install -D -o daemon -m 700 /mnt/nest /home/daemon/private
	chown daemon /home/daemon
	chmod 700 /home/daemon
	start_unit first --uid nobody /mnt/nest "$FOREVER"
	start_unit second --uid daemon /home/daemon/private "$FOREVER"
	sees_nest -u first
	expect_none '^private;'
	sees_nest -u second.service
	expect_none '^nest;'
}

@test "a user sees only their own processes, and the group profd sees all" {
	start_unit own --uid games /mnt/nest "$FOREVER"
	start_unit other --uid nobody /mnt/nest "$FOREVER"
	sees_nest -u other
	AS=games sees_nest -u own
	AS=games fold -u other || true
	[ ! -s "$FOLDED" ]
	systemd-sysusers --inline 'm games profd'
	AS=games sees_nest -u other
}

@test "a program in a unit's PrivateTmp is unwound and named, and not the host's at that path" {
	cp /bin/true /tmp/hidden
	start_unit private -p PrivateTmp=yes -p DynamicUser=yes \
		sh -c "cp /mnt/nest /tmp/hidden && exec /tmp/hidden $FOREVER"
	sees_nest -u private
	cmp /bin/true /tmp/hidden
}

@test "another user's Python frames are seen" {
	start_unit script --uid nobody python3 -c $'def hot():\n while True: pass\nhot()'
	eventually has_samples ';<module> \(<string>\);hot \(<string>\)' -u script
}

@test "so are another user's JavaScript functions, through a reader with no capabilities" {
	start_unit server --uid nobody -p PrivateTmp=yes node -e 'function hot() { for (;;); } hot()'
	eventually has_samples ';<module> \(\[eval]\);hot \(\[eval]\)' -u server
	local reader
	# An engine that is written in Go has one too.
	reader=$(pgrep --newest -x profd-reader)
	[ "$(ps -o user= "$reader")" = profd ]
	[ "$(grep -cE '^Cap(Inh|Prm|Eff|Amb):\s+0+$' "/proc/$reader/status")" = 4 ]
}

@test "compiled code is named from the perf map in a unit's PrivateTmp" {
	start_unit compiled --uid nobody -p PrivateTmp=yes sh -c 'while /mnt/compiler map plain; do :; done'
	eventually has_samples ';first outer_\[j\];first inner_\[j\]' -u compiled
}

@test "a module that is loaded after profd's start gets names" {
	run -1 grep '^brd ' /proc/modules
	insmod /mnt/brd.ko* rd_nr=1 rd_size=4096
	start_unit disk -p CPUQuota=100% sh -c 'while dd if=/dev/zero of=/dev/ram0 bs=1M count=4 oflag=direct \
		status=none; do :; done'
	local named='^dd;.*;submit_bio_noacct\w*_\[k\].*;brd_submit_bio_\[k\]'
	eventually has_samples "$named" -u disk
	# A question waits only 3 s for kallsyms, which an emulator can take longer to read.
	eventually has_samples "$named" -u disk -S "@$EPOCHREALTIME"
	expect_none '\[(kernel|brd)\]' ';submit_bio'
	profctl top -u disk --by function,file --sort total -n all | grep '\[brd\] *brd_submit_bio'
}

@test "a BPF program that is loaded after profd's start gets its name" {
	start_unit bpf -p CPUQuota=100% sh -c 'while /mnt/late_bpf; do :; done'
	eventually has_samples '^late_bpf;.*;main;.*;bpf_prog_[0-9a-f]+_latecomer_\[k\]' -u bpf
}

@test "an idle CPU's samples are counted, and not kept" {
	local idle
	idle=$(status_field .samples.idle)
	sleep 2
	eventually status_is ".samples.idle >= $idle + 200"
	status_is '.samples | .taken == .kept + .idle + .lost'
	fold --comm 'swapper/0' || true
	expect_none ';\w*(safe_halt|default_idle|mwait_idle|amd_e400_idle)_\[k\]$'
}

@test "softirq work on an idle CPU is kept" {
	# CPU 0 sends, and CPU 1, which has no task, receives. A broadcast to many sockets makes that the
	# larger part. A backlog would move it to ksoftirqd, so each packet waits for the last to arrive.
	at_end 'echo 0 >/sys/class/net/lo/queues/rx-0/rps_cpus'
	echo 2 >/sys/class/net/lo/queues/rx-0/rps_cpus
	# shellcheck disable=SC2016
	start_unit sender -p CPUAffinity=0 perl -MSocket -e '
		my $address = pack_sockaddr_in(9, inet_aton("127.255.255.255"));
		for $socket (@sockets[0 .. 899]) {
			socket($socket, AF_INET, SOCK_DGRAM, 0) or die;
			setsockopt($socket, SOL_SOCKET, $_, 1) or die for SO_REUSEADDR, SO_BROADCAST, SO_RCVBUF;
			bind($socket, $address) or die;
		}
		while (send($sockets[0], "x", 0, $address)) {
			recv($_, my $byte, 1, 0) for @sockets[0, -1];
			select(undef, undef, undef, 0.003);
		}'
	eventually has_samples '^swapper/1;.*;net_rx_action_\[k\]' -C 1
}

@test "a CPU that goes offline and comes back is sampled again" {
	local switch=/sys/devices/system/cpu/cpu1/online
	at_end "echo 1 >$switch"
	echo 0 >"$switch"
	eventually status_is '.cpus == 1'
	sees_new_work
	echo 1 >"$switch"
	eventually status_is '.cpus == 2'
	start_unit back -p CPUAffinity=1 /mnt/nest "$FOREVER"
	sees_nest -u back -C 1
}

@test "so is one that comes back at once" {
	echo 0 >/sys/devices/system/cpu/cpu1/online
	echo 1 >/sys/devices/system/cpu/cpu1/online
	start_unit blink -p CPUAffinity=1 /mnt/nest "$FOREVER"
	sees_nest -u blink -C 1
	status_is '.samples | .taken == .kept + .idle + .lost'
}

@test "profctl record -a works beside the service" {
	profctl record -a -o all.profd -- setpriv --reuid nobody /mnt/nest 1500
	fold -i all.profd
	FEWEST=1 expect_exactly ';spin\b' "nest;$NEST"
}

@test "an isolated CPU is left out, which status and reports say, unless the setting takes it in" {
	status_is '.cpus == 2 and .cpus_left_out == [2]'
	[[ $(profctl status) == *"Left out: the isolated CPUs 2"* ]]
	[[ $(profctl top 2>&1) == *"Isolated CPUs were not sampled"* ]]
	taskset -c 2 /mnt/nest 1000
	fold -C 2
	expect_none ''
	profctl record --isolated-cpus -o out.profd -- taskset -c 2 /mnt/nest 1000
	fold -i out.profd -C 2
	FEWEST=1 expect_exactly ';spin\b' "nest;$NEST"
}

@test "record works where the perf_event controller is on cgroup v1, and heeds nothing outside" {
	mkdir v1
	mount -t cgroup -o perf_event none v1
	at_end "umount $PWD/v1"
	cp /mnt/nest outsider
	start_unit outside sh -c "while $PWD/outsider 20; do :; done"
	# shellcheck disable=SC2016
	profctl record -F 499 -o out.profd -- sh -c 'for _ in $(seq 30); do /mnt/nest 20; done'
	fold -i out.profd
	expect_exactly ';spin\b' "nest;$NEST"
	expect_none '^outsider;'

	mkdir /sys/fs/cgroup/empty
	at_end 'systemctl stop scoped; rmdir /sys/fs/cgroup/empty'
	start_unit scoped profd --config /dev/null --cgroup /sys/fs/cgroup/empty --socket /run/scoped.sock \
		--state-dir /var/tmp/scoped
	eventually profctl --socket /run/scoped.sock status
	./outsider 20
	profctl --socket /run/scoped.sock status --json | jq -e '.tables | .processes == 0 and .files == 0'
}
