#!/usr/bin/env bats
# Installing the package on stock Debian, and the privileges that the service then has.

load guest

@test "the package installs, and its service samples stock Debian's whole machine" {
	[ "$(</proc/sys/kernel/perf_event_paranoid)" = 3 ]
	# Emulation makes everything dear, and profd would lower its rate to suit.
	echo 'cpu-budget = 100' >/etc/profd.conf
	dpkg --force-confold --install /mnt/profd.deb
	systemctl start profd
	systemctl is-enabled profd.service
	systemctl is-enabled profd.socket
	status_is '.scope == "" and .cpus == 2'
	sees_new_work
	[ "$(</proc/sys/kernel/perf_event_paranoid)" = 3 ]
}

@test "nothing runs as root, and the worker has no capability and a filter of its own" {
	local uid monitor worker
	uid=$(id -u profd)
	((uid > 0 && uid < 1000))
	monitor=$(property MainPID)
	worker=$(status_field .worker.pid)
	grep -xP "Uid:(\\t$uid){4}" "/proc/$monitor/status"
	grep -xP "Uid:(\\t$uid){4}" "/proc/$worker/status"
	grep -xP 'NoNewPrivs:\t1' "/proc/$worker/status"
	run -1 grep -P '^Cap(Inh|Prm|Eff|Amb):\t0*[1-9a-f]' /proc/"$worker"/task/*/status
	(($(sed -n 's/^Seccomp_filters://p' "/proc/$worker/status") > \
		$(sed -n 's/^Seccomp_filters://p' "/proc/$monitor/status")))
	[ "$(readlink "/proc/$worker/ns/net")" != "$(readlink /proc/1/ns/net)" ]
	[ "$(stat -c %U:%a /var/lib/profd /var/lib/profd/history.db | xargs)" = "profd:700 profd:600" ]
}

@test "systemd rates the unit's exposure at 2.5 or less" {
	systemd-analyze security --threshold=25 profd >rating
	echo "# $(grep -o 'Overall exposure.*[0-9]' rating)" >&3
}
