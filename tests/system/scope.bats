#!/usr/bin/env bats
# --cgroup follows a path, as a unit's cgroup is removed and made again at each start.

load harness

setup() {
	harness_setup
	compile nest nest.c
	need_sampling
	mkdir -p "$CGROUP/slice/unit"
	CGROUP=$CGROUP/slice/unit start_daemon
}

@test "a cgroup that is made again is sampled from its first short job, and its neighbour is not" {
	cp nest neighbour
	local round
	for round in 1 2 3; do
		rmdir "$CGROUP/slice/unit"
		((round < 3)) || rmdir "$CGROUP/slice"/{other,}
		cp nest "job$round"
		BELOW=slice/unit in_cgroup "./job$round" 200
		BELOW=slice/other in_cgroup ./neighbour 50
	done
	fold
	expect_exactly ';spin\b' job{1,2,3}";$MAIN;first;second;burn;spin"
	expect_none '^neighbour;'
	status_is '.worker.restarts == 0 and .warnings == []'
}

@test "status says that it has gone, and a worker that starts meanwhile finds the next one" {
	rmdir "$CGROUP/slice/unit"
	status_is '.warnings[0] | test("cgroup has been removed")'
	kill -KILL "$(worker)"
	wait_for status_is '.worker.restarts == 1'
	mkdir "$CGROUP/slice/unit"
	wait_for status_is '.warnings == []'
	BELOW=slice/unit in_cgroup sh -c 'for _ in 1 2 3 4 5 6 7 8 9 10; do ./nest 10; done'
	fold
	expect_exactly ';spin\b' "nest;$MAIN;first;second;burn;spin"
	status_is '.worker.restarts == 1'
}
