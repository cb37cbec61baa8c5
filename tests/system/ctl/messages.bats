#!/usr/bin/env bats
# What profctl says when it has no answer, and what it says of itself.

load ../harness
load ctl

setup() {
	harness_setup
	make_night
}

verbs() {
	profctl --help | sed -n '/^Verbs:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

leave_socket() {
	python3 -c 'import socket, sys; socket.socket(socket.AF_UNIX).bind(sys.argv[1])' "$SOCKET"
}

@test "the daemon is not running, whether or not it left its socket" {
	says 1 'the daemon is not running' ctl status
	leave_socket
	for verb in status top query stats timeline diff flamegraph export; do
		says 1 "the daemon is not running: nothing listens on $SOCKET; start it with" ctl "$verb"
	done
}

@test "no permission for the socket or the recording" {
	leave_socket
	chmod 0 "$SOCKET" night.profd
	local plain=(profctl --socket "$SOCKET")
	((EUID)) || plain=(setpriv '--bounding-set=-dac_override,-dac_read_search' "${plain[@]}")
	says 1 "no permission to connect to $SOCKET; run profctl with sudo" "${plain[@]}" top
	says 1 'no permission to read night.profd' "${plain[@]}" top -i night.profd
}

@test "nothing matched, the machine was idle, all was lost and profd was off are told apart" {
	make_recording idle.profd <<<'span|100|110|4000|0'
	make_recording lost.profd <<<'span|100|110|0|4000'
	says 0 'nothing matched, among the 27,630 samples' night top --comm nobody
	[[ ! -s stdout ]]
	says 0 'the machine was idle' ctl top -i idle.profd --comm nobody
	says 0 'every sample of that time was lost' ctl top -i lost.profd
	says 0 'does not cover that time; it goes from 2023-11-14 22:00:00 to 22:20:00 UTC' night top -S 22:15
	make_recording empty.profd </dev/null
	says 0 'empty.profd is empty' ctl top -i empty.profd

	json_is '.summary.empty == "no-match" and .rows == []' night query --focus nothing
	json_is '.summary.empty == "idle"' ctl stats -i idle.profd
	json_is '.summary.empty == "off"' night timeline -S @1800000000
}

@test "a file that is no recording is named, with the cause" {
	echo 'Dear diary' >text
	head -c 5000 night.profd >short.profd
	says 1 'text is not a profd recording' ctl top -i text
	says 1 'short.profd is damaged or cut short' ctl top -i short.profd
	says 1 'cannot read missing: No such file' ctl top -i missing
	says 1 'Is a directory' ctl top -i .
}

@test "a command line that makes no sense is refused before anything is asked" {
	says 2 "there is no verb 'tpo'" ctl tpo
	says 2 'top has no option --sicne' ctl top --sicne -5m
	says 2 '-S needs a value' ctl top -S
	says 2 "--since 'lunchtime': not a time" ctl top -S lunchtime
	says 2 'must come before --until' ctl top -S -1m -U -2m
	says 2 "for last night, say 'yesterday" ctl top -S +2h
	says 2 'a value with spaces needs quotes' ctl top -S yesterday 03:00
	says 2 'a recording is read with -i FILE' ctl top night.profd
	says 2 'expected numbers' ctl top -C 3-1
	says 2 'more than 8192 values' ctl top -p 0-4294967295
	says 2 'expected KEY=VALUE' ctl top --label gold
	says 2 'not a regular expression' ctl top --focus '('
	says 2 'no such format' ctl export --format pdf
	says 2 'ends in .html or .svg' ctl flamegraph -o graph.png
}

@test "the manual has every verb, and every option of --help" {
	[[ $(profctl --version) =~ ^profctl\ [0-9]+\.[0-9]+\.[0-9]+$ ]]
	mandoc -T ascii "$SOURCE_ROOT/man/profctl.1" | sed 's/.\x08//g' >manual
	(($(verbs | wc -l) >= 9))
	for verb in $(verbs); do
		grep -qE "^ {5}$verb(\$|  )" manual || fail "the manual lacks the verb $verb"
		ctl "$verb" --help >help
		while read -r option; do
			grep -qe "$option\b" manual || fail "the manual lacks $verb $option"
		done < <(grep -oP '^  (-., |    )\K--[a-z-]+' help)
	done
}

@test "a unit that matches nothing gets the names that may have been meant" {
	local unit
	for unit in postgresql@{15-main,16-main}.service postgresql-exporter.service nginx.service \
		session-4.scope getty@tty{1..6}.service; do
		echo "100|110|10|comm=a unit=$unit|work"
	done | cat <(echo 'span|100|110|0|0') - | make_recording units.profd
	says 0 "no unit 'postgresql' has samples in that time; did you mean postgresql@15-main.service, postgresql@16-main.service or postgresql-exporter.service?" \
		ctl top -i units.profd -u postgresql
	for unit in postgresql.service postgresql@14-main postgres postgersql 15-main; do
		says 0 'postgresql@15-main.service' ctl timeline -i units.profd -u "$unit"
	done
	for unit in ngnix NGINX ngin ngimx.service; do
		says 0 'did you mean nginx.service?' ctl top -i units.profd -u "$unit"
	done
	says 0 'did you mean session-4.scope?' ctl top -i units.profd -u session-4
	says 0 'getty@tty3.service or getty@tty4.service?' ctl top -i units.profd -u getty

	says 0 'nothing matched' ctl top -i units.profd -u redis
	run -1 grep 'did you mean' stderr
	says 0 'nothing matched' ctl top -i units.profd -u nginx --comm nobody
	run -1 grep 'did you mean' stderr
}
