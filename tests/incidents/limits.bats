#!/usr/bin/env bats
# A unit grows, or meets its limit of CPU or memory.

load incidents

# leak_until_killed: the onset is the kill.
leak_until_killed() {
	load_from visitors --pause 0.1 "$SHOP/login"
	wait_for has_exited "$SHOP_PID"
	mark_onset
	sleep 5
}

@test "throttled: Python's traffic outgrows its quota" {
	control cpu api
	serve_shop python
	limit_cpu api 10
	baseline
	load_from visitors "$SHOP/signup"
	let_it_last
	expect_finding throttled api shop.py 'validate_email \(shop.py\)'
}

@test "throttled: Go's quota is cut under the same traffic" {
	control cpu api
	serve_shop go
	load_from visitors --pause 0.3 "$SHOP/signup"
	baseline
	limit_cpu api 3
	let_it_last
	expect_finding throttled api shop main.hashPassword
}

@test "memory: Python keeps every session" {
	serve_shop python
	baseline
	load_from visitors --pause 0.1 "$SHOP/login"
	let_it_last
	expect_finding memory api shop.py 'remember_session \(shop.py\)'
}

@test "memory: Go keeps every session" {
	serve_shop go
	baseline
	load_from visitors --pause 0.1 "$SHOP/login"
	let_it_last
	expect_finding memory api shop main.rememberSession
}

# The pages are first touched by the collector that moves the sessions there, so no function is to blame.
@test "memory: Java keeps every session" {
	serve_shop java
	baseline
	load_from visitors --pause 0.1 "$SHOP/login"
	let_it_last
	expect_finding memory api shop.jar
}

@test "oom: Python leaks until it is killed" {
	control memory api
	limit_memory api 160M
	serve_shop python
	baseline
	leak_until_killed
	expect_finding oom api shop.py 'remember_session \(shop.py\)'
}

@test "oom: Go leaks until it is killed" {
	control memory api
	limit_memory api 160M
	serve_shop go
	baseline
	leak_until_killed
	expect_finding oom api shop main.rememberSession
}
