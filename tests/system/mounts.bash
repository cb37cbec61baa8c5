# A tmpfs on ./mnt, which exists only in a mount namespace of the test's.

setup() {
	harness_setup
	need_sampling
	# A file there can be reached only while its program runs.
	let_profd_go_first
	mkdir mnt
	unshare --mount sh -c 'touch unshared && exec sleep 600' 3>&- &
	MOUNTER=$!
	wait_for test -e unshared
	THERE=(nsenter --target "$MOUNTER" --mount --wd)
	"${THERE[@]}" mount -t tmpfs none mnt
}

teardown() {
	[[ -z ${MOUNTER:-} ]] || kill "$MOUNTER"
	harness_teardown
}

# there SHELL-COMMAND: runs it where it is sampled, and sees the mount.
there() {
	in_cgroup "${THERE[@]}" sh -ec "$1"
}

# Until profd has done what it does with a newly mapped file before any sample needs it.
await_files() {
	wait_for status_is '.tables.file_jobs == 0' 2>/dev/null
}
