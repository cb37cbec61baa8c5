#!/usr/bin/env bats
# .NET's methods among the native frames, with no flag for profd's sake.
# shellcheck disable=SC2016,SC2034

load ../harness
load ../accounts
load runtimes

VERSION=${VERSION:-10}
CALLS=$SCENES/dotnet.calls
# Without the number of a lambda.
OWN_FRAME='^(?|Acme\.(.*?)(?:b__\w+)? \(Scenes\.dll\)|(Made.))$'
LIBRARY='(?:System\.[^;]+\.dll\);)'
START="dotnet;${NATIVE}coreclr_execute_assembly;$NATIVE"'Acme\.Scenes\.Main \(Scenes\.dll\);'
SPINNING=';Acme\.Work\.Spin \(Scenes\.dll\)'"$KERNEL*\$"
EVERY_SCENE=(Tiny Replaced Deep Growing Throwing Faulting Finally Scripts Generic Instantiated Precompiled Dispatch Native)

setup() {
	harness_setup
	export DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
	ROOT=$(realpath -m "$SOURCE_ROOT/.deps/dotnet$VERSION/lib/dotnet")
	[[ -x $ROOT/dotnet ]] || cannot_run "there is no .NET $VERSION"
	let_profd_go_first
	# The compiler alone needs no project, and so no feed of packages.
	CSC=("$ROOT/dotnet" "$ROOT"/sdk/*/Roslyn/bincore/csc.dll -nologo -unsafe -optimize "$SCENES/Scenes.cs"
		-reference:"$(echo "$ROOT"/shared/Microsoft.NETCore.App/*/System.Private.CoreLib.dll)")
	[[ -e $BATS_FILE_TMPDIR/Scenes.dll ]] || "${CSC[@]}" -out:"$BATS_FILE_TMPDIR/Scenes.dll"
	mkdir app
	cp "$BATS_FILE_TMPDIR/Scenes.dll" app
	jq -n --arg version "$VERSION.0.0" '{ runtimeOptions: { framework: { name: "Microsoft.NETCore.App", $version } } }' \
		>app/Scenes.runtimeconfig.json
	PLAY=("$ROOT/dotnet" app/Scenes.dll)
}

# own METHOD...: a pattern for these methods of Scenes.cs, each called by the one before.
own() {
	local name pattern=
	for name; do
		pattern+="Acme\\.${name//./\\.} \\(Scenes\\.dll\\);"
	done
	echo "${pattern%;}"
}

# expect_spinning SCENE PATTERN: the scene reaches Work.Spin only through those frames.
expect_spinning() {
	expect_exactly "^[^;]+;(?!\\[truncated).*Scenes\\.$1 .*$SPINNING" "$START$(own "Scenes.$1");$2;$(own Work.Spin)"
}

# expect_whole [PERCENT]: no stack is wrong, and few in the program are cut or have a frame with no name.
expect_whole() {
	expect_only_real_calls
	expect_share "\\[anonymous\\]|$TRUNCATED" 0 "${1:-2}" "$TRUNCATED|;Acme\\."
}

expect_every_scene() {
	expect_whole
	expect_some "^$START$(own Scenes.Tiny Work.Rank Work.Weigh)\$"
	expect_some "^$START$(own Scenes.Tiny Work.Rank Work.Weigh Work.Add)\$"
	FEWEST=5 expect_spinning Replaced "$(own Work.Loop)"
	expect_spinning Deep "(?:$(own Work.Descend);){300}$(own Work.Descend)"
	expect_spinning Growing "$(own Work.Grow)"
	expect_spinning Throwing "$(own Work.Attempt Work.Fail);(?:$LIBRARY|$NATIVE_FRAME;)+$(own Work.Attempt)"
	expect_spinning Faulting "$(own Work.Stumble Work.Peek);(?:$LIBRARY|$NATIVE_FRAME;)+$(own Work.Stumble)"
	expect_spinning Finally "$(own Work.Tidy)"
	expect_spinning Scripts "$(own Names.Café Names.计算)"
	expect_spinning Generic "$(own 'Shelf`1.Fetch' 'Shelf`1.Box.Open')"
	expect_spinning Instantiated "$LIBRARY*"'System\.Collections\.Generic\.GenericArraySortHelper`1\.\w+ [^;]+;'"$LIBRARY*$(own Item.CompareTo)"
	expect_spinning Precompiled "$1$(own 'Scenes.<>c.<Precompiled>b__\w+')"
	expect_spinning Native "${NATIVE}qsort[^;]*;$NATIVE$(own Bridge.Compare)"
	expect_some "^$START$(own Scenes.Dispatch);stub_\\[j\\]\$"
}

@test "precompiled, compiled quickly, and replaced in a loop" {
	# Nothing is compiled again for being called often.
	DOTNET_TC_CallCountingDelayMs=FFFFF record "${PLAY[@]}" "${EVERY_SCENE[@]}"
	expect_every_scene 'System\.Collections\.Generic\.List`1\.ForEach \(System\.Private\.CoreLib\.dll\);'
}

@test "optimised, with no frame pointer in small methods, and with diagnostics off" {
	DOTNET_TieredCompilation=0 DOTNET_EnableDiagnostics=0 DOTNET_EnableWriteXorExecute=0 \
		record "${PLAY[@]}" "${EVERY_SCENE[@]}"
	expect_every_scene "$LIBRARY?"
}

# has_made LETTER
has_made() {
	fold 2>/dev/null &&
		expect_some "^$START$(own Scenes.Reused Scenes.RunMade);Made$1;$(own "Scenes.Mark$1" Work.Spin)" 20 2>/dev/null
}

has_cut_a() {
	fold 2>/dev/null && expect_some "$TRUNCATED;\\[anonymous\\];$(own Scenes.MarkA)" 20 2>/dev/null
}

@test "a freed dynamic method does not get the name of the next in its place" {
	make_gate
	start_daemon
	spawn "${PLAY[@]}" Reused Paused
	wait_for is_at_gate
	wait_for has_made A
	# The worker sees the last samples of A only when B has its address.
	local worker
	worker=$(worker)
	kill -STOP "$worker"
	open_gate
	wait_for test -e ran-B
	kill -CONT "$worker"
	wait_for has_cut_a
	open_gate
	wait_for has_made B
	expect_only_real_calls
}

@test "the compiler's stacks are whole, and its names are those that the runtime gives" {
	# The jitdump of 10.0.0 ends at its first block of stubs, unless they are written singly.
	DOTNET_PerfMapEnabled=2 DOTNET_PerfMapStubGranularity=2 DOTNET_PerfMapJitDumpPath=$PWD record "${CSC[@]}" -out:again.dll
	expect_share "\\[anonymous\\]|$TRUNCATED" 0 5
	# It writes "TYPE [ASSEMBLY] Outer+Inner[ARGUMENTS]::Method[ARGUMENTS](".
	perl -0 -ne 's/\(.*//s; 1 while s/\[[^][]*\]//; print "$1.$2\n" =~ tr/+/./r if /(\S+)::(.+)/' jit-*.dump |
		sort -u >theirs
	tr ';' '\n' <"$FOLDED" | perl -ne 's/\[[^][]*\]//g; print "$1\n" if /^(.*) \(\S+\.dll\)/' | sort -u >ours
	(($(wc -l <ours) > 200))
	# It does not list the few precompiled P/Invokes.
	((100 * $(comm -23 ours theirs | wc -l) < $(wc -l <ours))) ||
		fail "the runtime has no such methods:" "$(comm -23 ours theirs | head)"
}

# has_wait PATTERN [MICROSECONDS]
has_wait() {
	fold -e off-cpu 2>/dev/null && expect_some "$@" 2>/dev/null
}

@test "waits have their methods, in a process that is older than the daemon, in a container, as another user" {
	make_gate
	make_container "$ROOT"
	spawn "${CONTAINER[@]}" mounted/dotnet app/Scenes.dll Scripts Paused Scripts Scripts Waits Garbage Garbage Paused
	wait_for is_at_gate
	with_accounts profd
	start_daemon -e cpu -e off-cpu
	wait_for has_wait "^$START$(own Scenes.Paused);System\\.IO\\.File\\.ReadAllBytes .*;fifo_open_\\[k\\]"
	open_gate
	wait_for has_wait "^$START$(own Scenes.Waits);System\\.Threading\\.Thread\\.Sleep " 300000
	finish -e off-cpu
	expect_only_real_calls
	# Stopped for a collection as it returned, with no signal's frame.
	expect_some "^dotnet;$THREAD;.*$(own Scenes.Tiny);(?:Acme\\.Work[^;]+;)*libcoreclr${NATIVE}pthread_cond_wait"
	fold
	expect_whole "$BRIEF_PERCENT"
	expect_spinning Scripts "$(own Names.Café Names.计算)"
}

@test "the layout that is written down is the one that the runtime describes" {
	if ((VERSION == 8)); then
		run ! grep -q DNCCDAC "$ROOT"/shared/*/*/libcoreclr.so
		return
	fi
	grep -aoP '\{"version":0,"baseline".*?\}(?=\0)' "$ROOT"/shared/*/*/libcoreclr.so >described.json
	perl -0777 -ne 'print qq(["$1", "$2", [$3]]\n) while /\{ "(\w+)",\s+"([\w!]+)",\s+AT\S+\s+\{(.*?)\}/g' \
		"$SOURCE_ROOT/lib/managed/dotnet/layout.c" |
		jq -s --slurpfile described described.json "map({ name: .[:2], ours: .[2][$VERSION - 8],
			theirs: ([\$described[0].types[.[0]][.[1]]] | flatten[0]) })" >fields.json
	expect_json fields.json "map(select($VERSION > 9 or .theirs)) | length > 10 and all(.ours == .theirs)"
}

@test "a release that is not known keeps its native frames, with the reason" {
	patch_library "$ROOT/shared" libcoreclr.so '@\(#\)Version \d' '@(#)Version 7'
	record "${PATCHED[@]}" "${PLAY[@]}" Native Native Native
	expect_none '\.dll\)|_\[j\]'
	expect_some "^dotnet;${NATIVE}coreclr_execute_assembly;$NATIVE\\[anonymous\\];${NATIVE}qsort" 10
	expect_unnamed_because unknown-version 'profd reads .NET' -i out.profd
}
