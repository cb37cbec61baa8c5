#!/usr/bin/env bats
# profctl explain from end to end. tests/incidents has the other kinds of incident.

load ../harness
load ctl

# A storm of processes is a count, which a busy machine does not change.
@test "a storm of processes is explained in every form" {
	mkfifo go finished
	cat >retry.sh <<-'EOF'
		read -r n <go
		while [ $((n -= 1)) -ge 0 ]; do /bin/true; done
		echo >finished
	EOF
	BELOW=system.slice/calm.service spawn sh -c 'while sleep 2; do :; done'
	BELOW=system.slice/storm.service spawn sh retry.sh
	HZ='' start_daemon
	ctl explain | grep 'too little history'
	sleep 31
	ctl explain | grep -Fx 'Nothing is unusual.'
	local onset=$EPOCHSECONDS
	echo 600 >go
	read -r <finished

	local storm=".findings[0] | [.kind, .unit, .program, .function] == [\"spawning\", \"storm.service\", \"retry.sh\", null]
		and (.onset_ns / 1e9 - $onset | fabs) <= 10"
	wait_for json_is "$storm" ctl explain
	sh -c "$(jq -r '.findings[0].command' out.json)" | grep -E 'retry\.sh +true'

	ctl explain -o page.html >text
	grep -E '^[0-9:]{8} storm\.service \(retry\.sh\) went from starting 0 to [0-9]+ processes a second, most often true' text
	grep -E '^    profctl .* -u storm\.service -e starts ' text
	grep -F 'storm.service (retry.sh) went from starting' page.html
	grep -q '<svg' page.html

	json_is "$storm" ctl explain --at "$(date -d "@$onset" '+%F %T')"
	json_is '.findings == [] and .summary.sampled_ns == 0' ctl explain --at -1h
	json_is "$storm" ctl explain -u storm
	json_is '.findings == [] and .summary.has_baseline' ctl explain -u calm
	ctl explain -u absent | grep 'matches the selectors'

	ctl export -o history.profd
	stop_daemon
	json_is "$storm" profctl explain -i history.profd
	sh -c "$(jq -r '.findings[0].command' out.json)" | grep -E 'retry\.sh +true'
}

@test "explain refuses what it cannot use" {
	make_night
	says 2 'leave out --event' night explain -e off-cpu
	says 2 'leave out --event' night explain --cpu 0
	says 2 'leave out --event' night explain --focus parse
	says 2 'leave out --since and --until' night explain --at 22:05 -S 22:00
	says 2 'teatime' night explain --at teatime
	says 2 'ends in .html' night explain -o page.svg
	[[ ! -e page.svg ]]
	echo 'api;main;serve 10' >stacks.folded
	says 1 'does not say when its samples were taken' ctl explain -i stacks.folded
}
