#!/usr/bin/env bats
# The names of real containers, as the installed service finds them.

load guest

BOX=/var/tmp/names-root
SECRET=hunter2-of-names

setup_file() {
	mkdir -p "$BOX"/{proc,sys,dev,etc,run,tmp}
	ldd /mnt/nest | grep -o '/[^ ]*' | xargs cp --parents --dereference --target-directory "$BOX" /mnt/nest
	chmod -R a+rX "$BOX"
}

PODMAN_RUN=(podman run --network none --rootfs)

# [AS=USER] names_are JSON-LIST SELECTOR...: all those samples have [namespace, pod, container_name].
names_are() {
	as_user "${AS:-root}" profctl top -S -1h --by namespace,pod,container_name --json "${@:2}" >names.json
	[[ $(jq -c '[.rows[].labels | .namespace, .pod, .container_name]' names.json) == "$1" ]] ||
		fail "not $1:" "$(jq -c .rows names.json)"
}

# run_in_pod ID CTR-OPTION...: in the cgroup and with the annotations that containerd's CRI gives it.
run_in_pod() {
	systemctl start containerd
	at_end "ctr -n k8s.io task delete --force $1; ctr -n k8s.io container delete $1"
	ctr -n k8s.io run --detach --null-io --env "TOKEN=$SECRET" --runc-systemd-cgroup \
		--cgroup "kubepods-pod7d3c1e52_09ab.slice:cri-containerd:$1" \
		--annotation io.kubernetes.cri.sandbox-namespace=shop \
		--annotation io.kubernetes.cri.sandbox-name=web-7d9 \
		"${@:2}" --rootfs "$BOX" "$1" /mnt/nest "$FOREVER" 3>&-
}

@test "names: podman's containers, one older than profd and one that is removed at once" {
	systemctl stop profd.service
	at_end 'podman rm --force --time 0 old'
	"${PODMAN_RUN[@]}" --detach --name old --cpus 0.5 "$BOX" /mnt/nest "$FOREVER" >id 3>&-
	systemctl start profd
	sees_nest --container old
	eventually names_are '[null,null,"old"]' -e memory --container "$(<id)"
	profctl top -S -1h --by unit | grep -F " old ($(cut -c -12 id))"

	"${PODMAN_RUN[@]}" --rm --name brief "$BOX" /mnt/nest 1 3>&-
	names_are '[null,null,"brief"]' -e exits --comm nest --container brief
}

@test "names: containerd's containers have their pod and namespace, and the worker no secret" {
	local api pause worker
	api=$(sha256sum <<<api | cut -c -64) pause=$(sha256sum <<<pause | cut -c -64)
	run_in_pod "$api" --cpus 0.5 --annotation io.kubernetes.cri.container-type=container \
		--annotation io.kubernetes.cri.container-name=api
	run_in_pod "$pause" --cpus 0.2 --annotation io.kubernetes.cri.container-type=sandbox
	sees_nest --label namespace=shop --label pod=web-7d9 --label container_name=api
	eventually names_are '["shop","web-7d9","POD"]' -e throttled --container "$pause"
	profctl top -S -1h --by unit | grep -F ' shop/web-7d9/api ('
	AS=daemon names_are '[]' --label namespace=shop

	worker=$(status_field .worker.pid)
	python3 - "$worker" "$SECRET" <<-'END'
		import contextlib, sys
		memory, found = open(f"/proc/{sys.argv[1]}/mem", "rb", 0), set()
		for fields in map(str.split, open(f"/proc/{sys.argv[1]}/maps")):
		    start, end = (int(bound, 16) for bound in fields[0].split("-"))
		    if fields[1] == "rw-p" and fields[5:] in ([], ["[heap]"]):
		        with contextlib.suppress(OSError):  # it has been freed meanwhile
		            memory.seek(start)
		            text = memory.read(end - start)
		            found |= {word for word in (b"web-7d9", b'"TOKEN=' + sys.argv[2].encode()) if word in text}
		assert found == {b"web-7d9"}, found
	END
}

@test "names: a user's container has its name, and a user cannot borrow root's" {
	local uid as_ann
	useradd --create-home ann
	uid=$(id -u ann)
	at_end "systemctl stop user@$uid.service; userdel --force --remove ann"
	systemctl start "user@$uid.service"
	as_ann=(as_user ann env HOME=/home/ann "XDG_RUNTIME_DIR=/run/user/$uid")
	cp -a "$BOX" /home/ann/box
	chown -R ann: /home/ann/box
	cd /
	"${as_ann[@]}" "${PODMAN_RUN[@]}" --detach --name mine /home/ann/box /mnt/nest "$FOREVER" 3>&-
	cd "$BATS_TEST_TMPDIR"
	AS=ann sees_nest --container mine

	at_end 'podman rm --force --time 0 roots'
	"${PODMAN_RUN[@]}" --detach --name roots --cpus 0.2 "$BOX" /mnt/nest "$FOREVER" >id 3>&-
	"${as_ann[@]}" systemd-run --quiet --user --unit "libpod-$(<id)" /mnt/other_nest "$FOREVER" 3>&-
	sees_nest --container roots
	AS=ann eventually names_are '[null,null,null]' --container "$(<id)"
	AS=ann names_are '[]' --container roots
}

@test "names: Docker's containers, whatever their image's labels claim" {
	at_end 'docker rm --force shop; systemctl stop docker.socket docker.service; rm /etc/docker/daemon.json'
	mkdir -p /etc/docker
	echo '{"iptables": false, "ip6tables": false, "bridge": "none"}' >/etc/docker/daemon.json
	systemctl start docker
	tar -C "$BOX" -c . | docker import --change 'LABEL io.kubernetes.container.name=dns' \
		--change 'LABEL io.kubernetes.pod.name=dns io.kubernetes.pod.namespace=kube-system' - box
	docker run --detach --network none --cpus 0.5 --name shop box /mnt/nest "$FOREVER" 3>&-
	sees_nest --container shop
	names_are '[null,null,"shop"]' --container shop
}
