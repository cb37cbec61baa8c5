#!/usr/bin/env bats
# A unit takes more CPU. Each case needs a whole one, so they take turns.

load incidents

setup_file() {
	export BATS_NO_PARALLELIZE_WITHIN_FILE=true
}

@test "cpu: a regular expression backtracks in Python" {
	serve_shop python
	baseline
	load_from visitors "$SHOP/signup"
	let_it_last
	expect_finding cpu api shop.py 'validate_email \(shop.py\)'
}

@test "cpu: a deploy of a script makes one function take the others' time" {
	cp "$SOURCES/worker.py" .
	start worker "$PYTHON" "$PWD/worker.py"
	baseline
	sed -i 's/^RULES = 1$/RULES = 200/' worker.py
	xargs kill <"$CGROUP/system.slice/worker.service/cgroup.procs"
	start worker "$PYTHON" "$PWD/worker.py"
	sleep 30
	expect_finding cpu worker worker.py 'validate \(worker.py\)'
	grep 'stayed at about .* Its code changed at about' first.json
}

@test "cpu: Java signs tokens" {
	serve_shop java
	baseline
	load_from visitors "$SHOP/signup"
	let_it_last
	expect_finding cpu api shop.jar 'Shop.signToken \(Shop.java\)'
}

@test "cpu: Go hashes passwords" {
	serve_shop go
	baseline
	load_from visitors "$SHOP/signup"
	let_it_last
	expect_finding cpu api shop main.hashPassword
}

@test "cpu: PostgreSQL loses an index" {
	serve_postgresql
	query_from app --rate 100
	baseline
	psql -c 'ALTER TABLE pgbench_accounts DROP CONSTRAINT pgbench_accounts_pkey'
	let_it_last
	expect_finding cpu postgresql postgres 'ExecScan|heap_getnextslot'
}

@test "cpu: nginx is reloaded with compression" {
	serve_nginx
	load_from visitors --clients 2 --pause 0.05 "$WEB/large.txt"
	baseline
	reload_nginx 'gzip on; gzip_comp_level 9;'
	let_it_last
	expect_finding cpu nginx nginx deflate
}

@test "contention: a backup takes the CPU that nginx runs on" {
	local cpu
	cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
	serve_nginx 'gzip on;'
	xargs -n 1 taskset --cpu-list --pid "$cpu" <"$CGROUP/system.slice/nginx.service/cgroup.procs"
	load_from visitors --clients 2 --pause 0.04 "$WEB/large.txt"
	baseline
	for _ in 1 2 3 4; do
		start backup taskset --cpu-list "$cpu" sha256sum /dev/zero
	done
	let_it_last
	expect_finding contention backup sha256sum
	grep 'Meanwhile nginx.service' first.json
}
