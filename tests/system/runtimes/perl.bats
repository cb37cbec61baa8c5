#!/usr/bin/env bats
# Perl's subs among the native frames. VERSION chooses among the copies in .deps.

load ../harness
load ../accounts
load runtimes

VERSION=${VERSION:-debian}
START="[^;]+;_start;$NATIVE<module> \\(scenes\\.pl\\);"
SPINNING=';main::spin \(scenes\.pl\)'
# What the innermost sub calls.
OPS="(?:;$NATIVE_FRAME)*"

# Sets $PERL to the words that run it, $BINARY to the interpreter, and $HEADERS.
use_perl() {
	local root=$SOURCE_ROOT/.deps/perl$VERSION
	PERL=("$root/bin/perl")
	[[ $VERSION != debian ]] || PERL=(/usr/bin/perl)
	if [[ -d $root/usr ]]; then
		local libraries
		libraries=$root/usr/lib/$(gcc -dumpmachine)
		BINARY=$root/usr/bin/perl HEADERS=$(echo "$libraries"/perl/5.*.*/CORE)
		PERL=("$libraries"/ld-linux*.so.? --library-path "$libraries" "$BINARY"
			-I "${HEADERS%/CORE}" -I "$(echo "$root"/usr/share/perl/5.*.*)")
	else
		[[ -x ${PERL[0]} ]] || cannot_run "there is no Perl $VERSION"
		# shellcheck disable=SC2016
		HEADERS=$("${PERL[@]}" -MConfig -e 'print "$Config{archlibexp}/CORE"')
		BINARY=$HEADERS/libperl.so
		[[ -e $BINARY ]] || BINARY=${PERL[0]}
	fi
	let_profd_go_first
	cp "$SCENES/scenes.pl" .
}

# chain NAME...: a pattern for these frames of scenes.pl, each called by the one before, or with C
# between them, through native code other than the evaluation function.
chain() {
	local name pattern=
	for name; do
		case $name in
		C) pattern+="(?:(?!Perl_runops)$NATIVE_FRAME;)*(?!Perl_runops)$NATIVE_FRAME;" ;;
		*::* | '<'*) pattern+="$name \\(scenes\\.pl\\);" ;;
		*) pattern+="main::$name \\(scenes\\.pl\\);" ;;
		esac
	done
	echo "${pattern%;}"
}

# expect_scene SUB CHAIN...: all samples that are in SUB, and in spin(), have one of these stacks.
expect_scene() {
	local each stacks=()
	for each in "${@:2}"; do
		stacks+=("$START$each$SPINNING$OPS")
	done
	expect_exactly ";main::$1 .*$SPINNING" "${stacks[@]}"
}

has_sample() {
	fold 2>/dev/null && [[ $(stacks perl_run) ]]
}

# Until profd has seen the interpreter in a sample, and the program has paused.
await_sight() {
	wait_for has_sample
	wait_for is_at_gate
}

has_wait() {
	fold -e off-cpu 2>/dev/null && [[ $(stacks "$1") ]]
}

# with_headers OUTPUT SOURCE THREADS [FLAG...]: unless THREADS, as if Perl were configured with none.
with_headers() {
	rm -rf headers && cp -r "$HEADERS" headers
	# A build for an older C library asks for it.
	touch headers/xlocale.h
	$3 || sed -Ei '/^#\s*define\s+(USE_I?THREADS|MULTIPLICITY|USE_REENTRANT_API)\b/d' headers/config.h
	gcc -O1 -fno-inline -w -D_GNU_SOURCE -DPERL_NO_INLINE_FUNCTIONS -I headers -I "$SOURCE_ROOT/bpf" -o "$1" \
		-x c "$SCENES/$2" -x none "${@:4}"
}

@test "Perl's layout is that of its headers, with threads and without" {
	use_perl
	local threads
	for threads in true false; do
		with_headers offsets perl_offsets.c.in "$threads"
		./offsets
	done
}

@test "Perl's subs stand in their true order with native frames, and have their lines" {
	use_perl
	record "${PERL[@]}" scenes.pl warm_up plain overloaded destroyed sorted through_c caught pattern evaluated \
		required names signalled formatted deferred deep too_deep reused threaded forked hurried
	expect_scene plain "$(chain plain repeat buy Shop::Cart::total)"
	expect_scene overloaded "$(chain overloaded repeat add_up C Shop::Cart::add)"
	expect_scene destroyed "$(chain destroyed repeat release C Shop::Lease::DESTROY)"
	expect_scene sorted "$(chain sorted repeat sort_by_block C '<block>')" \
		"$(chain sorted repeat sort_by_name C by_weight)"
	expect_scene through_c "$(chain through_c repeat find C is_wanted)"
	expect_scene caught "$(chain caught repeat guard_block C after_block find C is_wanted)" \
		"$(chain caught repeat guard_string C after_string find C is_wanted)"
	expect_scene pattern "$(chain pattern repeat match C '<block>')"
	expect_scene evaluated "$(chain evaluated repeat evaluate);<eval> \\(eval\\)"
	local outer='<module> \(Outer\.pm\)'
	expect_scene required "$(chain required);$outer;$(chain repeat)" \
		"$(chain required);$outer;$(chain C);main::BEGIN \\(Outer\\.pm\\);<module> \\(Inner\\.pm\\);$(chain C);main::BEGIN \\(Inner\\.pm\\);$(chain repeat)"
	expect_scene names "$(chain names repeat café 计算)" "$(chain names repeat);hidden \\(scenes\\.pl\\)" \
		"$(chain names repeat "main::<anonymous:$(grep -n '# anonymous' scenes.pl | cut -d: -f1)>")" \
		"$(chain names repeat Shop::renamed)"
	expect_scene signalled "$(chain signalled repeat interrupt C on_signal)"
	expect_scene formatted "$(chain formatted repeat report '<format>')"
	[[ $VERSION == 5.32 ]] ||
		expect_scene deferred "$(chain deferred repeat);main::leave \\(eval\\);$(chain C);<block> \\(eval\\)"
	expect_scene deep "$(chain deep repeat 'main::<anonymous:\d+>')(?:;$(chain descend)){901}"
	expect_some "^[^;]+;_start;${NATIVE}Perl_runops_standard(?:;$(chain descend)){1000,}$SPINNING" 20
	expect_scene reused "$(chain reused repeat);main::made_(.) \\(eval\\);main::mark_\\1 \\(eval\\)"
	expect_some "made_h.*$SPINNING"
	expect_scene forked "$(chain forked repeat)"
	expect_exactly "(east|west) .*$SPINNING" "[^;]+;$THREAD;$(chain C east repeat spin)$OPS" \
		"[^;]+;$THREAD;$(chain C west repeat spin)$OPS"
	local right
	right="$(chain right)(?:;$(chain left))?"
	expect_exactly ";main::hurry " "$START$(chain hurried repeat hurry)(?:;$(chain left)|;$right|;$(chain C);$right)?$OPS"
	expect_share Perl_runops_standard 0 1 '^(?!.*descend).*;main::'

	ctl annotate -i out.profd main::spin --source-dir . --json >lines.json
	expect_json lines.json '[.sections[].rows[] | select(.text // "" | test("# the (other )?sum")) | .total_share] |
		length == 2 and min > 0.2 and add > 0.9'
}

@test "a Perl in a container has names, though it is older than profd and its file has another name" {
	use_perl
	mkdir bin
	cp "$BINARY" bin/engine
	make_container "$PWD/bin"
	make_gate
	spawn "${CONTAINER[@]}" "${PERL[@]/#"$BINARY"/mounted/engine}" scenes.pl paused warm_up paused through_c
	wait_for is_at_gate
	start_daemon
	open_gate
	await_sight
	finish
	expect_scene through_c "$(chain through_c repeat find C is_wanted)"
}

@test "a Perl that waits has names, from traces and from looks" {
	use_perl
	make_gate
	start_daemon -e off-cpu
	spawn "${PERL[@]}" scenes.pl warm_up paused sleepy
	await_sight
	finish -e off-cpu
	expect_share "^$START$(chain sleepy C doze C)" 90 100 'select'
	stop_daemon

	rm -r "$STATE"
	spawn "${PERL[@]}" scenes.pl stuck
	wait_for is_at_gate
	start_daemon
	wait_for has_wait "^$START$(chain stuck C paused C)"
}

@test "a Perl with no threads has names on the thread that runs it, and on no other" {
	use_perl
	with_headers unthreaded perl_unthreaded.c.in false -rdynamic -pthread "$PROGRAMS/dead_end.S"
	start_daemon
	# Its first run may end before a busy machine has read it.
	runs_with_names() {
		in_cgroup ./unthreaded && fold &&
			expect_some "^unthreaded;$MAIN;<module> \\(shop\\.pl\\);Shop::price \\(shop\\.pl\\);spin" 20
	}
	wait_for runs_with_names
	expect_exactly ';bystander;spin$' 'unthreaded;\[truncated\];dead_end;bystander;spin'
}

@test "a Perl that was built in an unknown way has no names, and doctor says why" {
	use_perl
	patch_library "${BINARY%/*}" "${BINARY##*/}" ' USE_LARGE_FILES' ' USE_LONG_DOUBLE'
	chmod +x "${BINARY##*/}"
	record "${PATCHED[@]}" "${PERL[@]}" scenes.pl warm_up
	expect_none '\(scenes\.pl\)'
	expect_share "$TRUNCATED" 0 2 Perl_
	expect_unnamed_because unknown-version 'Perl 5.32 to 5.44' -i out.profd
}
