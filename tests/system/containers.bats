#!/usr/bin/env bats
# Processes that see other files and other pids than the daemon does.

load harness

NEST="$MAIN;first;second;burn;spin"
OTHER="$MAIN;first;other_second;burn;spin"
ID=4f1c9a07be5d23688d0e7a41c6b39f52a7d8e1036c4b5f9a2e8d7c60b1a3f495

setup() {
	harness_setup
	need_sampling
	mkdir one other app
	compile one/nest nest.c -no-pie -Wl,--build-id=none
	compile other/nest nest.c -no-pie -Wl,--build-id=none -Dsecond=other_second
}

# make_root DIRECTORY: adds the libraries that nest needs.
make_root() {
	ldd one/nest | grep -o '/[^ ]*' | xargs cp --parents --dereference --target-directory "$1"
}

# label_is KEY VALUE: all of nest's samples have that label.
label_is() {
	fold --comm nest
	local all
	all=$(weight)
	fold --comm nest --label "$1=$2"
	expect_exactly ';spin\b' "nest;$NEST"
	[ "$(weight)" -eq "$all" ]
}

@test "one path with other contents in another mount namespace" {
	cp one/nest app/
	record sh -c "unshare --mount sh -c 'mount --bind other app && exec app/nest' & app/nest; wait"
	expect_exactly ';spin\b' "nest;$NEST" "nest;$OTHER"
	expect_share ';other_second;' 40 60 ';spin\b'
}

@test "a file system that is mounted only for the process, and goes with it" {
	record unshare --mount sh -c 'mount -t tmpfs none app && cp one/nest app/ && exec app/nest'
	expect_exactly ';spin\b' "nest;$NEST"
}

@test "chroots with one path and other contents" {
	make_root one
	make_root other
	record sh -c 'chroot one /nest; chroot other /nest'
	expect_exactly ';spin\b' "nest;$NEST" "nest;$OTHER"
	expect_share ';other_second;' 40 60 ';spin\b'
}

@test "a root on overlayfs, whose program is then replaced in the upper layer" {
	make_root one
	mkdir scratch
	record unshare --mount sh -ec '
		mount -t tmpfs none scratch
		mkdir scratch/upper scratch/work
		mount -t overlay -o lowerdir=one,upperdir=scratch/upper,workdir=scratch/work none app
		chroot app /nest
		cp other/nest app/nest
		chroot app /nest'
	expect_exactly ';spin\b' "nest;$NEST" "nest;$OTHER"
	expect_share ';other_second;' 40 60 ';spin\b'
}

@test "two processes that are each pid 1 in a namespace" {
	record sh -c 'unshare --pid --fork one/nest & unshare --pid --fork other/nest; wait'
	expect_exactly ';spin\b' "nest;$NEST" "nest;$OTHER"
	expect_share ';other_second;' 40 60 ';spin\b'
}

@test "a container older than the daemon" {
	compile other/lives lives.c
	make_root other
	# The shell stays, because a namespace's pid 1 cannot stop itself.
	spawn unshare --mount --pid --fork sh -c 'chroot other /lives waits; true'
	wait_for member_named lives >pid
	profile_once_stopped "$(<pid)"
	expect_exactly ';spin\b' "lives;$MAIN;waits;burn;spin"
}

@test "profd itself in a pid namespace, with that namespace's pids" {
	# shellcheck disable=SC2016
	in_cgroup unshare --pid --fork --mount-proc profctl record -F "$HZ" -o out.profd -- \
		sh -c 'unshare --pid --fork other/nest; echo $$ >pid; exec one/nest'
	fold -i out.profd
	expect_exactly ';spin\b' "nest;$NEST" "nest;$OTHER"
	fold -i out.profd --pid "$(<pid)"
	expect_exactly ';spin\b' "nest;$NEST"
}

@test "a sample has its systemd unit" {
	start_daemon
	BELOW=system.slice/shop.service in_cgroup one/nest
	label_is unit shop.service
	BELOW=system.slice/mail.service/workers in_cgroup other/nest
	fold --unit mail
	expect_exactly ';spin\b' "nest;$OTHER"
}

@test "a sample has its container's id, as Docker and systemd name the cgroup" {
	start_daemon
	BELOW=system.slice/docker-$ID.scope in_cgroup one/nest
	label_is container "$ID"
}

@test "a sample has its container's id, as Kubernetes and cgroupfs name the cgroup" {
	start_daemon
	BELOW=kubepods/burstable/pod7d3c1e52-09ab-4c61-b7e4-52f1a8c09d33/$ID in_cgroup one/nest
	label_is container "$ID"
}

@test "a sample keeps its unit when the cgroup goes with the process" {
	start_daemon
	BELOW=system.slice/job.service in_cgroup one/nest 30
	rmdir "$CGROUP/system.slice/job.service"
	label_is unit job.service
}

@test "a container gets its names from its engine's files, and nothing else of them is stored" {
	local other=${ID//4/5} storage=lib/containers/storage/overlay-containers
	mkdir -p "lib/docker/containers/$other" "$storage/$ID/userdata"
	echo '{"ID": "'"$other"'", "Name": "/db", "Config": {"Env": ["TOKEN=hunter2"]}}' \
		>"lib/docker/containers/$other/config.v2.json"
	echo '{"process": {"env": ["TOKEN=hunter2"]}, "annotations": {"io.kubernetes.container.name": "api",
		"io.kubernetes.pod.name": "web-7d9", "io.kubernetes.pod.namespace": "shop"}}' \
		>"$storage/$ID/userdata/config.json"
	# shellcheck disable=SC2016,SC2034
	AHEAD_OF_ALL=(unshare --mount sh -c 'mount --bind lib /var/lib && exec "$@"' -)
	start_daemon
	BELOW=crio-$ID.scope in_cgroup true
	BELOW=docker/$other in_cgroup true
	wait_for status_is '.containers == {named: 2, unnamed: 0}'

	BELOW=crio-$ID.scope in_cgroup one/nest 30
	BELOW=docker/$other in_cgroup one/nest 30
	ctl top -e exits --comm nest --by namespace,pod,container_name --json >names.json
	expect_json names.json '[.rows[].labels | [.namespace, .pod, .container_name]] | sort ==
		[[null, null, "db"], ["shop", "web-7d9", "api"]]'
	ctl export --format pprof -e exits | zcat >exported
	grep -q web-7d9 exported
	run -1 grep -q hunter2 exported
}
