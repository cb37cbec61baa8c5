#!/usr/bin/env bats
# CRuby's frames among the native ones. VERSION is one of ruby.versions.

load ../harness
load ../accounts
load runtimes

VERSION=${VERSION:-debian}
# A C function has no file, so it passes for native. Later versions have some of them in Ruby.
C='(?:(?:[^;]+(?<!\))|[^;]+ \(<internal:\w+>\));)'
MAIN_RUBY="<main> \\(scenes\\.rb\\);$C+block in <main> \\(scenes\\.rb\\);"
START="[^;]+;_start;$C+$MAIN_RUBY"
SPINNING=';Object#spin \(scenes\.rb\)'
# What it calls for its arithmetic.
HELPERS="(?:;[^;]+(?<!\\)))*"

# Sets $RUBY to the words that run it, $ROOT to where it is, and $LIBRARY to the folder of libruby.
setup() {
	harness_setup
	ROOT=$(realpath -m "$SOURCE_ROOT/.deps/ruby$VERSION")
	case $VERSION in
	debian) ROOT=/usr LIBRARY=/usr/lib/$(gcc -dumpmachine) RUBY=(/usr/bin/ruby) ;;
	debian13)
		LIBRARY=$ROOT/usr/lib/$(gcc -dumpmachine)
		RUBY=("$LIBRARY"/ld-linux*.so.? --library-path "$LIBRARY" "$ROOT/usr/bin/ruby3.3")
		;;
	*) LIBRARY=$ROOT/lib RUBY=("$ROOT/bin/ruby") ;;
	esac
	[[ -x ${RUBY[-1]} ]] || cannot_run "there is no Ruby $VERSION"
	let_profd_go_first
	RUBY+=(--disable-gems)
	cp "$SCENES/scenes.rb" .
}

# chain NAME...: a pattern for these methods of scenes.rb, each called by the one before. They are
# Object's unless they have a class. ^NAME is a block in one, and ^^NAME a block in that. @NAME is
# Ruby's own, with the native frames that it calls.
chain() {
	local name pattern='' prefix
	for name; do
		case $name in
		@*) pattern+="${name#@}(?: \\(<internal:\\w+>\\))?;$C*" && continue ;;
		^^*) prefix='block \(2 levels\) in ' ;;
		^*) prefix='block in ' ;;
		*) prefix= ;;
		esac
		name=${name//^/}
		[[ $name == *[#.\<]* ]] || name=Object#$name
		pattern+="$prefix$name \\(scenes\\.rb\\);"
	done
	echo "${pattern%;}"
}

# expect_spinning AMONG CALLERS...: the samples in spin that have AMONG have one of these callers.
expect_spinning() {
	local callers stacks=()
	for callers in "${@:2}"; do
		stacks+=("$callers;$(chain spin)$HELPERS")
	done
	expect_exactly "$1.*$SPINNING" "${stacks[@]}"
}

# expect_scene NAME...: the chain from the scene itself to spin.
expect_scene() {
	expect_spinning ";Object#$1 " "$START$(chain "$@")"
}

expect_through_c() {
	expect_scene through_c repeat ^through_c @Enumerable#sort_by ^^through_c
	# The method comes before the native frames that it runs in, and those before the block.
	expect_share ";Enumerable#sort_by;$C*rb_block_call\\w*;$C*rb_yield;" 100 100 "through_c.*$SPINNING"
}

expect_names() {
	local named
	named="$START$(chain names repeat ^names);"
	FEWEST=5 expect_spinning ';Object#names ' "$named$(chain Shop.open Pricing#price)" "$named$(chain Pricing.audit)" \
		"$named$(chain Shop::Cart#total @Array#map ^Shop::Cart#total @Array#map ^^Shop::Cart#total)" \
		"$named$(chain Shop#matched)" "$named$C*$(chain '^<class:Shop>')" \
		"$named$(chain Shop#rescued 'rescue in Shop#rescued')" \
		"$named$(chain East#share)" "$named$(chain West#share)"
}

expect_threads_and_fibers() {
	local worker
	worker="[^;]+;$THREAD;$C+$(chain ^threads);"
	expect_spinning '#(east|west) ' "$worker$(chain east repeat ^east)" "$worker$(chain west repeat ^west)"
	FEWEST=10 expect_spinning '#fibers ' "$START$(chain fibers)" \
		"[^;]+;(?!\\[truncated)$C+$(chain ^fibers produce repeat ^produce)"
}

expect_deep() {
	expect_spinning ';Object#deep ' \
		"$START$(chain deep);(?:$(chain layer @Kernel#catch ^layer);){100}$(chain layer repeat ^layer)"
}

# Only MJIT's versions install their private headers. RUBY_SOURCE may name another's unpacked source.
@test "Ruby: the layout is that of its headers" {
	local number headers
	number=$("${RUBY[@]}" -e 'print RUBY_VERSION[0, 3].delete(".")')
	if ((number <= 32)); then
		headers=(-include "$(find "$ROOT/include" -name 'rb_mjit_min_header*')")
	else
		[[ ${RUBY_SOURCE:-} ]] || skip "it installs no private headers, and RUBY_SOURCE is not set"
		headers=(-I"$RUBY_SOURCE" -I"$(echo "$ROOT"/include/ruby-*)"{,/x86_64-linux}
			--include={vm_core,iseq,internal/class,internal/imemo}.h)
	fi
	gcc -w -O -x c -DVERSION="$number" -I "$SOURCE_ROOT/bpf" "${headers[@]}" -o offsets "$SCENES/ruby_offsets.c.in"
	./offsets
}

@test "Ruby: methods, blocks and lines, in order with the native frames" {
	record "${RUBY[@]}" scenes.rb warm_up names nameless through_c in_c threads fibers deep scripts reused long_lines forked
	expect_names
	expect_spinning ';Object#nameless ' \
		"$START$(chain nameless repeat ^nameless);single \\(scenes\\.rb\\);unknown \\(scenes\\.rb\\)"
	expect_through_c
	expect_exactly ';String#sum;' "$START$(chain in_c repeat ^in_c @String#sum)[^;]+"
	expect_threads_and_fibers
	expect_deep
	expect_spinning 计算 "$START$(chain scripts @Kernel#eval)[^;]+ \\(données\\.rb\\);$(chain 计算 café repeat ^café)"
	expect_spinning ';Object#reused ' "$START$(chain reused @Range#each ^reused);made_(.) \\(\\1\\.rb\\);$(chain repeat);block in made_\\1 \\(\\1\\.rb\\);Object#mark_\\1 \\(marks\\.rb\\)"
	expect_some "made_h.*$SPINNING"
	expect_scene forked @Kernel#fork ^forked repeat ^^forked
	expect_share "$TRUNCATED" 0 1 'scenes\.rb'

	ctl annotate -i out.profd 'Object#spin' --json >lines.json
	expect_json lines.json '[.sections[].rows[] | select(.text // "" | test("# the ")) | .total_share] | length == 3 and min > 0 and add > 0.95'
	ctl annotate -i out.profd 'Object#long' --json >lines.json
	expect_json lines.json '[.sections[].rows[] | select(.total_share > 0.05) | .line] == [100, 200, 300, 400]'
}

@test "Ruby: no frame is wrong in a switch of fibers, a throw or a compaction" {
	record "${RUBY[@]}" scenes.rb warm_up switches thrown compacted
	expect_some '#ping ' 20
	expect_none '#ping ' ';_start;|<main>'
	expect_none "!;_start;|$TRUNCATED" '<main>'
	expect_some 'block \(3 levels\) in Object#thrown' 20
	expect_share "^$START$(chain thrown repeat ^thrown @Kernel#catch ^^thrown @Array#map)block \\(3" 100 100 \
		';_start;.*block \(3 levels\) in Object#thrown'
	expect_scene compacted repeat ^compacted @Integer#times ^^compacted
}

@test "Ruby: a class's name that could not be read at first is not lost for good" {
	record "${RUBY[@]}" scenes.rb warm_up page_away
	expect_some ';Shop::Annex#work \(' 20
	expect_none ';work \('
}

@test "Ruby: under YJIT, the names are the same and the native stack is whole" {
	"${RUBY[@]}" --yjit -v 2>&1 | grep -q +YJIT || skip "it was built without YJIT"
	record "${RUBY[@]}" --yjit --yjit-call-threshold=2 scenes.rb warm_up names through_c threads fibers deep
	expect_names
	expect_through_c
	expect_threads_and_fibers
	expect_deep
	expect_share "$TRUNCATED" 0 1 'scenes\.rb'

	run_native_only "${RUBY[@]}" --yjit scenes.rb hot
	expect_none 'scenes\.rb'
	expect_share '\[anonymous\]' 50 100 ';ruby_run_node;'
	expect_share "^[^;]+;_start;$C+ruby_run_node;" 98 100 '\[anonymous\]'
}

@test "Ruby: in a container, older than profd, and with a blocked thread" {
	make_gate
	make_container "$LIBRARY"
	mkdir own
	# On a file system that only it has, of which profd copies what it needs.
	# shellcheck disable=SC2016
	spawn unshare --mount sh -c 'mount -t tmpfs none own && cp "$0" own/library && mount --bind own/library "$0" && exec "$@"' \
		"$(find "$LIBRARY" -maxdepth 1 -type f -name 'libruby*.so.*')" "${CONTAINER[@]}" "${RUBY[@]}" scenes.rb paused too_deep
	wait_for is_at_gate
	start_daemon
	open_gate
	wait_for has_blocked_stack
	expect_exactly '#waiting ' "[^;]+;$THREAD;$C+$(chain ^paused waiting @Thread::Queue#pop)[^;]+"
	finish
	expect_scene paused repeat ^paused
	expect_spinning '#descend ' "[^;]+;_start;$C+(?:$(chain descend);){1019}$(chain repeat ^descend)"
}

has_blocked_stack() {
	fold -e off-cpu 2>/dev/null && grep -q '#waiting ' "$FOLDED"
}

@test "Ruby: an unknown version gets no names, and doctor says why" {
	patch_library "$LIBRARY" 'libruby*.so.*' 'ruby [34]\.(?=\d\.\d)' 'ruby 9.'
	record "${PATCHED[@]}" "${RUBY[@]}" scenes.rb warm_up through_c
	expect_none 'scenes\.rb'
	expect_some ';ruby_run_node;.*;rb_block_call'
	expect_unnamed_because unknown-version 'CRuby 3.1 to 4.0' -i out.profd
}
