# What the tests of names share.

# shellcheck disable=SC2034
{
	NEST='main;first;second;burn;spin'
	INLINED='main;work;outer_\[i\];inner_\[i\];burn;spin'
	NOT_INLINED='main;work;burn;spin'
}

# fold_inlined [OPTION...]: folds out.profd, with inlined frames.
fold_inlined() {
	profctl export --format folded -i out.profd "$@" >"$FOLDED"
}

# expect_ending STACK: the stacks of most samples end so.
expect_ending() {
	expect_share ";$1$KERNEL*\$" 70 100
}

# split_debug FILE: moves its symbols and DWARF to FILE.debug.
split_debug() {
	objcopy --only-keep-debug --compress-debug-sections "$1" "$1.debug"
	strip "$1"
}

# install_debug DIRECTORY FILE: copies it to its place by build ID.
install_debug() {
	local id
	id=$(readelf -n "$2" 2>/dev/null | sed -n 's/.*Build ID: //p')
	install -D "$2" "$1/.build-id/${id:0:2}/${id:2}.debug"
}

# A prefix for a command that is to see ./debug as /usr/lib/debug, and ./private as ./seen.
# shellcheck disable=SC2016,SC2034
PRIVATELY=(unshare --mount sh -ec '
	test ! -d private || mount --bind private seen
	test ! -d debug || mount --bind debug /usr/lib/debug
	exec "$@"' --)
