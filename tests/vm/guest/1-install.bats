#!/usr/bin/env bats
# Installing the package on stock Debian, and the privileges that the service then has.

load guest
load units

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

# The kernel's own record of the worker's calls, and not the worker's word.
@test "the unit's filter denies no call that profd makes, and Landlock refuses the worker a file" {
	local trace=/sys/kernel/tracing worker
	mountpoint -q "$trace" || mount -t tracefs tracefs "$trace"
	at_end "echo >$trace/set_event; echo >$trace/trace"
	printf 'syscalls:sys_exit_%s\n' landlock_restrict_self openat >"$trace/set_event"
	# A call that the filter denies then kills, and does not just fail.
	override_unit profd SystemCallErrorNumber=kill
	systemctl restart profd
	worker=$(status_field .worker.pid)
	grep -E -- "-$worker +\[" "$trace/trace" >calls
	grep 'sys_landlock_restrict_self -> 0x0$' calls
	# EACCES, for the root directory, which the status tries.
	grep -A1000 sys_landlock_restrict_self calls | grep 'sys_openat -> 0xfffffffffffffff3$'
	nsenter --target "$worker" --mount setpriv --reuid profd --regid profd --clear-groups ls /

	status_is '.confinement | length == 4 and all(.holds)'
	profctl doctor | grep '^ok .*Landlock'
	sees_new_work
	systemctl reload profd
	status_is ".worker.pid == $worker"
	systemctl stop profd.service
	[ "$(property Result) $(property NRestarts)" = "success 0" ]
}

@test "doctor says so when a filter denies Landlock" {
	override_unit profd SystemCallFilter=~landlock_create_ruleset
	systemctl restart profd
	status_is '.confinement | .landlock == {holds: false, reason: "denied"} and .seccomp.holds'
	profctl doctor | grep -A1 '^warning .*Landlock is off' | grep SystemCallFilter=
}

@test "systemd rates the unit's exposure at 2.5 or less" {
	systemd-analyze security --threshold=25 profd >rating
	echo "# $(grep -o 'Overall exposure.*[0-9]' rating)" >&3
}
