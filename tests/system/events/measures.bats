#!/usr/bin/env bats
# What the daemon reads from cgroups, by default.
# shellcheck disable=SC2046 # `as` gives several words

load ../harness
load ../accounts
load events

BUSY='while :; do :; done'

teardown() {
	local status=0
	harness_teardown || status=1
	[[ -z ${V1:-} ]] || wait_for rmdir "$V1" || status=1
	return "$status"
}

# control CONTROLLER UNIT: gives a unit that controller. $V1 is its cgroup there, if that is on v1.
control() {
	local mount own
	need_sampling
	mkdir "$CGROUP/$2"
	if mount=$(findmnt --noheadings --first-only --types cgroup --options "$1" --output TARGET); then
		own=$(sed -nE "s/^[0-9]+:([^:]*,)?$1(,[^:]*)?://p" /proc/self/cgroup)
		V1=$(mktemp -d "$mount${own%/}/profd-test.XXXXXX") || cannot_run "cgroup v1 is read-only"
		chmod 755 "$V1"
	else
		echo "+$1" >"$CGROUP/cgroup.subtree_control" || cannot_run "there is no $1 controller"
	fi
}

# spawn_controlled UNIT PROGRAM...
spawn_controlled() {
	# shellcheck disable=SC2016
	BELOW=$1 spawn sh -c '[ -z "$0" ] || echo 0 >"$0/cgroup.procs"; exec "$@"' "${V1:-}" "${@:2}"
}

# [AS=WORDS] charts JQ-CONDITION ARGUMENT...
charts() {
	${AS:-} profctl --socket "$SOCKET" timeline --json "${@:2}" >chart.json 2>notes
	expect_json chart.json "$1"
}

cpu_used_by() {
	sed -n 's/^usage_usec \(.*\)/\1000/p' "$CGROUP/$1/cpu.stat"
}

@test "a throttled unit is charted, and its neighbour is not" {
	control cpu slow.service
	if [[ -n ${V1:-} ]]; then
		echo 5000 >"$V1/cpu.cfs_quota_us"
	else
		echo 5000 >"$CGROUP/slow.service/cpu.max"
	fi
	start_daemon
	BELOW=free.service spawn sleep 1000
	spawn_controlled slow.service sh -c "$BUSY"
	wait_for charts '.summary.weight > 1e9' -e throttled -u slow
	kill $!
	wait $! || true
	charts '[.series[].labels.unit] == ["slow.service"]' -e throttled --by unit
	charts ".summary.weight == $(jq .summary.weight chart.json)" -e throttled
	charts '.summary.empty == "no-match"' -e throttled -u free
	grep 'throttled was measured every 5 s, and no such cgroup had any' notes
	ctl timeline -e throttled -S -1m | grep -E '^[0-9:]+ +0\.[0-9]+  #'
}

@test "memory is a level, which ends with its unit" {
	control memory big.service
	start_daemon
	spawn_controlled big.service python3 -c 'import time; held = b"x" * (64 << 20); time.sleep(1000)'
	local holds='.summary.weight | . > 64 * 1048576 and . < 96 * 1048576'
	wait_for charts "$holds" -e memory -u big
	charts "($holds) and ([.rows[].weight] | max < 96 * 1048576)" -e memory
	ctl top -e memory --by unit | grep -E '[0-9] MiB +big\.service'
	ctl timeline -e memory --by unit | grep -E '^A +(100|9[0-9.]+)% .*big\.service'

	kill $!
	wait $! || true
	rmdir "$CGROUP/big.service"
	ctl top -e memory -u big --by unit --json >top.json
	expect_json top.json '.summary.weight == 0'
}

@test "CPU time is the kernel's own count up to the question, told once, and is no sample" {
	start_daemon
	charts '.summary.empty == "idle"' -e cpu-used
	BELOW=a.service in_cgroup timeout 0.3 sh -c "$BUSY" || true
	BELOW=plain in_cgroup timeout 0.3 sh -c "$BUSY" || true
	charts ".summary.weight == $(cpu_used_by a.service)" -e cpu-used -u a
	charts ".summary.weight == $(cpu_used_by plain)" -e cpu-used --cgroup "$CGROUP/plain"
	charts ".summary.weight == $(cpu_used_by .)" -e cpu-used
	charts "(.summary.weight - $(cpu_used_by .) | fabs) < 2e7" -e cpu-used --by cgroup
	ctl top -e cpu-used 2>&1 | grep 'cpu-used has no stacks'
	expect_all_accounted_for
	charts '.summary.event == "cpu"'

	ctl export -o all.profd 2>notes
	run ! grep cpu-used notes
	charts ".summary.weight == $(cpu_used_by .)" -e cpu-used -i all.profd
	BELOW=a.service in_cgroup true
	ctl diff --json -e cpu-used --by unit --base all.profd >diff.json
	expect_json diff.json '.rows | length > 0 and all(.noise == 0)'
}

@test "a user sees the measures of the cgroups that they own, and no others" {
	with_accounts profd
	start_daemon
	charts true -e cpu-used
	mkdir "$CGROUP/own.service"
	chown "$ALICE" "$CGROUP/own.service"
	BELOW=own.service in_cgroup true
	BELOW=system.service in_cgroup $(as "$ALICE") true
	AS=$(as "$ALICE") charts '[.series[].labels.unit] == ["own.service"]' -e cpu-used --by unit
	AS=$(as "$ALICE") charts ".summary.weight == $(cpu_used_by own.service)" -e cpu-used
	AS=$(as "$BOB") charts '.summary.weight == 0' -e cpu-used
	grep 'no such cgroup that you own' notes
}

@test "a recording has no measures, and says so" {
	record -- true
	charts '.summary.empty == "off"' -e cpu-used -i out.profd
	grep 'cpu-used was not measured in that time' notes
}
