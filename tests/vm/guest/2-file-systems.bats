#!/usr/bin/env bats
# File systems on which a device and an inode number do not say which file is meant.

load guest

OTHER="$MAIN;first;other_second;burn;spin"

# mount_new TYPE: on ./disk
mount_new() {
	modprobe -a loop "$1"
	truncate --size 128M disk.img
	"mkfs.$1" --quiet disk.img >/dev/null
	mkdir disk
	mount -o loop disk.img disk
	at_end "umount $PWD/disk"
}

# make_twins: a snapshot's file keeps its inode number and its generation when it is written to.
make_twins() {
	mount_new btrfs
	btrfs --quiet subvolume create disk/one
	cp /mnt/nest disk/one/job
	btrfs --quiet subvolume snapshot disk/one disk/other
	cat /mnt/other_nest >disk/other/job
	[ "$(stat -c %i disk/one/job)" = "$(stat -c %i disk/other/job)" ]
}

# start_twin SUBVOLUME: each runs as /srv/job.
start_twin() {
	start_unit "$1-$BATS_SUITE_TEST_NUMBER" -p "BindPaths=$PWD/disk/$1:/srv" \
		env /srv/job "$FOREVER"
}

# sees UNIT STACK
sees() {
	eventually has_samples ';spin\b' -u "$1" "${@:3}"
	expect_exactly ';spin\b' "job;$2"
}

@test "btrfs: two programs with one path and one inode number keep their own names" {
	make_twins
	start_twin one
	start_twin other
	sees "one-$BATS_SUITE_TEST_NUMBER" "$NEST"
	sees "other-$BATS_SUITE_TEST_NUMBER" "$OTHER"

	# Now they are known only from /proc.
	systemctl restart profd
	local since
	since=@$(date +%s.%N)
	sees "one-$BATS_SUITE_TEST_NUMBER" "$NEST" -S "$since"
	sees "other-$BATS_SUITE_TEST_NUMBER" "$OTHER" -S "$since"

	xargs systemctl stop <units
	rm units undo
	umount disk
}

mount_overlay() {
	modprobe overlay
	mkdir lower upper work merged
	cp /mnt/nest lower/job
	mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none merged
	at_end "umount $PWD/merged"
}

@test "overlayfs: a program that was copied up has whole stacks" {
	mount_overlay
	chmod g+w merged/job
	[ -e upper/job ]
	start_unit copied "$PWD/merged/job" "$FOREVER"
	sees copied "$NEST"
}

@test "overlayfs: a program that is rewritten in the upper layer has its new names" {
	mount_overlay
	start_unit lower "$PWD/merged/job" "$FOREVER"
	sees lower "$NEST"
	systemctl stop lower
	rm units
	cat /mnt/other_nest >merged/job
	start_unit upper "$PWD/merged/job" "$FOREVER"
	sees upper "$OTHER"
	sees lower "$NEST"
}
