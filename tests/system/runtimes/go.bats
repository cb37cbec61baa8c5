#!/usr/bin/env bats
# Go's pprof labels. VERSION chooses among the copies in .deps.

load ../harness

export GOCACHE=$SOURCE_ROOT/.deps/go-cache
VERSION=${VERSION:-debian}
FIRST_TRACE=trace_id=00000000000000000000000000000001

use_server() {
	local go=$SOURCE_ROOT/.deps/go$VERSION/bin/go
	[[ $VERSION != debian ]] || go=/usr/bin/go
	[[ -x $go ]] || cannot_run "there is no Go $VERSION"
	[[ -e $BATS_FILE_TMPDIR/server ]] ||
		CGO_ENABLED=0 "$go" build -ldflags='-s -w' -o "$BATS_FILE_TMPDIR/server" \
			"$SOURCE_ROOT/tests/system/runtimes/programs/server.go"
	cp "$BATS_FILE_TMPDIR/server" .
}

# has_waited FUNCTION SELECTOR...
has_waited() {
	fold -e off-cpu "${@:2}" && (($(weight ";main\\.$1;") > 0))
}

expect_labelled_waits() {
	spawn ./server waiting
	wait_for has_waited park --label route=/park --label wait=sleep --label "$FIRST_TRACE"
	expect_none ';main\.main;main\.park;'
	wait_for has_waited block --label route=/block --label request_number=2
	wait_for has_waited 'main;main\.park' --label route=
	expect_none ';runtime/pprof\.Do;main\.handle.*;main\.(?:park|block);'
}

@test "a stripped HTTP server's routes have their known shares, and each request its id" {
	use_server
	HZ=999 record ./server busy
	ctl top -i out.profd --focus '^main\.(checkout|search)$' --by route --json >top.json
	expect_json top.json '[.rows[].labels.route] == ["/checkout", "/search"] and
		(.rows[0].weight / .summary.weight | . > 0.65 and . < 0.85)'
	fold -i out.profd --label route=/checkout
	expect_none ';main\.(?:search|crowded|unlabelled);'
	fold -i out.profd --label route=
	expect_some ';main\.unlabelled;' 20
	expect_none ';main\.(?:checkout|search|crowded);'

	fold -i out.profd --label "$FIRST_TRACE"
	expect_some ';main\.crowded;' 20
	expect_none ';main\.(?:checkout|search|unlabelled);'
	local key
	for key in trace_id request_number; do
		ctl top -i out.profd --focus '^main\.checkout$' --by "$key" -n 1000 --json >top.json
		expect_json top.json '.rows | length > 150 and length <= 200'
	done

	ctl top -i out.profd --focus '^main\.crowded$' --by key0,key3,key5,key7,long,absent,unit --json >top.json
	expect_json top.json '.rows | length == 1 and (.[0].labels | .unit != "forged.service" and .absent == "[unread]" and
		[.key0, .key3, .key5, .key7, .long] == ["value 0", "value 3", "value 5", "value 7", "x" * 95])'
}

@test "by default, parked goroutines and blocked threads have their labels" {
	use_server
	HZ=99 start_daemon
	expect_labelled_waits
}

@test "so they have with -e off-cpu" {
	use_server
	HZ=99 start_daemon -e off-cpu
	expect_labelled_waits
}
