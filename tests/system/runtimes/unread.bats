#!/usr/bin/env bats
# The runtimes whose frames profd does not read: their native stacks, and what doctor says.

load ../harness

SCHEDULER="[^;]+;$THREAD;(?:[^;[]+;)+"

# run_erlang [FLAG...]
run_erlang() {
	command -v erlc >/dev/null || cannot_run "there is no Erlang"
	cat >shop.erl <<-'END'
		-module(shop).
		-export([serve/0]).
		price(0, Sum) -> Sum;
		price(N, Sum) -> price(N - 1, (Sum * 31 + N) rem 1000003).
		checkout() -> erlang:phash2(lists:seq(1, 10000)) + price(100000, 0) + 1.
		serve() -> lists:sum([checkout() || _ <- lists:seq(1, 400)]), halt().
	END
	erlc shop.erl
	record erl +S 1 +sbwt none "$@" -noshell -s shop serve
}

# expect_no_debug_package FILE: none is offered as a way to names.
expect_no_debug_package() {
	ctl doctor -i out.profd 2>&1 | sed -n "/$1\$/,/^\$/p" >findings
	[[ -s findings ]]
	! grep 'Install its debug package' findings
}

@test "Erlang's code has its scheduler's frames, and doctor knows the flag" {
	run_erlang
	expect_share "^$SCHEDULER\\[anonymous\\]" 98 100 '\[anonymous\]'
	expect_some "^$SCHEDULER\\[anonymous\\]\$" 100
	expect_some "^$SCHEDULER\\[anonymous\\];.*phash2" 10
	expect_doctor_says '+JPperf true' -i out.profd
	expect_no_debug_package beam.smp
}

@test "that flag names Erlang's functions" {
	run_erlang +JPperf true
	expect_some "^$SCHEDULER.*shop:checkout/0[^;]*;[^;]*shop:price/2" 100
}

@test "doctor says that nothing names LuaJIT's functions" {
	record luajit -e 'local x = 0; while os.clock() < 0.2 do for i = 1, 1e5 do x = x + math.sin(i) end end'
	expect_doctor_says 'no flag or debug package gives their names' -i out.profd
	expect_no_debug_package luajit
}
