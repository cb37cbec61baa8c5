#!/usr/bin/env bats
# How profctl words what an ailing daemon replies. ctl-daemon.bats asks a real one.

load ../harness
load ctl

# reply_once JSON: the next call on $SOCKET gets it.
reply_once() {
	rm -f "$SOCKET"
	timeout 20 python3 - "$SOCKET" "$1" 3>&- <<-EOF &
		import os, socket, sys
		listener = socket.socket(socket.AF_UNIX)
		listener.bind("draft")
		listener.listen()
		os.rename("draft", sys.argv[1])
		peer, _ = listener.accept()
		while peer.recv(1) not in (b"", b"\0"): pass
		peer.sendall(sys.argv[2].encode() + b"\0")
	EOF
	wait_for test -S "$SOCKET"
}

@test "status puts warnings first, and gives the reason for each loss" {
	reply_once '{"parameters": {"version": "1.2.3", "started_ns": 1699999200000000000,
		"uptime_ns": 7200000000000, "scope": "", "cpus": 16, "monitor_pid": 7,
		"warnings": ["the disk is full\u001b[2J"], "worker": {"pid": 8, "restarts": 1},
		"rate": {"configured_hz": 99, "current_hz": 49, "reason": "overloaded"},
		"samples": {"taken": 5000, "kept": 1900, "idle": 3000, "lost": 100, "complete": 1881, "truncated": 19},
		"lost_by_reason": {"ring-full": 100, "other": 0}, "truncated_by_reason": {"no-rule": 10, "no-file": 9},
		"unwind": {"mode": "verify", "elfutils": "0.194", "real_tracker": true, "compared": 1900, "disagreed": 0},
		"cost": {"monitor_cpu_ns": 200000000, "worker_cpu_ns": 7000000000, "resident_bytes": 31457280, "ring_bytes": 8388608},
		"tables": {"processes": 312, "files": 90, "file_bytes": 1048576, "lost_side_band_events": 4},
		"history": {"bytes": 1073741824, "oldest_ns": 1699920000000000000, "last_write_ns": 1700000000000000000,
			"unwritten_samples": 1500, "dropped_samples": 3, "write_error": "No space left on device", "set_aside": "old.db"}}}'
	ctl status >words
	sed 's/^ *//' words | diff -u - <(
		cat <<-EOF
			profd 1.2.3 is running, with 1 warning
			Warning: the disk is full [2J
			Since: 2023-11-14 22:00:00 UTC (2 h)
			Processes: monitor 7, worker 8; restarts of the worker: 1
			Sampling: the whole machine, on 16 CPUs at 49 Hz, in place of 99 Hz (overloaded)
			Samples: 5,000 taken = 1,900 kept + 3,000 idle + 100 lost
			Lost: 100 (5.0%): 100 ring-full
			Complete: 1,881 stacks (99.0%)
			Truncated: 19 (1.0%): 10 no-rule, 9 no-file
			Unwinder: verify, with elfutils 0.194 and its process tracker; 1,900 stacks compared, 0 disagreed
			CPU: 7.20 s in profd's own processes, 0.10% of one core
			Memory: 30 MiB resident; the ring buffers take 8 MiB
			Tracking: 312 processes and 90 files (1 MiB); 4 process events were lost
			History: 1 GiB on disk, back to 2023-11-14 00:00:00 UTC
			last written 2023-11-14 22:13:20 UTC
			cannot be written: No space left on device; 1,500 samples wait in memory
			3 samples were dropped unwritten
			a damaged store was set aside as old.db
		EOF
	)
}

@test "a daemon's refusal is passed on, with what to do" {
	reply_once '{"error": "org.varlink.service.PermissionDenied", "parameters": {"message": "not yours"}}'
	says 1 'no permission: not yours; run profctl with sudo' ctl top
	reply_once '{"error": "org.varlink.service.MethodNotFound"}'
	says 1 'if it was upgraded, restart it' ctl top
	reply_once '{"error": "io.profd.LimitExceeded", "parameters": {"message": "ask for less"}}'
	says 1 'profd could not answer: ask for less' ctl top
	reply_once 'SSH-2.0'
	says 1 "is that profd's socket?" ctl status
}

@test "doctor passes on the daemon's warnings, losses and restarts" {
	reply_once '{"parameters": {"version": "0.0.1", "warnings": ["The disk is full."],
		"samples": {"kept": 90, "lost": 10}, "worker": {"restarts": 2}}}'
	ctl doctor >words || (($? == 1))
	grep -qx 'warning  The disk is full.' words
	grep -qx 'warning  10.0% of the samples were lost.' words
	grep -qx 'warning  Restarts of the worker: 2.' words
	grep -q "After an upgrade, run 'systemctl restart profd'" words
}
