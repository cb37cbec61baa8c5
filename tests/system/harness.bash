# What the system tests share; a test file starts with `load harness`.
#
# A test runs in a directory of its own, with the build's profd and profctl first on the PATH.
# It samples nothing but a cgroup of its own, and all that runs there is killed when it ends.
# A file that defines setup or teardown calls harness_setup or harness_teardown from it.

bats_require_minimum_version 1.5.0
# shellcheck source=tests/system/stacks.bash
source "${BASH_SOURCE[0]%/*}/stacks.bash"

SOURCE_ROOT=$(realpath "${BASH_SOURCE[0]%/*}/../..")
PROGRAMS=$SOURCE_ROOT/tests/system/programs
PROFD_BUILD=${PROFD_BUILD:-$SOURCE_ROOT/build}
HZ=2000

# No frame pointers, as distributions build, yet each function keeps its frame and its name.
PLAIN_CALLS=(-O2 -fomit-frame-pointer -fno-optimize-sibling-calls -fno-inline)
GCC_PLAIN_CALLS=(-fno-ipa-icf -fno-ipa-cp -fno-ipa-sra -fno-reorder-blocks-and-partition)

harness_setup() {
	PATH=$PROFD_BUILD:$PATH:/usr/sbin
	SOCKET=$BATS_TEST_TMPDIR/profd.sock
	STATE=$BATS_TEST_TMPDIR/state
	DAEMON_LOG=$BATS_TEST_TMPDIR/profd.log
	FOLDED=$BATS_TEST_TMPDIR/folded
	TEST_SHELL=$BASHPID
	export TMPDIR=$BATS_TEST_TMPDIR/tmp
	# A worker that runs as the user profd has to reach its directory, and it uses only the debug
	# files that everyone can reach.
	chmod go+x "$BATS_RUN_TMPDIR"
	mkdir "$TMPDIR"
	cd "$BATS_TEST_TMPDIR" || return
}

harness_teardown() {
	local status=0
	[[ -z ${DAEMON:-} ]] || stop_daemon || status=1
	[[ -z ${CGROUP:-} ]] || remove_cgroup || status=1
	# bats shows this only if the test failed.
	[[ ! -s $DAEMON_LOG ]] || sed 's/^/profd said: /' "$DAEMON_LOG"
	if grep -qsE 'Sanitizer|runtime error:' "$DAEMON_LOG"; then
		status=1
	fi
	return "$status"
}

setup() {
	harness_setup
}

teardown() {
	harness_teardown
}

fail() {
	printf '%s\n' "$@" >&2
	return 1
}

# cannot_run REASON: skips the test, or in CI fails it.
cannot_run() {
	[[ ${CI:-} != true ]] || fail "this test cannot run, which in CI is a failure: $1" || return
	skip "$1"
}

# wait_for COMMAND...: until it succeeds, for at most 40 seconds. Asking costs CPU, so it slows down.
wait_for() {
	local deadline=$((SECONDS + 40)) pause=1
	until "$@"; do
		((SECONDS < deadline)) || fail "gave up waiting for: $*" || return
		sleep "${pause}e-2"
		pause=$((pause < 12 ? pause + 1 : pause))
	done
}

# A zombie counts as gone.
has_exited() {
	! grep -qsE '^State:\s+[^Z[:space:]]' "/proc/$1/status"
}

is_stopped() {
	grep -qsE '^State:\s+T' /proc/"$1"/task/*/status
}

# Not by a listing of the machine's programs, which fails when another test's goes away.
may_load_bpf() {
	grep -q 'map_type ringbuf is available' <(bpftool feature probe kernel 2>/dev/null)
}

# Makes the directory $CGROUP. Whatever samples calls this first.
need_sampling() {
	[[ -z ${CGROUP:-} ]] || return 0
	((BASHPID == TEST_SHELL)) || fail "call need_sampling before any run, pipe or subshell" || return
	((EUID == 0)) || cannot_run "sampling needs root"
	[[ -e /sys/kernel/btf/vmlinux ]] || cannot_run "the kernel has no BTF"
	may_load_bpf || cannot_run "BPF is not allowed here"
	local mount own
	mount=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET) ||
		cannot_run "cgroup v2 is not mounted"
	own=$(sed -n 's/^0:://p' /proc/self/cgroup)
	CGROUP=$(mktemp -d "$mount${own%/}/profd-test.XXXXXX") || cannot_run "cgroup v2 is read-only"
	chmod 755 "$CGROUP"
}

remove_cgroup() {
	echo 1 >"$CGROUP/cgroup.kill"
	wait_for grep -q 'populated 0' "$CGROUP/cgroup.events"
	find "$CGROUP" -depth -type d -delete
}

exec_in_cgroup() {
	mkdir -p "${CGROUP:?}/${BELOW:-}"
	# A shell's samples are cut if it runs its command before it has been listed. This one is
	# quicker than bats's, with its traps and its large address space.
	# shellcheck disable=SC2016
	exec sh -c 'echo 0 >"$0" && exec "$@"' "$CGROUP/${BELOW:-}/cgroup.procs" "$@" 3>&-
}

# [BELOW=a/b] in_cgroup PROGRAM...: runs it in $CGROUP, or in a cgroup below that.
in_cgroup() {
	need_sampling
	(exec_in_cgroup "$@")
}

# [BELOW=a/b] spawn PROGRAM...: the same in the background. $! is its pid.
spawn() {
	need_sampling
	exec_in_cgroup "$@" &
}

# member_named COMM: prints the pid of such a process in $CGROUP or below it, or fails.
member_named() {
	local pid
	while read -r pid; do
		grep -qsx "$1" "/proc/$pid/comm" && echo "$pid" && return
	done < <(find "$CGROUP" -name cgroup.procs -exec cat {} +)
	return 1
}

# ctl VERB...: asks the test's daemon.
ctl() {
	profctl --socket "$SOCKET" "$@"
}

# Prints the pid of the daemon's worker.
worker() {
	ctl status --json | jq .worker.pid
}

# status_is JQ-CONDITION
status_is() {
	ctl status --json >"$BATS_TEST_TMPDIR/status.json"
	expect_json "$BATS_TEST_TMPDIR/status.json" "$1"
}

# expect_json FILE JQ-CONDITION
expect_json() {
	[[ $(jq "$2" "$1") == true ]] || fail "not true: $2" "$(jq -c . "$1" | cut -c -2000)"
}

# expect_doctor_says TEXT SELECTOR...
expect_doctor_says() {
	local findings
	findings=$(ctl doctor "${@:2}" 2>&1) || true
	[[ $findings == *"$1"* ]] || fail "doctor does not say \"$1\":" "$findings"
}

daemon_has_settled() {
	{ [[ -S $SOCKET ]] && ctl status >/dev/null 2>&1; } || has_exited "$DAEMON"
}

# A sanitized profd needs more CPU than the program that it samples, which would end or fill the ring
# ahead of it. So the rest of the test runs on one CPU, which start_daemon and record give to profd
# first. Other builds must keep up by themselves. record then takes options only before a --.
let_profd_go_first() {
	grep -q libasan "$PROFD_BUILD/profd" || return 0
	taskset --cpu-list --pid "$((TEST_SHELL % $(nproc --all)))" "$TEST_SHELL" >/dev/null
	# Not by nice, which counts only within one session.
	AHEAD_OF_ALL=(chrt --rr 1)
	AS_USUAL=(chrt --other 0)
}

# start_daemon [OPTION...]: returns once it samples $CGROUP. $DAEMON is its pid.
# shellcheck disable=SC2120
start_daemon() {
	need_sampling
	"${AHEAD_OF_ALL[@]}" profd --config "${CONFIG:-/dev/null}" --socket "$SOCKET" --state-dir "$STATE" \
		--cgroup "${CGROUP:?}" ${HZ:+-F "$HZ"} "$@" >>"$DAEMON_LOG" 2>&1 3>&- &
	DAEMON=$!
	wait_for daemon_has_settled
	! has_exited "$DAEMON" || fail "profd did not start"
}

# Fails unless SIGTERM makes it exit with 0.
stop_daemon() {
	local pid=$DAEMON
	DAEMON=
	kill -CONT "$pid" && kill "$pid"
	wait_for has_exited "$pid" || kill -KILL "$pid"
	wait "$pid" || fail "profd exited with status $?"
}

kill_daemon() {
	kill -KILL "$DAEMON"
	wait "$DAEMON" || true
	DAEMON=
}

# fold [SELECTOR...]: puts the daemon's stacks, or with -i a recording's, in $FOLDED.
fold() {
	ctl export --format folded --no-inline "$@" >"$FOLDED"
}

# record [OPTION... --] COMMAND...: records it in out.profd, and folds that.
record() {
	local status=0 n_options=0 i
	for ((i = $#; i > 0; i--)); do
		[[ ${!i} != -- || $1 != -* ]] || n_options=$i
	done
	in_cgroup "${AHEAD_OF_ALL[@]}" profctl record -F "$HZ" -o out.profd "${@:1:n_options}" \
		"${AS_USUAL[@]}" "${@:n_options + 1}" 2>>"$DAEMON_LOG" || status=$?
	((status == 0)) || fail "profctl record exited with status $status" || return
	fold -i out.profd
}

# run_native_only COMMAND...: runs it under a daemon that reads no runtime, and folds.
run_native_only() {
	start_daemon --native-only
	in_cgroup "$@"
	fold
}

# profile_once_stopped PID: starts the daemon only then, lets the process finish, and folds.
profile_once_stopped() {
	wait_for is_stopped "$1"
	start_daemon
	kill -CONT "$1"
	wait_for grep -q 'populated 0' "$CGROUP/cgroup.events"
	fold
}

# [COMPILER=clang] compile OUTPUT SOURCE [FLAG...]: SOURCE is a name in programs/, or a path.
compile() {
	local output=$1 source=$2 compiler=${COMPILER:-gcc} flags=("${PLAIN_CALLS[@]}")
	[[ $source == */* ]] || source=$PROGRAMS/$source
	[[ $compiler == clang* ]] || flags+=("${GCC_PLAIN_CALLS[@]}")
	"$compiler" -D_GNU_SOURCE -pthread "${flags[@]}" -o "$output" "$source" "${@:3}"
}
