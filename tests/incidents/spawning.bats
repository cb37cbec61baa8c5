#!/usr/bin/env bats
# A storm of short processes, which is blamed on the program that starts them.

load incidents

@test "spawning: Python runs a program for each request" {
	serve_shop python
	baseline
	load_from visitors --clients 2 --pause 0.03 "$SHOP/upload"
	let_it_last
	expect_finding spawning api shop.py
	grep 'most often basename' first.json
}

@test "spawning: PostgreSQL's clients lose their connection pool" {
	serve_postgresql
	query_from app --client 4 --rate 30
	local pooled=$!
	baseline
	kill "$pooled"
	query_from app --client 4 --rate 30 --connect
	let_it_last
	expect_finding spawning postgresql postgres
}

@test "spawning: a script retries with hardly a pause" {
	cat >sync.sh <<-'EOF'
		while :; do
			until cat settings; do sleep 0.03; done
			sleep 1
		done
	EOF
	touch settings
	start sync sh sync.sh
	baseline
	rm settings
	let_it_last
	expect_finding spawning sync sync.sh
}
