# What the tests of each kind of stack share.

# play COMMAND...: runs it over and over in a unit of its own, $UNIT, in place of the one before.
play() {
	[[ -z ${UNIT:-} ]] || { systemctl stop "$UNIT" && rm units; }
	UNIT=play-$BATS_SUITE_TEST_NUMBER-$((++N_PLAYED))
	# shellcheck disable=SC2016
	start_unit "$UNIT" -p CPUQuota=100% -p WorkingDirectory=/mnt sh -c 'while "$$@"; do :; done' - "$@"
}

# shows AMONG STACK...: once each has been seen, every sample that matches AMONG has one of these stacks.
shows() {
	local stack
	for stack in "${@:2}"; do
		eventually has_samples "^(?:$stack)$KERNEL*\$" -u "$UNIT"
	done
	expect_exactly "$@"
}
