#!/usr/bin/env bats
# Functions that share a name.

load ../harness
load ctl
load ../terminal

teardown() {
	close_terminal
	harness_teardown
}

# A deploy at 200 s moves every file. Of each pair, one function takes over the other's work.
make_deploy() {
	local old=/srv/blue new=/srv/green before='100|200' after='200|300'
	make_recording deploy.profd <<-EOF
		span|100|300|0|0
		$before|900|pid=1 comm=web|p:index@$old/shop/views.py
		$before|100|pid=1 comm=web|p:index@$old/blog/views.py
		$before|700|pid=1 comm=web|main;init@/lib/libfoo.so.1.2
		$before|200|pid=1 comm=web|main;init@/lib/libbar.so.1
		$after|100|pid=2 comm=web|p:index@$new/shop/views.py
		$after|900|pid=2 comm=web|p:index@$new/blog/views.py
		$after|200|pid=2 comm=web|main;init@/lib/libfoo.so.1.3
		$after|700|pid=2 comm=web|main;init@/lib/libbar.so.1
	EOF
}

deploy() {
	ctl "$@" -i deploy.profd
}

CHANGES='[.rows[] | [.function, .before_samples, .after_samples]] | sort'

@test "diff keeps namesakes apart, and follows each across a deploy" {
	make_deploy
	json_is "$CHANGES"' == [["index (blog/views.py)", 100, 900], ["index (shop/views.py)", 900, 100],
		["init (libbar.so.1)", 200, 700], ["init (libfoo.so.1.3)", 700, 200]]' \
		deploy diff --at @200 --window 100s
	json_is "$CHANGES"' == [["index (shop/views.py)", 900, 100], ["init (libfoo.so.1.3)", 700, 200]]' \
		deploy diff --at @200 --window 100s --focus 'index (shop/views.py)' --focus 'init (libfoo.so.1.3)'
}

@test "a range across a deploy has one row for a function, and one for each file" {
	make_deploy
	json_is '[.rows[] | select(.function == "init") | [.file, .samples]] | sort ==
		[["/lib/libbar.so.1", 900], ["/lib/libfoo.so.1.3", 900]]' deploy top
	json_is '[.rows[].file | select(test("libfoo"))] | length == 2' deploy top --by file
}

@test "a folded line names no library that its process's name tells apart" {
	make_recording two.profd <<-EOF
		span|100|200|0|0
		100|200|1|pid=1 comm=one|main;init@/lib/libfoo.so.1
		100|200|2|pid=2 comm=two|main;init@/lib/libbar.so.1
	EOF
	printf 'one;main;init 1\ntwo;main;init 2\n' >expected
	output_is ctl export -i two.profd <expected
}

@test "every export keeps namesakes apart" {
	make_deploy
	for format in folded speedscope callgrind perf-script pprof svg html; do
		deploy export -U @200 --format $format -o out
		[[ $format != html ]] || grep -oP 'type="text/plain">\K[^<]*' out | tail -n 1 | base64 -d >data
		[[ $format == html ]] || mv out data
		for name in 'index (shop/views.py)' 'index (blog/views.py)' 'init (libfoo.so.1.2)'; do
			zcat -f data | grep -aF "$name" >/dev/null || fail "$format lacks $name"
		done
	done
}

@test "a name that is shown selects its function, as text or as a pattern" {
	make_deploy
	for name in 'index (blog/views.py)' '^index \(blog/views\.py\)$' blog/views 'index (blue/blog/views.py)'; do
		json_is '[.rows[] | [.function, .samples]] == [["index (blog/views.py)", 100]]' \
			deploy top -U @200 --focus "$name"
		json_is '.summary.samples == 1800' deploy top -U @200 --ignore "$name"
		json_is '.function.samples == 100' deploy peek -U @200 "$name"
	done
	json_is '.summary.samples == 1000' deploy top -U @200 --focus '^index$'
	json_is '.summary.samples == 0' deploy top -U @200 --focus srv
	json_is '.function.samples == 900' deploy peek 'init (libfoo.so.1.3)'
	says 0 'also matches, with 10.5%: init (libbar.so.1)' deploy peek init -U @200

	make_recording odd.profd <<<$'1|2|1|pid=1|main.(*T).Get\n1|2|2|pid=1|write\n1|2|4|pid=1|k:write\n1|2|8|pid=1|V::operator[]'
	json_is '.summary.samples == 13' ctl top -i odd.profd --focus 'main.(*T).Get' --focus 'write_[k]' \
		--focus 'V::operator[]'
}

@test "the live table finds a namesake, and steps into it alone" {
	make_deploy
	open_terminal 100 24 'profctl top -f -i deploy.profd -U @200'
	shows 'index \(shop/views.py\)'
	press / l i b b a r Enter Enter
	shows 'calls of init \(libbar.so.1\)\n(.*\n)+ +100% +10.5% .* main$'
}

# build_statics OUTPUT PARSE-MS PRINT-MS [FLAG...]
build_statics() {
	for part in parse print; do
		echo "#include \"burn.h\"
			FUNCTION void step(int ms) { burn(ms); } void $part(int ms) { step(ms); }" >$part.c
	done
	echo "void parse(int), print(int); int main(void) { parse($2); print($3); }" >main.c
	compile "$1" ./main.c parse.c print.c -I"$PROGRAMS" "${@:4}"
}

@test "statics are told apart with no debug information, and with it" {
	mkdir 41 42
	build_statics 41/app 180 20
	record 41/app
	expect_share ';parse;step \(parse.c\);' 75 98 ';step'
	expect_share ';print;step \(print.c\);' 2 25 ';step'
	mv out.profd old.profd

	build_statics 42/app 20 180 -g
	record 42/app
	json_is '[.rows[] | select(.function | startswith("step")) | [.function, .after_samples > .before_samples]] |
		sort == [["step (parse.c)", false], ["step (print.c)", true]]' \
		ctl diff --base old.profd -i out.profd --sort total -n all
	json_is '[.sections[].source | split("/")[-1]] == ["parse.c"]' ctl annotate 'step (parse.c)' -i out.profd
}
