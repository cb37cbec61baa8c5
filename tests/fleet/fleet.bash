# What the fleet's tests share. A host is a profd and a profd-push, in a directory of its name.

# shellcheck source=tests/system/harness.bash
source "${BASH_SOURCE[0]%/*}/../system/harness.bash"
# shellcheck source=tests/system/ctl/ctl.bash
source "$SOURCE_ROOT/tests/system/ctl/ctl.bash"
# shellcheck source=tests/fleet/clickhouse.bash
source "$SOURCE_ROOT/tests/fleet/clickhouse.bash"

CLICKHOUSE_HOME=$BATS_FILE_TMPDIR
PUSH_LOG=push.log
# A full hour, long enough ago for profd to have rolled it up.
export THEN=$(((${BATS_FLEET_NOW:=$EPOCHSECONDS} / 3600 - 5) * 3600))
export BATS_FLEET_NOW

teardown_file() {
	local home
	for home in "$CLICKHOUSE_HOME"/*/; do
		kill_clickhouse "$(basename "$home")"
	done
}

# need_cluster NAME...: the servers last as long as the file's tests, and are emptied for each.
need_cluster() {
	have_clickhouse || cannot_run "ClickHouse is not unpacked; run make deps check-fleet"
	[[ -e $CLICKHOUSE_HOME/$1/url ]] || start_cluster "$@"
	local name table
	for name; do
		[[ -e $CLICKHOUSE_HOME/$name/pid ]] || start_clickhouse "$name"
		for table in {profd_shard,solo}.{windows,samples,stacks,frames,function_sums}; do
			sql "$name" "TRUNCATE TABLE $table"
		done
	done
	FLEET=$(url_of "$1")
}

# start_helper NAME COMMAND...: it runs until stop_helper, or the end of the test.
start_helper() {
	"${@:2}" >>"$1.log" 2>&1 3>&- &
	echo $! >"$1.pid"
}

# stop_helper NAME [SIGNAL]: gives its exit status.
stop_helper() {
	local pid
	pid=$(<"$1.pid")
	rm "$1.pid"
	kill "-${2:-TERM}" "$pid"
	wait "$pid"
}

teardown() {
	local file status=0
	cd "$BATS_TEST_TMPDIR" || return
	for file in *.pid; do
		[[ ! -e $file ]] || stop_helper "${file%.pid}" || true
	done
	for file in *.log; do
		[[ ! -s $file ]] || tail -n 20 "$file" | sed "s/^/$file: /"
	done
	! grep -qsE 'Sanitizer|runtime error:|Traceback' ./*.log || status=1
	harness_teardown && return "$status"
}

# on HOST VERB...: asks that host's own profd.
on() {
	profctl --socket "$1/socket" "${@:2}"
}

fleet() {
	profctl --fleet "$FLEET" "$@"
}

# start_host NAME [OPTION...]: its profd samples only the cgroup NAME below the test's.
start_host() {
	need_sampling
	mkdir -p "$CGROUP/$1" "$1"
	start_helper "$1-profd" profd --config /dev/null --socket "$1/socket" --state-dir "$1/history" \
		--cgroup "$CGROUP/$1" "${@:2}"
	wait_for on "$1" status >/dev/null 2>&1
}

# host_with_history NAME <LINES: as for make_recording, which leaves them in NAME.profd too.
host_with_history() {
	make_recording "$1.profd"
	mkdir -p "$1/history"
	"$PROFD_BUILD/tests/tools/make-history" "$1.profd" "$1/history"
	! id profd &>/dev/null || chown -R profd "$1/history"
	start_host "$1"
}

# pusher HOST: sets PUSHER to its command line.
pusher() {
	PUSHER=(profd-push --config /dev/null --socket "$1/socket" --state-dir "$1/cursors" --host "$1")
}

# push HOST OPTION...: sends all that is finished.
push() {
	local status=0
	pusher "$1"
	"${PUSHER[@]}" --once --backfill 1d "${@:2}" 2>said || status=$?
	tee -a "$PUSH_LOG" <said >&2
	return "$status"
}

# push_status_is HOST JQ-CONDITION OPTION...
push_status_is() {
	pusher "$1"
	"${PUSHER[@]}" --status --json "${@:3}" >status.json || true
	expect_json status.json "$2"
}

# set_cursor HOST ENGINE EPOCH: as if the pusher had got that far, and had then been away.
set_cursor() {
	mkdir -p "$1/cursors"
	cat >"$1/cursors/$2.json" <<-END
		{"sent_until_ns": ${3}000000000, "interval_ns": 60000000000, "last_request": "",
		 "expired_ns": 0, "refused_samples": 0, "error": ""}
	END
}

# start_server NAME ARGUMENT...: runs NAME.py of this directory, and sets SERVER to its URL.
start_server() {
	rm -f "$1.url"
	start_helper "$1" python3 -B "$SOURCE_ROOT/tests/fleet/$1.py" "$1.url" "${@:2}"
	wait_for test -s "$1.url"
	# shellcheck disable=SC2034 # the tests read it
	SERVER=$(<"$1.url")
}

# Adds up the folded stacks on stdin.
sum_folded() {
	LC_ALL=C awk '{ weight = $NF; sub(/ [0-9]+$/, ""); sums[$0] += weight }
		END { for (stack in sums) printf "%s %.0f\n", stack, sums[stack] }' | LC_ALL=C sort
}
