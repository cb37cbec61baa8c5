# What the tests of events share.

# shellcheck disable=SC2034
HZ=99

# expect_near PATTERN WANTED PERCENT: the weight of the stacks that match.
expect_near() {
	local n
	n=$(weight "$1") || return
	((100 * n >= (100 - $3) * $2 && 100 * n <= (100 + $3) * $2)) ||
		fail_with_stacks "$1 weighs $n, wanted $2 within $3%. The top:"
}

# compile_user OUTPUT SOURCE [FLAG...]: a program that includes <profd.h>.
compile_user() {
	compile "$@" -I"$SOURCE_ROOT/include"
}

expect_all_accounted_for() {
	status_is '(.samples | .taken == .kept + .idle + .lost) and ([.events[].kept] | add) == .samples.kept'
}
