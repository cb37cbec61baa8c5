#!/usr/bin/env bats
# Which file a mapping is of: one that has changed in name only, been rewritten, or lies in an archive.
# tests/vm/guest/2-file-systems.bats has btrfs and overlayfs.
# shellcheck disable=SC2016 # the sampled shell expands these

load harness
load mounts

NEST="$MAIN;first;second;burn;spin"
OTHER="$MAIN;first;other_second;burn;spin"

# survives_changes DIRECTORY FLAG: neither the program nor its library is sampled before them.
survives_changes() {
	compile host plugin_host.c "$2"
	compile library.so library.c -shared -fPIC "$2"
	there "mkdir -p $1; mv host library.so $1"
	HZ=499 start_daemon
	spawn "${THERE[@]}" "$1/host" pauses "$1/library.so"
	local pid=$!
	wait_for is_stopped $pid
	await_files
	# A second process maps them after the change, and must not spoil them for the first.
	there "cd $1; touch host library.so; LD_PRELOAD=./library.so ./host || true
		for file in host library.so; do
			chmod g+w \$file; chown nobody \$file; ln \$file \$file.link; mv \$file \$file.old
			touch -d yesterday \$file.old
		done"
	kill -CONT $pid
	wait $pid
	fold
	FEWEST=20 expect_exactly ';spin\b' "host;$MAIN;pauses;call;enter;work;burn;spin"
}

@test "touch, chmod, chown, a new link and a new name leave a running program its stacks" {
	survives_changes app -Wl,--build-id
}

@test "they do so with no build ID" {
	survives_changes app -Wl,--build-id=none
}

@test "they do so on a mount" {
	survives_changes mnt -Wl,--build-id=none
}

compile_twins() {
	compile nest nest.c -no-pie -Wl,--build-id=none
	compile other nest.c -no-pie -Wl,--build-id=none -Dsecond=other_second
	truncate --size 64K nest other
	touch --reference nest other
}

@test "a program on a mount is rewritten in place, and keeps its size and its time" {
	compile_twins
	start_daemon
	there 'cp -p nest mnt/job; mnt/job; cp -p other mnt/job; mnt/job'
	fold
	expect_exactly ';spin\b' "job;$NEST" "job;$OTHER"
	expect_share ';other_second;' 40 60 ';spin\b'
}

@test "a program that is rewritten before the daemon looks lends the older one no names" {
	compile_twins
	start_daemon
	local pid
	pid=$(worker)
	kill -STOP "$pid"
	there 'for place in . mnt; do cp nest $place/job; $place/job 20; sleep 0.05; cat other >$place/job; done'
	kill -CONT "$pid"
	fold
	expect_some '^job;' 20
	expect_none 'other_second'
}

# make_archive [FLAG...]: $OFFSETS says where its two libraries are.
make_archive() {
	compile plugin_host plugin_host.c
	local name
	for name in one other; do
		compile $name.so member.c -shared -fPIC -nostdlib -Wl,--entry=enter -Dwork=$name "$@"
	done
	mapfile -t OFFSETS < <(python3 "$PROGRAMS/aligned_zip.py" app.apk one.so other.so)
	rm one.so other.so
}

expect_both_members() {
	expect_exactly ';spin\b' "plugin_host;$MAIN;members;enter;"{one,other}";burn;spin"
	expect_share ';other;' 35 65 ';spin\b'
}

@test "two libraries are mapped from one archive" {
	make_archive
	record ./plugin_host members app.apk "${OFFSETS[@]}"
	expect_both_members
}

@test "they have no build ID, share a page with their headers, and are older than the daemon" {
	make_archive -Wl,--build-id=none -fuse-ld=lld
	STOP=1 spawn ./plugin_host members app.apk "${OFFSETS[@]}"
	profile_once_stopped $!
	expect_both_members
}
