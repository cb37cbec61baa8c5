#!/usr/bin/env bats
# Who sees what, and the limits on a client.
# shellcheck disable=SC2046 # `as` gives several words

load harness
load accounts

STATUS='{"method":"io.profd.Status"}'
QUERY='{"method":"io.profd.Query"}'

setup() {
	harness_setup
	with_accounts profd
}

# call UID FORMAT [ARGUMENT...]: sends that, and puts the replies in a JSON list.
call() {
	# shellcheck disable=SC2059
	printf "${@:2}" | python3 "$PROGRAMS/raw_client.py" "$SOCKET" "$1" call | jq -s . >replies
}

# expect_refusal ERROR PATTERN: it is the only reply.
expect_refusal() {
	expect_json replies "length == 1 and (.[0] | (.error | endswith(\"$1\")) and
		(.parameters.message | test(\"$2\")))"
}

expect_answers() {
	expect_json replies "length == ${1:-1} and all(has(\"error\") | not)"
}

# hold UID N: that many connections, which never read their replies.
hold() {
	spawn python3 "$PROGRAMS/raw_client.py" "$SOCKET" "$1" hold "$2"
	wait_for test -e "holding-$1"
}

# sees 'COMM...' COMMAND...: exactly these programs are in what profctl, run by COMMAND, exports.
sees() {
	"${@:2}" profctl --socket "$SOCKET" export --format folded --no-inline ${SELECT:+"$SELECT"} >"$FOLDED" 2>/dev/null || true
	local seen
	seen=$(grep ';spin\b' "$FOLDED" | cut -d';' -f1 | sort -u | xargs)
	[[ $seen == "$1" ]] || fail "${*:2} sees: $seen" "wanted: $1"
}

@test "root and the group see everything, and a user only their own" {
	compile roots nest.c
	cp roots alices
	cp roots bobs
	start_daemon
	in_cgroup ./roots 30
	in_cgroup $(as "$ALICE") ./alices 30
	in_cgroup $(as "$BOB") ./bobs 30

	sees 'alices bobs roots' env
	sees 'alices bobs roots' setpriv --reuid "$BOB" --regid "$PROFD_GID" --clear-groups
	sees 'alices bobs roots' setpriv --reuid "$BOB" --regid "$BOB" --groups "$(seq -s, 2000),$PROFD_GID"
	sees bobs $(as "$BOB")
	sees alices $(as "$ALICE")
	expect_exactly ';spin\b' "alices;$MAIN;first;second;burn;spin"
	SELECT="--comm=bobs" sees '' $(as "$ALICE")
	SELECT="--comm=alices" sees alices $(as "$ALICE")

	call "$ALICE" '%s\0' "$QUERY"
	expect_json replies '.[0].parameters.own_only == true'
	call 0 '%s\0' "$QUERY"
	expect_json replies '.[0].parameters | has("bytes") and (has("own_only") | not)'
	call "$ALICE" '{"method":"io.profd.Query","parameters":{"uid":0}}\0'
	expect_refusal InvalidParameter uid

	stop_daemon
	start_daemon
	sees alices $(as "$ALICE")
}

@test "a user does not see their setuid, setgid or unreadable programs, even from history" {
	compile plain nest.c
	install -m 4755 plain setuid
	install -m 4755 -o "$BOB" plain setuid-bob
	install -m 2755 plain setgid
	install -m 711 plain unreadable
	start_daemon
	local program
	for program in plain setuid setuid-bob setgid unreadable; do
		# Through env, because setpriv still has root's capabilities when it executes.
		in_cgroup $(as "$ALICE") env "./$program" 30
	done
	for _ in live stored; do
		sees 'plain setgid setuid setuid-bob unreadable' env
		sees plain $(as "$ALICE")
		expect_none '^(setuid|setgid|unreadable).*;main\b'
		sees '' $(as "$BOB")
		stop_daemon
		start_daemon
	done
}

@test "a user gets the names of kernel frames, but no address" {
	start_daemon
	in_cgroup $(as "$ALICE") dd if=/dev/urandom of=/dev/null bs=1M count=40 status=none
	$(as "$ALICE") profctl --socket "$SOCKET" export --format perf-script >script
	grep -E 'urandom|chacha|random_bytes' script >kernel
	run -1 grep -iE 'ffff[0-9a-f]{12}' script
}

@test "a call has limits of size, depth and length, and the connection outlives a refusal" {
	start_daemon
	call "$ALICE" '%-262143s\0' "$STATUS"
	expect_answers
	call "$ALICE" '%-262144s\0' "$STATUS"
	expect_refusal LimitExceeded 262144

	call "$ALICE" '{"method":"io.profd.Status","a":[[[[[[["[[\\"["]]]]]]]}\0'
	expect_answers
	call "$ALICE" '{"method":"io.profd.Status","a":[[[[[[[[]]]]]]]]}\0'
	expect_refusal LimitExceeded '8 deep'

	local pids='{"method":"io.profd.Query","parameters":{"pids":[%s]}}\0'
	local event='{"method":"io.profd.Query","parameters":{"event":"%*s"}}\0'
	call "$ALICE" "$pids$event" "$(seq -s, 8192)" 4096 x
	expect_answers 2
	call "$ALICE" "$pids" "$(seq -s, 8193)"
	expect_refusal InvalidParameter 'pids.*8192'
	call "$ALICE" "$event" 4097 x
	expect_refusal InvalidParameter 'event.*4096'

	call "$ALICE" '%s' "$STATUS"
	expect_refusal InvalidParameter NUL
	call "$ALICE" '%s\0' nonsense '{"method":"io.profd.Stop"}' "$STATUS"
	expect_json replies 'map(.error // "" | sub(".*\\."; "")) == ["InvalidParameter", "MethodNotFound", ""]'
}

@test "clients that stall hold up nobody, and cannot take more than their share of connections" {
	compile nest nest.c
	start_daemon
	python3 "$PROGRAMS/raw_client.py" "$SOCKET" 0 silent >last-words 3>&- &
	local silent=$!

	hold "$ALICE" 8
	call "$ALICE" '%s\0' "$STATUS"
	expect_refusal LimitExceeded 'a user may have 8'
	run -1 $(as "$ALICE") profctl --socket "$SOCKET" status
	[[ $output == *"too many connections"* ]]
	call "$BOB" '%s\0' "$STATUS" "$QUERY"
	expect_answers 2

	hold 60103 8
	hold 60104 8
	hold 60105 8
	call "$BOB" '%s\0' "$STATUS"
	expect_refusal LimitExceeded '32 in all'
	in_cgroup ./nest
	fold
	expect_exactly ';spin\b' "nest;$MAIN;first;second;burn;spin"

	wait "$silent"
	jq -s . last-words >replies
	expect_refusal LimitExceeded 'within 5 s'
	hold 0 32
	call 0 '%s\0' "$STATUS"
	expect_refusal LimitExceeded '64 in all'

	echo 1 >"$CGROUP/cgroup.kill"
	wait_for $(as "$ALICE") profctl --socket "$SOCKET" status
}

@test "other users reach a socket whose directories profd had to make" {
	SOCKET=$PWD/a/b/socket
	start_daemon
	call "$ALICE" '%s\0' "$STATUS"
	expect_answers
}
