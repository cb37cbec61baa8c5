#!/usr/bin/env bats
# A debug file's names reach only those who may read it.

load ../harness
load names

USER_ID=4002
AS_USER=(setpriv --reuid "$USER_ID" --regid "$USER_ID" --clear-groups)

setup() {
	harness_setup
	need_sampling
	compile app nest.c -Dsecond=secret
	split_debug app
	mv app.debug symbols
	objcopy --add-gnu-debuglink=symbols app
	mkdir own store
	mv app own
	mv symbols store
	ln -s ../store/symbols own/symbols
	cp "$PROFD_BUILD/profctl" own
}

fold_as_user() {
	"${AS_USER[@]}" own/profctl --socket "$SOCKET" export --format folded "$@" >"$FOLDED"
}

@test "a debug file in a private directory names frames for root and not for their user" {
	chmod 700 store
	start_daemon
	in_cgroup "${AS_USER[@]}" own/app
	fold_as_user
	expect_some '^app;.*;app\+0x' 50
	expect_none secret
	fold
	expect_ending 'main;first;secret;burn;spin'
	fold --focus '^secret$'
	expect_some secret 50
	ctl export --format folded >"$FOLDED"
	expect_ending 'main;first;secret;burn;spin'
}

@test "a user's own private debug file names frames for that user" {
	chown -R "$USER_ID" store
	chmod 700 store
	start_daemon
	in_cgroup "${AS_USER[@]}" own/app
	fold_as_user --no-inline
	expect_ending 'main;first;secret;burn;spin'
	rm -r store
	fold
	expect_none secret
}

@test "the names of a public debug file are stored, and outlive it" {
	start_daemon
	in_cgroup "${AS_USER[@]}" own/app
	fold
	rm -r store
	fold_as_user
	expect_ending 'main;first;secret;burn;spin'
}
