#!/usr/bin/env bats
# How long one minute of a host with 1,000 services takes to send, to a stand-in that waits as
# Pyroscope does. The host keeps up as long as that is less than a minute.

load ../fleet/series

@test "a minute of 1,000 services, each with 30 stacks of 16 frames" {
	host_with_history web < <(
		echo "span|$MINUTE|0|0"
		awk -v minute="$MINUTE" 'BEGIN {
			for (service = 0; service < 1000; service++)
				for (stack = 0; stack < 30; stack++) {
					printf "%s|1|pid=%d comm=s%d unit=s%d.service|main", minute, service + 2, service, service
					for (depth = 1; depth < 16; depth++)
						printf ";app::Handler%d::step%d", stack % (2 * depth), depth
					print ""
				}
		}'
	)
	start_server pyroscope
	local TIMEFORMAT='# %1R s in all, with %1U s of user and %1S s of system time in profd-push'
	{ time push web --pyroscope "$SERVER"; } 2>&3
	taken_is 'length == 1000 and (map(.totals[0]) | add) == 30000'
	echo "# $(wc -l <requests.json) requests, $(jq --slurp 'map(.bytes) | add / 1e6' taken.json) MB unpacked" >&3
}
