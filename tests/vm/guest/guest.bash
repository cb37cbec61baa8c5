# What the guest's tests share. They use the installed service, which samples the whole machine.
# Emulation is slow and uneven, so work runs until its samples are seen, and not for a set time.

bats_require_minimum_version 1.5.0
# shellcheck source=tests/system/stacks.bash
source /mnt/stacks.bash

# shellcheck disable=SC2034
NEST="$MAIN;first;second;burn;spin" FOREVER=1000000

setup() {
	FOLDED=$BATS_TEST_TMPDIR/folded
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	[[ ! -e units ]] || xargs systemctl stop <units
	[[ ! -e undo ]] || bash undo
	[[ -n ${BATS_TEST_COMPLETED:-} ]] || journalctl --no-pager -o cat -u profd -n 25
}

# at_end SHELL-COMMAND
at_end() {
	echo "$1" >>undo
}

fail() {
	printf '%s\n' "$@" >&2
	return 1
}

# eventually COMMAND...: until it succeeds, for at most three minutes.
eventually() {
	local deadline=$((SECONDS + 180))
	while ((SECONDS < deadline)); do
		"$@" >/dev/null 2>&1 && return
		sleep 0.5
	done
	"$@"
}

# start_unit NAME [SYSTEMD-RUN-OPTION...] COMMAND...: runs it until the test ends.
# The quota leaves the host's CPUs to other work.
start_unit() {
	echo "$1" >>units
	systemd-run --quiet --collect -p CPUQuota=50% --unit "$@"
}

# property NAME [UNIT]
property() {
	systemctl show --value --property "$1" "${2:-profd}"
}

as_user() {
	setpriv --reuid "$1" --regid "$1" --init-groups "${@:2}"
}

# status_is JQ-CONDITION
status_is() {
	profctl status --json >status.json
	[[ $(jq "$1" status.json) == true ]] || fail "not true: $1" "$(jq -c . status.json)"
}

# status_field JQ-PATH
status_field() {
	profctl status --json | jq -r "$1"
}

# [AS=USER] fold SELECTOR...
fold() {
	as_user "${AS:-root}" profctl export --format folded --no-inline -S -1h "$@" >"$FOLDED"
}

# has_samples PATTERN SELECTOR...
has_samples() {
	fold "${@:2}" && expect_some "$1" 20
}

# sees_nest SELECTOR...: each sample in spin() has nest's one true stack.
sees_nest() {
	eventually has_samples ';spin\b' "$@"
	expect_exactly ';spin\b' "[^;]+;$NEST"
}

# sees_new_work: the daemon samples what starts now.
sees_new_work() {
	local unit=work-$BATS_SUITE_TEST_NUMBER
	start_unit "$unit" --uid nobody /mnt/nest "$FOREVER"
	sees_nest -u "$unit"
	systemctl stop "$unit"
	rm units
}
