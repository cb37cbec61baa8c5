#!/usr/bin/env bats
# profd as a systemd service.

load guest

has_changed() {
	[[ $(property "$1") != "$2" ]]
}

@test "a reload applies the new settings, and a bad file leaves the old ones" {
	local monitor
	monitor=$(property MainPID)
	cp /etc/profd.conf original
	# procps has it, and the package does not depend on that.
	mv /usr/bin/kill .
	at_end 'mv kill /usr/bin; cp original /etc/profd.conf; systemctl reload profd'
	echo 'frequency = 149' >>/etc/profd.conf
	systemctl reload profd
	eventually status_is '.rate.configured_hz == 149'
	echo 'frequency = often' >/etc/profd.conf
	systemctl reload profd
	eventually journalctl -u profd --grep 'profd.conf.*often'
	status_is ".rate.configured_hz == 149 and .monitor_pid == $monitor"
}

@test "a question starts the stopped service, whose history is still there" {
	sees_new_work
	fold -u "work-$BATS_SUITE_TEST_NUMBER"
	local before
	before=$(weight ';spin\b')
	systemctl stop profd.service
	[ "$(property Result)" = success ]
	[ "$(property ActiveState)" = inactive ]
	fold -u "work-$BATS_SUITE_TEST_NUMBER"
	[ "$(weight ";$NEST")" = "$before" ]
	eventually systemctl is-active profd.service
}

@test "with kptr_restrict=2, user stacks are whole, and status says why the kernel has no names" {
	at_end 'echo 0 >/proc/sys/kernel/kptr_restrict'
	echo 2 >/proc/sys/kernel/kptr_restrict
	systemctl restart profd
	start_unit zeros dd if=/dev/zero of=/dev/null bs=1M
	eventually has_samples '^dd;_?[^[].*;\w*read;(?:libc[^;]*;)*\[kernel\]' -u zeros
	expect_none 'ffff[0-9a-f]{12}'
	status_is '.warnings | any(contains("kptr_restrict"))'
	sees_new_work
}

@test "the watchdog is fed, and restarts a monitor that hangs" {
	at_end 'rm -r /run/systemd/system/profd.service.d; systemctl daemon-reload'
	mkdir /run/systemd/system/profd.service.d
	printf '[Service]\nWatchdogSec=8\n' >/run/systemd/system/profd.service.d/quick.conf
	systemctl daemon-reload
	systemctl restart profd
	local monitor worker
	monitor=$(property MainPID)
	worker=$(status_field .worker.pid)
	eventually has_changed WatchdogTimestampMonotonic "$(property WatchdogTimestampMonotonic)"
	[ "$(property MainPID)" = "$monitor" ]
	kill -STOP "$monitor"
	eventually has_changed NRestarts 0
	journalctl -u profd --grep 'Watchdog timeout'
	sees_new_work
	[ ! -e "/proc/$worker" ]
}
