#!/usr/bin/env bats
# The weights are true.

load harness

setup() {
	harness_setup
	compile shares shares.c
}

@test "shares of 60, 30 and 10 percent" {
	record ./shares divided
	expect_exactly ';spin\b' "shares;$MAIN;divided;"{sixty,thirty,tenth}";burn;spin"
	expect_share ';sixty;' 54 66
	expect_share ';thirty;' 25 35
	expect_share ';tenth;' 7 14
}

# A sampler in lock-step would see only one half. One second of three in lock-step is allowed for.
@test "work whose period is the sampling period" {
	HZ=1000 record ./shares periodic 1000000
	expect_none "!^shares;$MAIN;periodic;(?:early|late)_half\\b" '_half\b'
	expect_share ';early_half\b' 30 70 '_half\b'
}

@test "sampled time agrees with getrusage, and sleep is not counted" {
	record ./shares accounted >charged_us
	profctl top -i out.profd --by comm --json >top.json
	expect_json top.json "(.rows[] | select(.labels.comm == \"shares\") | .weight) / 1000 / $(<charged_us) |
		. > 0.9 and . < 1.1"
}

@test "the work of a program that wakes often is counted at its true size" {
	HZ=999 record ./shares restless >ran_us
	local n
	n=$(weight ';nibble(?!.*_\[k\])')
	((n * 1000 > $(<ran_us) * 78 / 100 && n * 1000 < $(<ran_us) * 125 / 100))
}

@test "CPU time that the kernel keeps from the sampler is reported as lost" {
	record ./shares bpf_busy >charged_us
	profctl top -i out.profd --by comm --json >top.json
	expect_json top.json ".summary | .lost_share > 0.1 and
		(.weight / (1 - .lost_share) / 1000 / $(<charged_us) | . > 0.9 and . < 1.1)"
	grep 'The kernel skipped' "$DAEMON_LOG"
}

@test "what a killed worker had not written is lost, in the status and in reports" {
	start_daemon
	in_cgroup ./shares accounted
	status_is '.samples.kept > 1000 and .history.unwritten_samples > 0'
	local unwritten
	unwritten=$(jq .history.unwritten_samples status.json)
	kill -KILL "$(jq .worker.pid status.json)"
	wait_for status_is '.worker.restarts == 1'
	in_cgroup ./shares accounted
	ctl top --json >top.json
	status_is ".samples.kept == $(jq .summary.samples top.json) and .lost_by_reason[\"worker-restart\"] == $unwritten"
	status_is "(.samples | .lost / (.kept + .lost)) - $(jq .summary.lost_share top.json) | fabs < 0.01"
}

@test "the rate stays within a tenth of the one asked for" {
	start_daemon
	in_cgroup ./shares accounted >charged_us
	status_is ".samples.kept / $HZ * 1e6 / $(<charged_us) | . > 0.85 and . < 1.15"
	status_is ".rate.configured_hz == $HZ and (.rate.current_hz / $HZ | . >= 0.9 and . <= 1.12)"
}

@test "a softirq's work is kept, under the stack that it interrupted" {
	record ./shares sends
	FEWEST=10 expect_exactly ';udp_sendmsg_\[k\];.*;net_rx_action_\[k\]' "shares;$MAIN;sends;send"
}
