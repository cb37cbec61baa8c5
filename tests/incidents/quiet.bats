#!/usr/bin/env bats
# Noisy and periodic load, in which nothing goes wrong.

load incidents

@test "quiet: bursts of Python every 10 s" {
	serve_shop python
	load_from visitors --seed 1 --every 10 --lasting 1.5 "$SHOP/signup"
	stays_quiet 60 api
}

@test "quiet: bursts of Go every 23 s" {
	serve_shop go
	load_from visitors --seed 2 --every 23 --lasting 5 "$SHOP/signup"
	stays_quiet 85 api
}

@test "quiet: bursts of Java every 15 s" {
	serve_shop java
	load_from visitors --seed 3 --every 15 --lasting 2 "$SHOP/signup"
	stays_quiet 70 api
}

@test "quiet: nginx compresses for visitors who come at random" {
	serve_nginx 'gzip on;'
	load_from visitors --seed 4 --clients 3 --pause 0.7 "$WEB/large.txt"
	stays_quiet 60 nginx
}

@test "quiet: PostgreSQL runs a report every 12 s" {
	serve_postgresql
	query_from app --client 2 --rate 40 --random-seed 5
	load_from report --seed 5 --every 12 --lasting 1.5 psql -c 'SELECT max(md5(aid::text)) FROM pgbench_accounts'
	stays_quiet 75 postgresql
}

@test "quiet: PostgreSQL has a table locked for 3 s in every 17" {
	serve_postgresql
	query_from app --client 6 --rate 60 --random-seed 6
	load_from refresh --seed 6 --every 17 psql -c 'BEGIN; LOCK pgbench_accounts; SELECT pg_sleep(3); COMMIT'
	stays_quiet 80 postgresql
}

@test "quiet: a job starts 300 processes every 20 s" {
	load_from cron --seed 7 --every 20 sh -c 'seq 300 | xargs -n 1 basename'
	stays_quiet 90 cron
}

@test "quiet: a job holds 150 MiB for 6 s in every 19" {
	load_from cron --seed 8 --every 19 "$PYTHON" -c 'import time; rows = b"r" * (150 << 20); time.sleep(6)'
	stays_quiet 80 cron
}

@test "quiet: a job is throttled every 14 s" {
	control cpu cron
	limit_cpu cron 20
	load_from cron --seed 9 --every 14 timeout 4 sha256sum /dev/zero
	stays_quiet 65 cron
}

@test "quiet: Go has bursts every 7 s, and a queue for its mutex every 26" {
	serve_shop go
	load_from visitors --seed 10 --every 7 --lasting 0.7 "$SHOP/signup"
	load_from visitors --seed 11 --every 26 --lasting 3 --clients 4 "$SHOP/reserve"
	stays_quiet 90 api
}
