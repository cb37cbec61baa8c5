#!/usr/bin/env bats
# A unit is slow but not busy. Its clients wait too, and are not the cause.

load incidents

@test "waiting: a migration locks a table in PostgreSQL" {
	serve_postgresql
	query_from app --client 6 --rate 30
	baseline
	start migration psql -c 'BEGIN; LOCK pgbench_accounts; SELECT pg_sleep(600)'
	let_it_last
	expect_finding waiting postgresql postgres ProcSleep
}

@test "waiting: Python's threads queue for a lock" {
	serve_shop python
	baseline
	load_from visitors --clients 6 "$SHOP/reserve"
	let_it_last
	expect_finding waiting api shop.py 'reserve_stock \(shop.py\)'
}

@test "waiting: Java's threads queue for a monitor" {
	serve_shop java
	baseline
	load_from visitors --clients 6 "$SHOP/reserve"
	let_it_last
	expect_finding waiting api shop.jar 'Shop.reserveStock \(Shop.java\)'
}

@test "waiting: goroutines queue for a mutex" {
	serve_shop go
	baseline
	load_from visitors --clients 6 "$SHOP/reserve"
	let_it_last
	expect_finding waiting api shop main.reserveStock
}

@test "waiting: Python's upstream turns slow" {
	serve_nginx
	serve_shop python "$WEB/small.txt"
	load_from visitors --clients 4 --pause 0.5 "$SHOP/quote"
	baseline
	reload_nginx 'limit_rate 2k;'
	let_it_last
	expect_finding waiting api shop.py 'fetch_rates \(shop.py\)'
}
