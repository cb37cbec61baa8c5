#!/usr/bin/env bats
# A script that ends before the worker has seen it, of an interpreter that the worker knows.
# shellcheck disable=SC2016 # the scripts have their own variables

load ../harness

# expect_named_unseen PROGRAM OPTION SCRIPT: FUNCTION in the script stands for its function's name.
expect_named_unseen() {
	command -v "$1" >/dev/null || cannot_run "$1 is not installed"
	HZ=499 start_daemon
	local pid
	pid=$(worker)
	in_cgroup "$1" "$2" "${3//FUNCTION/first_run}"
	fold
	kill -STOP "$pid"
	in_cgroup "$1" "$2" "${3//FUNCTION/second_run}"
	kill -CONT "$pid"
	fold
	expect_some '[;:#]second_run \(' 10
}

@test "PHP, which is a program of its own" {
	expect_named_unseen /usr/bin/php -r 'function FUNCTION() { for ($i = 0; $i < 3e7; $i++); } FUNCTION();'
}

@test "Ruby, which is a library" {
	expect_named_unseen /usr/bin/ruby -e 'def FUNCTION; i = 0; i += 1 while i < 1e7.to_i; end; FUNCTION'
}

@test "Perl" {
	expect_named_unseen /usr/bin/perl -e 'sub FUNCTION { my $i; $i++ while $i < 1e7 } FUNCTION()'
}
