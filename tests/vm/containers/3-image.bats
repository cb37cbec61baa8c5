#!/usr/bin/env bats
# packaging/Containerfile's image, run with what packaging/daemonset.yaml grants and nothing else.

load guest

HISTORY=$(jq -r '.spec.template.spec.volumes[] | select(.name == "history").hostPath.path' /mnt/daemonset.json)
CONTAINER='.spec.template.spec.containers[0]'

setup_file() {
	# The guest has no D-Bus.
	export CONTAINERS_CONF_OVERRIDE=$BATS_FILE_TMPDIR/containers.conf
	printf '%s\n' '[engine]' 'cgroup_manager = "cgroupfs"' 'events_logger = "none"' \
		'[containers]' 'log_driver = "k8s-file"' >"$CONTAINERS_CONF_OVERRIDE"
	systemctl stop profd.socket profd.service
	mkdir -p "$HISTORY"
	podman image exists profd || build_image
}

teardown_file() {
	rm -r "$HISTORY"
	podman rmi --all --force
	systemctl start profd.socket profd.service
}

# The stage that compiles would take too long under emulation, so the package stands in for it.
build_image() {
	cd "$BATS_FILE_TMPDIR" && mkdir package source
	cp /mnt/profd.deb package/profd_built.deb
	podman import --quiet /mnt/base.tar localhost/base
	podman build --layers=false --network=none --build-arg BASE=localhost/base --build-context package=package \
		--file /mnt/Containerfile --tag profd source
}

# pod JQ-CHANGE PODMAN-OPTION...: runs the image as the manifest says, after that change to it.
pod() {
	local options
	mkdir -p socket recordings
	jq "$1" /mnt/daemonset.json | jq -r --arg scratch "$PWD" --arg node node-7 -f /mnt/podman-options.jq >options
	mapfile -t options <options
	# Emulation makes everything dear, and profd would lower its rate to suit.
	podman run --name profd --replace "${@:2}" "${options[@]}" --cpu-budget 100
}

# without CAPABILITY...: a change for pod.
without() {
	jq -rn --args "\"$CONTAINER.securityContext.capabilities.add -= \\(\$ARGS.positional)\"" "$@"
}

# Under emulation podman's own take so long that a sample would give up waiting for its files.
has_read_files() {
	status_is '.tables | .file_loads > 0 and .file_jobs == 0'
}

# start_pod [JQ-CHANGE]
start_pod() {
	at_end 'podman logs profd; podman rm --force --time 60 profd'
	pod "${1:-.}" --detach
	eventually has_read_files
}

# refuses JQ-CHANGE TEXT
refuses() {
	run -1 pod "$1" --rm --timeout 120
	[[ $output == *"$2"* ]] || fail "with $1, it does not say \"$2\":" "$output"
}

# inside COMMAND...: as `kubectl exec` would run it.
inside() {
	podman exec profd "$@"
}

# That is too slow to poll with, so these two have the guest's own profctl ask the container.
profctl() {
	command profctl --socket socket/profd.sock "$@"
}

as_user() {
	"${@:2}"
}

# start_neighbour PODMAN-ARGUMENT...: another container, whose id it leaves in NEIGHBOUR.
start_neighbour() {
	NEIGHBOUR=$(podman run --detach --network=none --cpus 0.5 --user 1234 "$@")
	at_end "podman rm --force --time 0 $NEIGHBOUR"
}

# Its program is in the container alone, and only its own user may read it.
names_a_neighbour() {
	start_neighbour --volume /mnt/nest:/original:ro localhost/base \
		sh -c "install -m 700 /original /tmp/app && exec /tmp/app $FOREVER"
	sees_nest --label "container=$NEIGHBOUR"
	podman rm --force --time 0 "$NEIGHBOUR"
}

@test "the image names another container's functions, and its history outlives it" {
	local probe
	start_pod
	names_a_neighbour
	status_is '.scope == "" and .cpus == 2 and (.confinement | length == 4 and all(.holds))'
	mapfile -t probe < <(jq -r "$CONTAINER.readinessProbe.exec.command[]" /mnt/daemonset.json)
	inside "${probe[@]}"
	inside profctl top --label "container=$NEIGHBOUR" | grep -E ' app +spin$'
	run -1 grep -E 'missing|warning' <(podman logs profd 2>&1)

	podman stop --time 60 profd
	[ "$(podman inspect --format '{{.State.ExitCode}}' profd)" = 0 ]
	[ "$(stat -c %u:%a "$HISTORY/history.db")" = 60901:600 ]
	start_pod
	sees_nest --label "container=$NEIGHBOUR"
}

@test "the image sees the host's units, their measures and the kernel, and knows the node's name" {
	start_pod
	start_unit hosted --uid nobody /mnt/nest "$FOREVER"
	sees_nest -u hosted
	profctl top -e throttled --by cgroup -S -1h | grep ' /system.slice/hosted.service$'
	inside profctl flamegraph -u hosted -o - | grep -qF 'Flame graph of node-7'

	inside profctl record -u hosted -d 10s -o /tmp/hosted.profd
	command profctl top -i recordings/hosted.profd | grep -E ' nest +spin$'
	systemctl stop hosted
	rm units

	start_unit zeroes dd if=/dev/zero of=/dev/null bs=1M
	eventually has_samples ';vfs_read_\[k\]' -u zeroes
}

@test "the image names a host's process that has gone with its ancestors, and Node's functions in a container" {
	local worker
	start_pod
	cp /mnt/nest orphan
	worker=$(status_field .worker.pid)
	kill -STOP "$worker"
	(: && (: && (: && (./orphan 1000 && :) && :) && :) && :)
	kill -CONT "$worker"
	eventually has_samples ';main;first;second;burn;spin\b' --label comm=orphan

	start_neighbour --volume /usr:/usr:ro localhost/base node -e \
		'function crunch() { let x = 0; for (let i = 0; i < 1e6; i++) x += Math.sqrt(i); return x }
		setInterval(crunch)'
	eventually has_samples ';crunch \(' --label "container=$NEIGHBOUR"
}

@test "the image needs no SYS_ADMIN where perf_event_paranoid is 2, and then BPF and PERFMON" {
	at_end 'sysctl kernel.perf_event_paranoid=3'
	sysctl kernel.perf_event_paranoid=2
	refuses "$(without SYS_ADMIN BPF)" CAP_BPF
	refuses "$(without SYS_ADMIN PERFMON)" CAP_PERFMON
	# podman's own filter allows perf events only with SYS_ADMIN.
	start_pod "$(without SYS_ADMIN) | $CONTAINER.securityContext.seccompProfile.type = \"Unconfined\""
	names_a_neighbour
}

@test "the image refuses to run without a privilege of the manifest's, and names it" {
	local capability
	for capability in $(jq -r "$CONTAINER.securityContext.capabilities.add - [\"BPF\", \"PERFMON\", \"SYSLOG\"] | .[]" \
		/mnt/daemonset.json); do
		refuses "$(without "$capability")" "CAP_$capability"
	done
	refuses 'del(.spec.template.spec.hostPID)' 'hostPID: true'
}

@test "the image names a seccomp filter, a mask or a user namespace that keeps it from sampling" {
	local call
	for call in bpf perf_event_open; do
		jq -n --arg call "$call" \
			'{defaultAction: "SCMP_ACT_ALLOW", syscalls: [{names: [$call], action: "SCMP_ACT_ERRNO"}]}' >filter
		run -1 pod . --rm --timeout 120 --security-opt "seccomp=$PWD/filter"
		[[ $output == *"a seccomp filter denies $call(2)"* ]] || fail "$output"
	done
	run -1 pod . --rm --timeout 120 --security-opt mask=/sys/kernel
	[[ $output == *"/sys/kernel is masked"* ]] || fail "$output"
	run -1 timeout 120 unshare --user --map-root-user profd --config /dev/null
	[[ $output == *"user namespace"* ]] || fail "$output"
}

@test "the image warns without SYSLOG and the host's cgroups, and measures nothing in their place" {
	rm -f "$HISTORY"/*
	start_pod "$(without SYSLOG) | del($CONTAINER.volumeMounts[] | select(.name == \"cgroups\"))"
	names_a_neighbour
	eventually status_is '.warnings | any(test("CAP_SYSLOG")) and any(test("/sys/fs/cgroup"))'
	podman logs profd 2>&1 | grep -F /sys/fs/cgroup
	profctl top -e memory --by cgroup 2>&1 | grep 'memory was not measured'
}

@test "the image needs to be unconfined where there is AppArmor, and says so" {
	# podman makes its profile as soon as it finds the compiler.
	tar -xOf /mnt/base.tar --wildcards '*/apparmor_*.deb' | dpkg-deb --extract /dev/stdin apparmor
	at_end 'rm -r /usr/sbin/apparmor_parser /etc/apparmor.d'
	cp apparmor/usr/sbin/apparmor_parser /usr/sbin
	cp -r apparmor/etc/apparmor.d /etc
	refuses "del($CONTAINER.securityContext.appArmorProfile)" AppArmor
	start_pod
	names_a_neighbour
}
