#!/usr/bin/env bats
# OpenTelemetry's process and thread contexts.
# shellcheck disable=SC2034 # the harness reads HZ and COMPILER

load ../harness

HZ=999
SOURCE=$SOURCE_ROOT/tests/system/runtimes/programs/otel.c
CHECKOUT=(--label route=/checkout --label service.name=shop
	--label trace_id=ab000000000000000000000000000001 --label span_id=cd00000000000001)

# has PATTERN FEWEST SELECTOR...
has() {
	fold "${@:3}" && (($(weight "$1") >= $2))
}

# expect_labelled COMM...: once each has been found, all of its samples have the right labels.
expect_labelled() {
	local name since
	for name; do
		wait_for has "^$name;.*;checkout;" 1 "${CHECKOUT[@]}"
	done
	since=(--since "@$((EPOCHSECONDS + 1))")
	sleep 1.1
	for name; do
		wait_for has "^$name;.*;(?:invalid|detached);" 10 "${since[@]}" --label service.name=shop
	done
	fold "${since[@]}" --label route=
	expect_none ';checkout;'
	fold "${since[@]}" --label trace_id=
	expect_none ';checkout;'
	fold "${CHECKOUT[@]}"
	expect_none ';(?:invalid|detached);'
}

@test "a thread's context is found by each model of thread-local storage, with glibc and musl" {
	local library=("$SOURCE" -DLIBRARY -shared -fPIC) libc
	start_daemon
	for libc in glibc musl; do
		[[ $libc == glibc ]] || local COMPILER=musl-gcc
		compile "$libc-own" "$SOURCE" -rdynamic
		compile "$libc-host" "$SOURCE" -DHOST
		compile "$libc-dynamic.so" "${library[@]}" -mtls-dialect=gnu
		compile "$libc-small.so" "${library[@]}" -mtls-dialect=gnu2
		# Too large for the room that the loader keeps beside the program's variables.
		compile "$libc-large.so" "${library[@]}" -mtls-dialect=gnu2 -DNEIGHBOUR_BYTES=100000
		spawn "./$libc-own"
		for name in "$libc"-{dynamic,small,large}; do
			cp "$libc-host" "$name"
			spawn "./$name" "./$name.so"
		done
	done
	COMPILER=gcc compile initial.so "${library[@]}" -ftls-model=initial-exec
	cp glibc-host initial
	spawn ./initial ./initial.so
	expect_labelled {glibc,musl}-{own,dynamic,small,large} initial
}

@test "a process that is older than profd has its waits labelled, and its changes followed" {
	compile shop "$SOURCE" -rdynamic -no-pie
	spawn ./shop
	local shop=$!
	wait_for grep -q OTEL_CTX "/proc/$shop/maps"
	start_daemon
	wait_for has ';sleeper;' 1 -e off-cpu --label route=/sleep --label span_id=cd00000000000002
	wait_for has ';checkout;' 1 "${CHECKOUT[@]}" --label service.version=1 --label tenant=
	kill -USR1 "$shop"
	wait_for has ';checkout;' 1 "${CHECKOUT[@]}" --label service.version=2 --label tenant=acme

	ctl export --format pprof | gunzip >all.pprof
	grep -q ab000000000000000000000000000001 all.pprof
	run ! grep -qE 'password=|forged\.service|/replaced|~ids' all.pprof
}

@test "traced waits have a thread's context" {
	compile shop "$SOURCE" -rdynamic
	start_daemon -e off-cpu
	spawn ./shop
	wait_for has ';checkout;' 1 -e off-cpu "${CHECKOUT[@]}"
}
