#!/usr/bin/env bats
# HotSpot's frames among the native ones, with no flag for profd's sake.

load ../harness
load ../accounts
load runtimes

STUB='[^;]+_\[j\]'
THREAD_START="[^;]+;$THREAD;$NATIVE$STUB;"
START="$THREAD_START$(methods Scenes.main);"
IN_JAVA='^[^;]+;\[truncated\]|;com\.acme\.'
SPINNING=";$(methods Apart.spin)$KERNEL*\$"
EVERY_SCENE=(inlined tiny mixed megamorphic copies throwing deoptimised jni lambda scripts deep threads)

setup() {
	harness_setup
	use_java
}

# play FLAG... -- SCENE...: the program waits for each compilation, so that its tier is known.
play() {
	local flags=()
	while [[ $1 != -- ]]; do
		flags+=("$1")
		shift
	done
	record "${JAVA[@]}" -Xbatch "${flags[@]}" com.acme.Scenes "${@:2}" >output
}

# expect_spinning SCENE METHOD...: the scene reaches Apart.spin only through those.
expect_spinning() {
	expect_exactly "Scenes\\.$1 .*$SPINNING" "$START$(methods "Scenes.$1" "${@:2}" Apart.spin)"
}

# expect_leaf SCENE METHOD...: some samples have just that stack.
expect_leaf() {
	expect_some "^$START$(methods "Scenes.$1" "${@:2}")$KERNEL*\$"
}

expect_inlined() {
	local price
	price=$START$(methods Scenes.inlined Cart.total Cart.price)
	FEWEST=5 expect_exactly "Scenes\\.inlined .*$SPINNING" "$price;$(methods Apart.spin)" \
		"$price;$(methods Cart.tax Apart.spin)"
}

expect_every_scene() {
	expect_sound "$IN_JAVA"
	expect_inlined
	expect_leaf tiny ApartTiny.rank ApartTiny.weigh
	expect_leaf tiny ApartTiny.rank ApartTiny.weigh ApartTiny.add
	expect_leaf mixed Slow.outer ApartFast.middle Slow.inner
	expect_some "^$START$(methods Scenes.mixed Slow.outer ApartFast.middle Slow.inner ApartFast.leaf)"
	expect_some "^$START$(methods Scenes.megamorphic ApartShapes.byClass '\w+.area')"
	expect_some "^$START$(methods Scenes.megamorphic ApartShapes.byInterface '\w+.edges')"
	expect_share "^$START$(methods Scenes.copies ApartArrays.copy);" 50 100 'Scenes\.copies '
	expect_some "^$START$(methods Scenes.throwing ApartErrors.attempt)" 20
	expect_spinning deoptimised ApartRates.outer Rate.through ApartRates.inner Slow.change
	expect_spinning scripts Names.café Names.计算 Names.𠀀
	expect_exactly "Scenes\\.deep .*$SPINNING" \
		"$START$(methods Scenes.deep);(?:$(methods Apart.descend);){301}$(methods Apart.spin)"
	expect_exactly "Apart\\.work .*$SPINNING" "$THREAD_START$(methods East.run Apart.work Apart.spin)" \
		"$THREAD_START$(methods West.run Apart.work Apart.spin)"

	# Every run must give this name, with neither the number nor the address that the JVM adds.
	# shellcheck disable=SC2016
	expect_exactly "Scenes\\.lambda .*$SPINNING" \
		"$START$(methods Scenes.lambda);com\\.acme\\.Scenes\\\$\\\$Lambda\\.getAsLong;$(methods 'Scenes.lambda$lambda$0' Apart.spin)"

	local up
	up="$START$(methods Scenes.jni Bridge.down);Java_com_acme_Bridge_down;call_back;$NATIVE$STUB;$(methods Bridge.up)"
	FEWEST=5 expect_exactly "Scenes\\.jni .*(?:$SPINNING|;churn)" "$up;$(methods Apart.spin)" \
		"$up;$(methods Bridge.burn);Java_com_acme_Bridge_burn;churn"

	expect_lines Cart.total "$SCENES/Scenes.java" 'the price'
	expect_lines Cart.price "$SCENES/Scenes.java" 'the first call' 'the second call'
}

# expect_compiled METHOD [REMARK]: by the log of -XX:+PrintCompilation.
expect_compiled() {
	grep -q "com\\.acme\\.$1 .*${2:-}" output || fail "the JVM does not say that it compiled $*"
}

expect_compiled_scenes() {
	play "$@" -XX:+PrintCompilation -- "${EVERY_SCENE[@]}"
	expect_compiled ApartTiny::add
	expect_compiled ApartRates::outer 'made not entrant'
	expect_every_scene
	expect_some "^$START$(methods Scenes.copies ApartArrays.copy);$STUB\$" 20
}

@test "interpreted" {
	play -Xint -- "${EVERY_SCENE[@]}"
	expect_every_scene
	expect_lines Apart.spin "$SCENES/Scenes.java" 'the loop' 'the sum'
}

@test "compiled by C1" {
	expect_compiled_scenes -XX:TieredStopAtLevel=1
}

@test "compiled by C2" {
	expect_compiled_scenes -XX:-TieredCompilation
}

# bats test_tags=unsanitized
@test "through every tier, with frame pointers" {
	expect_compiled_scenes -XX:+PreserveFramePointer
}

@test "with no counters to tell when code changes" {
	play -XX:-UsePerfData -- inlined tiny mixed deoptimised
	expect_sound "$IN_JAVA"
	expect_inlined
	expect_spinning deoptimised ApartRates.outer Rate.through ApartRates.inner Slow.change
}

# expect_no_freed_names FLAG...: the name of a class that was gone before it was read may be missing.
expect_no_freed_names() {
	play -XX:+UseSerialGC -XX:ReservedCodeCacheSize=4m -verbose:class "$@" -- reused
	grep -qi 'unloading class com.acme.ApartMade' output
	expect_only_real_calls
	expect_some "^$START$(methods Scenes.reused 'ApartMade(\w).getAsLong' 'Scenes.mark\1' Apart.spin)" 20
}

@test "an unloaded class's compiled code never has the name of the next in its place" {
	expect_no_freed_names
}

@test "nor have its interpreted methods" {
	expect_no_freed_names '-XX:CompileCommand=exclude,com.acme.ApartMade*::*'
}

# bats test_tags=unsanitized
@test "each collector that the JDK has" {
	local collector flags n=0
	for collector in Serial Parallel ConcMarkSweep G1 Shenandoah Z; do
		flags=(-XX:+UnlockExperimentalVMOptions "-XX:+Use${collector}GC")
		"${JAVA[@]}" "${flags[@]}" -version &>/dev/null || continue
		echo "$collector"
		play "${flags[@]}" -- garbage garbage inlined
		expect_sound "$IN_JAVA"
		expect_spinning garbage ApartArrays.hoard
		expect_inlined
		((++n))
	done
	((n >= 3))
}

# bats test_tags=virtual-threads
@test "a virtual thread is whole down to its carrier, or is cut where its frames are frozen" {
	record "${JAVA[@]}" com.acme.Virtual
	expect_only_real_calls
	local file=' \(Virtual\.java\)' library='(?:(?:java|jdk)\.[^;]+;)+' carrier nest resume
	carrier="${THREAD_START}${library}java\\.lang\\.VirtualThread\\.runContinuation [^;]+;$library"
	nest="com\\.acme\\.Virtual\\.nest$file;" resume="com\\.acme\\.Virtual\\.resume$file;$(methods Apart.spin)"
	expect_exactly "Virtual\\.steady .*$SPINNING" \
		"${carrier}com\\.acme\\.Virtual.Steady\\.run$file;com\\.acme\\.Virtual\\.steady$file;$(methods Apart.spin)"
	expect_exactly "Virtual\\.resume .*$SPINNING" \
		"(?:${carrier}com\\.acme\\.Virtual.Yielding\\.run$file;(?:$nest){101}|[^;]+;\\[truncated\\];(?:$nest)*)$resume"
	ctl stats -i out.profd --json >stats.json
	expect_json stats.json ".rows[0].truncated_by_reason[\"frozen-frames\"] >= $(weight "$TRUNCATED" "$SPINNING") * 0.95"
}

@test "waits have their methods, also one that began before profd" {
	make_gate
	spawn "${JAVA[@]}" com.acme.Scenes paused waits paused
	wait_for is_at_gate
	start_daemon -e off-cpu
	wait_for has_wait "^$START$(methods Scenes.paused);java\\.io\\.FileInputStream\\.<init> .*;fifo_open_\\[k\\]"
	open_gate
	wait_for has_wait "^$START$(methods Scenes.waits Apart.park);java\\.util\\.concurrent\\.locks\\.LockSupport\\.parkNanos " 90000
	finish -e off-cpu
	expect_only_real_calls
	expect_some "^$START$(methods Scenes.waits Apart.sleep);java\\.lang\\.Thread\\.sleep " 90000
	expect_some "^$START$(methods Scenes.waits Apart.await);java\\.lang\\.Object\\.wait " 90000
}

# has_wait PATTERN [MICROSECONDS]
has_wait() {
	fold -e off-cpu 2>/dev/null && expect_some "$@" 2>/dev/null
}

@test "a warm JVM that is older than the daemon, in a container, as another user" {
	make_gate
	make_container "$SOURCE_ROOT/.deps/java$JAVA_VERSION"
	spawn "${CONTAINER[@]}" mounted/bin/java "${JAVA_FLAGS[@]}" com.acme.Scenes \
		inlined scripts paused inlined scripts inlined scripts
	wait_for is_at_gate
	with_accounts profd
	start_daemon
	finish
	expect_sound "$IN_JAVA" "$BRIEF_PERCENT"
	expect_inlined
	expect_spinning scripts Names.café Names.计算 Names.𠀀
}

@test "the names of a short-lived JVM outlive it, and the daemon too" {
	start_daemon
	in_cgroup "${JAVA[@]}" com.acme.Scenes inlined scripts
	stop_daemon
	start_daemon
	fold
	expect_sound "$IN_JAVA" "$BRIEF_PERCENT"
	expect_inlined
}

@test "a JVM whose tables are unknown keeps its native frames, with the reason" {
	patch_library "$JDK" libjvm.so '\0_constMethod\0' '\0_constMethox\0'
	record "${PATCHED[@]}" "${JAVA[@]}" com.acme.Scenes jni inlined scripts
	expect_none '\.java\)|_\[j\]'
	local whole="[^;]+;$THREAD;$NATIVE" cut='[^;]+;\[truncated\];'
	FEWEST=5 expect_exactly ';churn' "(?:$whole|$cut$NATIVE)\\[anonymous\\];Java_com_acme_Bridge_burn;churn"
	expect_unnamed_because unknown-version 'profd reads' -i out.profd
}
