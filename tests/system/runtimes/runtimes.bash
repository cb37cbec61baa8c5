# What the tests of Java and Node share. JAVA_VERSION and NODE_VERSION choose among the copies in
# .deps, and `make check-versions` tries them all.
# shellcheck disable=SC2034

SCENES=$SOURCE_ROOT/tests/system/runtimes/programs
JAVA_VERSION=${JAVA_VERSION:-21}
NODE_VERSION=${NODE_VERSION:-24}

# A managed frame ends in " (FILE)". So does a C++ function that has a namesake.
NATIVE_FRAME='(?>[^;]++(?:(?<!\))|(?<=\.cc\))|(?<=\.cpp\)))|(?:(?! \()[^;])++(?![^;]))'
NATIVE="(?:$NATIVE_FRAME;)*"
# Where a stack is cut, or a function has no name. An interpreted one in V8 is then the interpreter.
MISSING='\[truncated\]|\[anonymous\]|Builtins_InterpreterEntryTrampoline'

# Sets $JDK, and $JAVA to the words that run a class of programs/.
use_java() {
	JDK=$SOURCE_ROOT/.deps/java$JAVA_VERSION
	[[ -x $JDK/bin/java ]] || cannot_run "there is no JDK $JAVA_VERSION"
	let_profd_go_first
	JDK=$(realpath "$JDK/bin/java") JDK=${JDK%/bin/java}
	[[ -d $BATS_FILE_TMPDIR/classes ]] || build_java_scenes
	cp -r "$BATS_FILE_TMPDIR/classes" .
	# For one CPU it would choose another collector than a server's.
	JAVA_FLAGS=(-cp classes -Djava.library.path=classes -Xmx128m -XX:ActiveProcessorCount=2 -XX:CompileCommand=quiet
		'-XX:CompileCommand=dontinline,com.acme.Apart*::*' '-XX:CompileCommand=exclude,com.acme.Slow::*')
	JAVA=("$JDK/bin/java" "${JAVA_FLAGS[@]}")
	CALLS=$SCENES/java.calls OWN_FRAME='^com\.acme\.(.*) \(\w+\.java\)$'
}

build_java_scenes() {
	local sources=("$SCENES/Scenes.java")
	((JAVA_VERSION < 21)) || sources+=("$SCENES/Virtual.java")
	mkdir built
	"$JDK/bin/javac" -J-XX:TieredStopAtLevel=1 -encoding UTF-8 -d built "${sources[@]}"
	cp "$SCENES/bridge.c.in" bridge.c
	compile built/libbridge.so ./bridge.c -shared -fPIC -I "$JDK/include" -I "$JDK/include/linux"
	mv built "$BATS_FILE_TMPDIR/classes"
}

# Sets $NODE_ROOT, and $NODE to the words that run Node.
use_node() {
	NODE_ROOT=$(realpath -m "$SOURCE_ROOT/.deps/node$NODE_VERSION")
	[[ -d $NODE_ROOT ]] || cannot_run "there is no Node $NODE_VERSION"
	let_profd_go_first
	node_from "$NODE_ROOT"
	cp "$SCENES/scenes.js" .
	CALLS=$SCENES/node.calls OWN_FRAME='^(?|(.*) \((?:scenes|[a-z])\.js\)|(made_.))$'
}

# node_from ROOT [WRAPPER...]: Debian's was only unpacked, and looks for its scripts in /usr/share.
node_from() {
	NODE=("${@:2}" "$1/bin/node")
	# shellcheck disable=SC2016
	[[ $NODE_VERSION != debian ]] ||
		NODE=(unshare --mount sh -c 'mount -t overlay -o "lowerdir=$0:/usr/share" none /usr/share && exec "$@"'
			"$NODE_ROOT/usr/share" "${@:2}" env "LD_LIBRARY_PATH=$1/usr/lib/$(gcc -dumpmachine)" "$1/usr/bin/node")
}

# methods NAME...: a pattern for these methods of Scenes.java, each called by the one before.
methods() {
	local name pattern=
	for name; do
		pattern+="com\\.acme\\.${name//[.\$]/[.\$]} \\(Scenes\\.java\\);"
	done
	echo "${pattern%;}"
}

# functions NAME...: the same for scenes.js. V8's builtins may come between two functions.
functions() {
	local name pattern=
	for name; do
		pattern+="$NATIVE$name \\(scenes\\.js\\);"
	done
	echo "${pattern%;}"
}

# Holds every sample to the table in $CALLS. There, "a > b c" says that a calls b and c, and with "~"
# it does so through a library's managed functions. Braces expand as in the shell, and "_" also
# stands for a space. A stack that is cut may start anywhere, and an unnamed frame may be anything.
expect_only_real_calls() {
	local wrong
	# shellcheck disable=SC2016
	wrong=$(perl -e '
		my ($table, $own, $native, $missing, $folded) = @ARGV;
		my (%calls, %weights, %examples);
		open my $lines, "<", $table or die;
		for (grep !/^(#|$)/, <$lines>) {
			my ($callers, $how, @callees) = split;
			for my $caller (glob $callers) { $calls{"$caller $_"} = $how for map glob, @callees }
		}
		open $lines, "<", $folded or die;
		for (<$lines>) {
			my ($stack, $weight) = /^(.*) (\d+)$/;
			my ($caller, $is_direct) = ("root", 1);
			for (split /;/, $stack) {
				undef $caller if /^($missing)$/;
				my ($callee) = /$own/ or $is_direct &&= /^$native$/, next;
				$callee =~ tr/ /_/;
				my $how = $caller ? $calls{"$caller $callee"} : "~";
				if ($how ne "~" && !($how && $is_direct)) {
					$weights{"$caller > $callee"} += $weight;
					$examples{"$caller > $callee"} = $stack =~ s/(;[^;]*_\[k\])+$//r;
				}
				($caller, $is_direct) = ($callee, 1);
			}
		}
		print "$weights{$_}\t$_, as in ...", substr($examples{$_}, -300), "\n" for keys %weights;
	' "$CALLS" "$OWN_FRAME" "$NATIVE_FRAME" "$MISSING" "$FOLDED") || return
	[[ -z $wrong ]] || fail "samples show calls that the program never makes:" "$(sort -rn <<<"$wrong" | head -n 12)"
}

# The first samples come before the reader has started, and in a brief run they weigh more.
BRIEF_PERCENT=15

# expect_sound AMONG [PERCENT]: no stack is wrong, and few of these are cut or have a frame with no name.
expect_sound() {
	expect_only_real_calls
	expect_share "\\[anonymous\\]|;(?:$MISSING);.*\\.(?:js|java)\\)|$TRUNCATED" 0 "${2:-2}" "$1"
}

# expect_lines FUNCTION FILE MARK...: its samples are on the lines that end in those comments. A few
# may have no line.
expect_lines() {
	local mark lines=()
	for mark in "${@:3}"; do
		lines+=("$(grep -anE "// $mark\\s*\$" "$2" | cut -d: -f1)")
	done
	ctl annotate -i out.profd "$1" --json 2>/dev/null |
		jq '[.sections[].rows[] | select(.total_samples > 0)] | group_by(.line) |
			map({ line: .[0].line, share: map(.total_share) | add })' >lines.json
	expect_json lines.json "def shares(lines): map(select(.line | IN(lines)).share);
		(shares(null) | add // 0) as \$unknown | shares($(IFS=, && echo "${lines[*]}")) |
		length == ${#lines[@]} and \$unknown < 0.2 and add + \$unknown > 0.9"
}

# is_at_gate: the program is in the scene "paused", where it opens the pipe that make_gate made.
is_at_gate() {
	local pid
	while read -r pid; do
		grep -qsE 'wait_for_partner|fifo_open' "/proc/$pid"/task/*/wchan && return
	done <"$CGROUP/cgroup.procs"
	return 1
}

make_gate() {
	mkfifo -m 666 gate
}

open_gate() {
	wait_for is_at_gate
	: >gate
}

# Lets the paused program run to its end, and folds.
finish() {
	open_gate
	wait_for grep -q 'populated 0' "$CGROUP/cgroup.events"
	fold "$@"
}

# make_container DIRECTORY: sets $CONTAINER to the words that run a command as another user, with pids
# of its own, and where only it has DIRECTORY at ./mounted.
make_container() {
	mkdir mounted
	# shellcheck disable=SC2016
	CONTAINER=(unshare --pid --fork --mount-proc sh -c 'mount --bind "$0" mounted && exec "$@"' "$1"
		setpriv --reuid "$ALICE" --regid "$ALICE" --clear-groups)
}

# patch_library DIRECTORY LIBRARY-GLOB OLD-BYTES NEW-BYTES: sets $PATCHED to the words that run a
# command with those bytes of the library replaced, as Perl writes them.
patch_library() {
	local library
	library=$(find "$1" -type f -name "$2")
	perl -0777 -pe "s/$3/$4/g or die" "$library" >"${library##*/}"
	# shellcheck disable=SC2016
	PATCHED=(unshare --mount sh -c 'mount --bind "${0##*/}" "$0" && exec "$@"' "$library")
}

# expect_unnamed_because REASON REMEDY SELECTOR...
expect_unnamed_because() {
	ctl stats --json "${@:3}" >stats.json
	expect_json stats.json "[.rows[] | .native_by_reason, .truncated_by_reason | .[\"$1\"]] | add > 100"
	expect_doctor_says "${@:2}"
}
