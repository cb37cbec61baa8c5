#!/usr/bin/env bats
# CPython, CRuby, PHP and Perl on another architecture. Their binaries are stripped.

load guest
load kinds

EVALUATOR='_PyEval_EvalFrameDefault|rb_vm_exec|execute_ex|Perl_runops'
# A native frame, or a built-in function, which has no file.
FRAME="(?!$EVALUATOR|\\[)[^;]++(?<!\\))"
C="(?:$FRAME;)+"

# chain NAME...: a pattern for these functions of $SCRIPT, each called by the one before. A name
# after @ is built in, and C stands for native frames.
chain() {
	local name pattern=
	for name; do
		case $name in
		C) pattern+=$C ;;
		@*) pattern+="${name#@};" ;;
		*) pattern+="${name//[()]/[()]} \\($SCRIPT\\);" ;;
		esac
	done
	echo "${pattern%;}"
}

# spins AMONG CALLERS...: the samples in $SPIN that have AMONG have one of these chains of callers.
# A lost sample may have carried names, and until they are sent again their run stays native.
spins() {
	local callers stacks=()
	for callers in "${@:2}"; do
		stacks+=("[^;]+;$callers;$(chain "$SPIN")(?:;$FRAME)*")
	done
	shows "^(?!.*;(?:$EVALUATOR)).*$1.*;$(chain "$SPIN")" "${stacks[@]}"
}

# play_scenes 'SCENE...' COMMAND...: each run has them many times, for starting is slow.
play_scenes() {
	local scenes=()
	read -ra scenes <<<"$(printf "%.0s$1 " {1..20})"
	play "${@:2}" "$SCRIPT" "${scenes[@]}"
}

expect_whole() {
	expect_share "$TRUNCATED" 0 2 "\\($SCRIPT\\)"
	expect_share ";(?:$EVALUATOR)" 0 20 ";$(chain "$SPIN")"
}

# has_lines FIRST LAST: $SPIN runs on several lines of its loop, and hardly on any other.
has_lines() {
	profctl annotate -S -1h -u "$UNIT" "$SPIN" --json >lines.json
	local first last
	first=$(grep -n "$1\$" "/mnt/$SCRIPT" | cut -d: -f1) last=$(grep -n "$2\$" "/mnt/$SCRIPT" | cut -d: -f1)
	jq -e "[.sections[].rows[] | select(.line >= $first and .line <= $last and .total_samples > 0)] |
		length > 1 and (map(.total_share) | add) > 0.6" lines.json || fail "$(jq -c . lines.json)"
}

@test "CPython: calls through C, a generator, threads and lines" {
	SCRIPT=scenes.py SPIN=spin
	play_scenes 'through_c generator threads' python3
	local start worker
	start="_start;$(chain C '<module>')"
	worker="$THREAD;$C(?:Thread\\.\\w+ \\(threading\\.py\\);){3}(?:$C)?"
	spins ';Shop\.order ' "$start;$(chain through_c repeat Shop.order C 'Shop.order.<locals>.weigh')"
	spins ';produce ' "$start;$(chain generator repeat 'generator.<locals>.<lambda>' C produce)"
	spins ';(?:east|west) ' "$worker$(chain east repeat)" "$worker$(chain west repeat)"
	expect_whole
	has_lines '# the loop' '# the sum'
}

@test "Ruby: blocks through C, threads, fibers and lines" {
	SCRIPT=scenes.rb SPIN='Object#spin'
	play_scenes 'through_c threads fibers' ruby --disable-gems
	local start worker
	start="_start;$(chain C '<main>' @Array#each C 'block in <main>')"
	worker="$THREAD;$(chain C 'block in Object#threads')"
	spins '#through_c ' "$start;$(chain Object#through_c Object#repeat 'block in Object#through_c' \
		@Enumerable#sort_by @Array#each C @rb_yield 'block (2 levels) in Object#through_c')"
	spins '#(?:east|west) ' "$worker;$(chain Object#east Object#repeat 'block in Object#east')" \
		"$worker;$(chain Object#west Object#repeat 'block in Object#west')"
	spins '#fibers ' "$start;$(chain Object#fibers)" \
		"$(chain C 'block in Object#fibers' Object#produce Object#repeat 'block in Object#produce')"
	expect_whole
	has_lines '# the loop' '# the step'
}

@test "Perl: callbacks that catch, threads and lines" {
	SCRIPT=scenes.pl SPIN=main::spin
	play_scenes 'plain caught threaded' perl
	local start found worker="$THREAD;${C}Perl_call_sv"
	start="_start;$(chain C '<module>')"
	found=$(chain main::find C main::is_wanted)
	spins ';main::plain ' "$start;$(chain main::{plain,repeat,buy} Shop::Cart::total)"
	spins ';main::caught ' "$start;$(chain main::{caught,repeat,guard_block} C main::after_block);$found" \
		"$start;$(chain main::{caught,repeat,guard_string} C main::after_string);$found"
	spins ';main::(?:east|west) ' "$worker;$(chain main::{east,repeat})" "$worker;$(chain main::{west,repeat})"
	expect_whole
	has_lines '# the sum' '# the other sum'
}

# php_is_whole OPTION...
php_is_whole() {
	SCRIPT=scenes.php SPIN=spin
	play_scenes 'through_c generator fiber pattern' php "$@"
	local start order
	start="_start;$(chain C @zend_execute '<module>')"
	order=$(chain Shop::order @array_map C @zend_call_function Shop::weigh)
	spins ';through_c ' "$start;$(chain through_c repeat);$order"
	spins ';produce ' "$start;$(chain generator repeat @Generator::next C produce)"
	spins ';in_fiber ' "make_fcontext;$(chain C in_fiber);$order"
	shows ';find .*;regular expression' \
		"[^;]+;$start;$(chain pattern repeat find @preg_match C @pcre2_jit_match_8);regular expression_\\[j\\]"
	expect_none '\[anonymous\]' ';find '
	expect_whole
}

@test "PHP: calls through C, a generator, a fiber, a compiled pattern and lines" {
	php_is_whole
	has_lines '// loop' '// sum'
}

@test "PHP: code from its JIT shares the interpreter's frame" {
	local jit=(-d opcache.enable_cli=1 -d opcache.jit_buffer_size=16M -d opcache.jit=tracing)
	php "${jit[@]}" -r 'exit(opcache_get_status()["jit"]["on"] ? 0 : 1);'
	php_is_whole "${jit[@]}" -d opcache.file_update_protection=0
}
