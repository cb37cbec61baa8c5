# Assertions on the folded stacks in $FOLDED. Patterns are Perl's, over "comm;root;...;leaf".

# libc NAME: one of libc's local functions, which has a name only if libc's debug file is there.
libc() {
	printf '(?:%s|libc\\.so\\.6\\+0x[0-9a-f]+)' "$1"
}

# shellcheck disable=SC2034
{
	MAIN="_start;__libc_start_main;$(libc __libc_start_call_main);main"
	THREAD="$(libc '_*clone3?');$(libc start_thread)"
	KERNEL='(?:;[^;]+_\[k\])'
	TRUNCATED='^[^;]*;\[truncated\]'
}

# stacks [PATTERN [AMONG]]: the lines whose stack matches both. A PATTERN of !RE means "not RE".
stacks() {
	# shellcheck disable=SC2016
	perl -ne '
		BEGIN { ($pattern, $among) = splice @ARGV, 0, 2; $negated = $pattern =~ s/^!//; }
		($stack) = /^(.*) \d+$/ or die "not a folded line: $_";
		print if $stack =~ /(?:$among)/ && ($negated xor $stack =~ /(?:$pattern)/);
	' -- "${1:-}" "${2:-}" "$FOLDED"
}

# weight [PATTERN [AMONG]]
weight() {
	local lines
	lines=$(stacks "$@") || return
	# mawk's print gives a sum from 2^31 on with an exponent.
	awk '{ sum += $NF } END { printf "%.0f\n", sum }' <<<"$lines"
}

# fail_with_stacks MESSAGE [PATTERN [AMONG]]
fail_with_stacks() {
	echo "$1" >&2
	stacks "${@:2}" | awk '{
		n = length($0)
		print $NF "\t" (n > 500 ? substr($0, 1, 250) " ... " substr($0, n - 250) : $0)
	}' | sort -rn | sed -n 1,6p >&2
	return 1
}

# expect_none PATTERN [AMONG]
expect_none() {
	local n
	n=$(weight "$@") || return
	((n == 0)) || fail_with_stacks "$n samples match $1${2:+ among $2}, wanted none:" "$@"
}

# expect_some PATTERN [FEWEST]
expect_some() {
	local n
	n=$(weight "$1") || return
	((n >= ${2:-1})) || fail_with_stacks "$n samples match $1, wanted ${2:-1} or more. The top:"
}

# expect_share PATTERN LOWEST% HIGHEST% [AMONG]
expect_share() {
	local n total
	n=$(weight "$1" "${4:-}") && total=$(weight '' "${4:-}") || return
	local message="$n of $total samples match $1, wanted $2 to $3%."
	((100 * n <= $3 * total)) || fail_with_stacks "$message They are:" "$1" "${4:-}" || return
	((total > 0 && 100 * n >= $2 * total)) || fail_with_stacks "$message The others:" "!$1" "${4:-}"
}

# [FEWEST=N] expect_exactly AMONG STACK...: every sample that matches AMONG has one of these whole
# stacks, under any kernel frames, and each of them was seen at least FEWEST (20) times.
expect_exactly() {
	local among=$1 stack any
	shift
	printf -v any '%s|' "$@"
	expect_none "!^(?:${any%|})$KERNEL*\$" "$among" || return
	for stack; do
		expect_some "^(?:$stack)$KERNEL*\$" "${FEWEST:-20}" || return
	done
}
