#!/usr/bin/env bats
# The measures of the whole machine, on cgroup v2, in the confined service.

load guest

# measures EVENT LEAST SELECTOR...
measures() {
	profctl timeline --json -S -1h -e "$1" "${@:3}" >chart.json
	(($(jq .summary.weight chart.json) >= $2))
}

# explains KIND UNIT: what earlier tests did may give other findings too.
explains() {
	profctl explain --json -u "$2" >explain.json
	jq -e "any(.findings[]; .kind == \"$1\" and .unit == \"$2.service\")" explain.json ||
		fail "no $1 finding:" "$(jq -c . explain.json)"
}

@test "measures show a throttled unit, and the machine" {
	start_unit capped /mnt/nest "$FOREVER"
	eventually measures throttled 1000000000 -u capped
	measures cpu-used 100000000 -u capped
	measures cpu-stall 1 -u capped
	measures memory 4096 -u capped
	measures throttled 1000000000
	measures cpu-stall 1
	measures memory 10000000
	eventually explains throttled capped
}

@test "measures name the unit of an OOM kill, whose cgroup has gone" {
	# shellcheck disable=SC2016
	systemd-run --quiet --collect --unit leaky -p MemoryMax=32M -p MemorySwapMax=0 \
		sh -c 'until [ -e "$0" ]; do sleep 0.2; done; exec tail /dev/zero' "$PWD/leak"
	eventually measures memory 4096 -u leaky
	touch leak
	eventually test ! -e /sys/fs/cgroup/system.slice/leaky.service
	measures oom-kills 1 -u leaky
	measures oom-kills 1
	explains oom leaky
}
