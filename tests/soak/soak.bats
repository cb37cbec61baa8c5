#!/usr/bin/env bats
# `make soak`. It takes some minutes, so it is not among the system tests.

load ../system/harness

ROUNDS=10
PROCESSES=20000
BINARIES=500
# The live table fills and is replaced in cycles, so the level is a band and not a line. A leak of
# 21 bytes a process, or of 840 a binary, would leave it.
BAND_KIB=2048

# descriptors PID
descriptors() {
	find "/proc/$1/fd" -mindepth 1 | wc -l
}

# private_kib PID
private_kib() {
	awk '/^RssAnon:/ { print $2 }' "/proc/$1/status"
}

has_forgotten() {
	status_is '.tables | .processes == 0 and .files == 0' 2>/dev/null
}

# peak COLUMN FIRST-ROUND LAST-ROUND
peak() {
	sed -n "$2,$3p" figures | cut -f "$1" | sort -n | tail -n 1
}

@test "200,000 short processes and 5,000 binaries leave memory and descriptors flat" {
	compile churn "$BATS_TEST_DIRNAME/churn.c" -Wl,--build-id=0x5858585858585858585858585858585858585858
	HZ=999 start_daemon --cpu-budget 100
	local round worker
	worker=$(worker)
	printf '# round\tworker KiB\tmonitor KiB\tworker fds\tmonitor fds\tsamples\tfile loads\n' >&3
	for ((round = 1; round <= ROUNDS; round++)); do
		in_cgroup ./churn "$round" "$PROCESSES" "$BINARIES"
		wait_for has_forgotten || status_is false
		printf '%s\t%s\t%s\t%s\t%s\t%s\n' "$round" "$(private_kib "$worker")" \
			"$(private_kib "$DAEMON")" "$(descriptors "$worker")" "$(descriptors "$DAEMON")" \
			"$(jq -r '[.samples.kept, .tables.file_loads] | @tsv' status.json)" |
			tee -a figures | sed 's/^/# /' >&3
	done
	jq -c '.samples, .truncated_by_reason, .tables' status.json | sed 's/^/# /' >&3

	local half=$((ROUNDS / 2))
	(($(peak 2 $((half + 1)) $ROUNDS) <= $(peak 2 1 $half) + BAND_KIB))
	(($(peak 3 $((half + 1)) $ROUNDS) <= $(peak 3 1 $half) + 64))
	# A write to the history may have a few open just then.
	(($(peak 4 $ROUNDS $ROUNDS) <= $(peak 4 1 1) + 4))
	(($(peak 5 $ROUNDS $ROUNDS) == $(peak 5 1 1)))
	status_is '.worker.restarts == 0 and (.samples | .taken == .kept + .idle + .lost)'
	# It is no soak unless the binaries were really read.
	status_is ".tables.file_loads >= 0.9 * $ROUNDS * $BINARIES"
}
