#!/usr/bin/env bats
# Upgrading and removing the package.

load guest

@test "an upgrade restarts the service, and keeps the history and the edited settings" {
	local monitor
	monitor=$(property MainPID)
	echo 'frequency = 123' >>/etc/profd.conf
	dpkg --install /mnt/upgrade.deb
	systemctl is-active profd.service
	status_is ".monitor_pid != $monitor and .rate.configured_hz == 123 and .history.set_aside == \"\""
	sees_nest -u work-1
	sees_new_work
}

@test "removal stops everything, and keeps the history and the settings" {
	echo 'pyroscope = http://localhost:4040' >>/etc/profd-push.conf
	systemctl enable --now profd-push
	dpkg --remove profd
	run -1 pgrep profd
	run ! systemctl is-active profd.service profd.socket
	[ "${lines[*]}" = "inactive inactive" ]
	[ "$(property ActiveState profd-push)" = inactive ]
	[ ! -e /usr/sbin/profd ]
	[ -s /var/lib/profd/history.db ]
	grep -x 'frequency = 123' /etc/profd.conf
}

@test "a purge leaves nothing but the account" {
	dpkg --purge profd
	run -0 find /etc /run /usr/lib/systemd /usr/share /var/lib -name '*prof[dc]*' ! -path '/run/systemd/*'
	[ -z "$output" ] || fail "$output"
	id profd
}

@test "the kernel has reported no bug" {
	dmesg >log
	run -1 grep -E 'BUG:|WARNING:|Oops|general protection' log
}
