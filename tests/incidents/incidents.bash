# What the staged incidents share. A case starts its services, calls `baseline`, makes something go wrong, and
# says what the first finding must be. The daemon has its defaults.
# With KEEP=DIR, each case leaves its history and what explain said there.

# shellcheck source=tests/system/harness.bash
source "${BASH_SOURCE[0]%/*}/../system/harness.bash"
# shellcheck source=tests/incidents/services.bash
source "${BASH_SOURCE[0]%/*}/services.bash"

HZ=
# shellcheck disable=SC2034
BATS_TEST_TIMEOUT=240
BASELINE_SECONDS=30
INCIDENT_SECONDS=20

setup() {
	declare -gA V1=()
	harness_setup
	need_sampling
	mkdir "$CGROUP/system.slice"
}

keep_history() {
	local name=$KEEP/${BATS_TEST_DESCRIPTION//[^[:alnum:]]/-}
	mkdir -p "$KEEP" && cp explain.txt "$name.txt" && ctl export -o "$name.profd" 2>/dev/null
}

teardown() {
	local status=0 cgroup
	[[ ! -e explain.txt ]] || cat explain.txt
	[[ ! -e explain.txt || -z ${KEEP:-} ]] || keep_history || status=1
	[[ -z ${DATABASE_PID:-} ]] || stop_postgresql || status=1
	harness_teardown || status=1
	for cgroup in "${V1[@]}"; do
		wait_for rmdir "$cgroup" || status=1
	done
	find . -maxdepth 1 -name '*.log' ! -name profd.log ! -empty -exec tail --verbose --lines 3 {} +
	return "$status"
}

# control CONTROLLER UNIT: gives the unit that controller, before it starts.
control() {
	local mount own
	mkdir "$CGROUP/system.slice/$2.service"
	if mount=$(findmnt --noheadings --first-only --types cgroup --options "$1" --output TARGET); then
		own=$(sed -nE "s/^[0-9]+:([^:]*,)?$1(,[^:]*)?://p" /proc/self/cgroup)
		V1[$2]=$(mktemp -d "$mount${own%/}/profd-test.XXXXXX") || cannot_run "cgroup v1 is read-only"
		chmod 755 "${V1[$2]}"
	else
		echo "+$1" | tee "$CGROUP"/{,system.slice/}cgroup.subtree_control >/dev/null ||
			cannot_run "there is no $1 controller"
	fi
}

# limit_cpu UNIT PERCENT
limit_cpu() {
	if [[ -n ${V1[$1]:-} ]]; then
		echo "${2}000" >"${V1[$1]}/cpu.cfs_quota_us"
	else
		echo "${2}000" >"$CGROUP/system.slice/$1.service/cpu.max"
	fi
}

# limit_memory UNIT BYTES: with no swap to escape to.
limit_memory() {
	local unit=$CGROUP/system.slice/$1.service
	if [[ -n ${V1[$1]:-} ]]; then
		echo "$2" >"${V1[$1]}/memory.limit_in_bytes"
		echo 0 >"${V1[$1]}/memory.swappiness"
	else
		echo "$2" >"$unit/memory.max"
		[[ ! -e $unit/memory.swap.max ]] || echo 0 >"$unit/memory.swap.max"
	fi
}

# Starts a bystander, and the daemon.
watch_units() {
	load_from metrics --pause 1 cksum "$PROFD_BUILD/profctl"
	start_daemon
}

mark_onset() {
	ONSET_NS=$(date +%s%N)
}

# The incident begins as this returns.
baseline() {
	watch_units
	sleep "$BASELINE_SECONDS"
	mark_onset
}

let_it_last() {
	sleep "$INCIDENT_SECONDS"
}

ask_explain() {
	ctl explain --json >explain.json 2>explain.txt
	jq -r '(.findings[] | "\(.kind): \(.text)", "    \(.command)"), .notes[]' explain.json >>explain.txt
}

# expect_finding KIND UNIT PROGRAM [FUNCTION-REGEX]: of the first finding, whose command must show evidence.
expect_finding() {
	local command
	ask_explain
	echo "The onset was at $(date -d "@${ONSET_NS::-9}" +%T)." >>explain.txt
	jq '.findings[0]' explain.json >first.json
	expect_json first.json "[.kind, .unit, .program] == [\"$1\", \"$2.service\", \"$3\"]"
	[[ -z ${4:-} || $(jq -r .function first.json) =~ ^($4)$ ]] || fail "the function is not $4"
	expect_json first.json "(.onset_ns - $ONSET_NS | fabs) <= 10e9"

	command=$(jq -r .command first.json)
	sh -c "$command" >evidence.txt
	[[ -z ${4:-} || $1 == throttled ]] || grep -F "$(jq -r .function first.json)" evidence.txt ||
		fail "the evidence lacks the function:" "$(cat evidence.txt)"
	sh -c "$command --json" >evidence.json
	expect_json evidence.json '(.after // .summary).weight > 0 and (.rows // .callers | length > 0)'
}

# stays_quiet SECONDS UNIT: nothing is unusual after that long, though the unit was seen at work.
stays_quiet() {
	watch_units
	sleep "$1"
	ask_explain
	expect_json explain.json '.summary.has_baseline and .findings == []'
	ctl top --json -u "$2" >work.json
	expect_json work.json '.summary.weight > 2e8'
}
