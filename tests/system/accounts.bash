# Users for the tests. The machine gets no account: only the daemon sees these, in a mount namespace.
# shellcheck disable=SC2034

WORKER_UID=60100
PROFD_GID=60100
ALICE=60101
BOB=60102

# with_accounts [ACCOUNT]: the next start_daemon finds root and that user and group, and no other.
with_accounts() {
	echo 'root:x:0:0::/:/bin/sh' >passwd
	echo 'root:x:0:' >group
	if (($#)); then
		echo "$1:x:$WORKER_UID:$PROFD_GID::/:/bin/false" >>passwd
		echo "$1:x:$PROFD_GID:" >>group
	fi
	mkdir -p bin
	cat >bin/profd <<-END
		#!/usr/bin/env -S unshare --mount sh -e
		mount --bind '$PWD/passwd' /etc/passwd
		mount --bind '$PWD/group' /etc/group
		exec '$PROFD_BUILD/profd' "\$@"
	END
	chmod +x bin/profd
	# Other users may be unable to reach the build.
	cp "$PROFD_BUILD/profctl" bin
	PATH=$PWD/bin:$PATH
}

# as UID: the words that run a command as that user, in no other group.
as() {
	echo "setpriv --reuid $1 --regid $1 --clear-groups"
}
