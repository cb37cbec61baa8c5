#!/usr/bin/env bats
# Histories and recordings that are damaged, packed, read-only or too detailed.

load harness
load ctl/ctl

teardown() {
	! mountpoint -q frozen || umount frozen
	harness_teardown
}

# flip_block FILE ID: changes one bit of that block.
flip_block() {
	python3 - "$@" <<-'EOF'
		import sqlite3, sys
		store = sqlite3.connect(sys.argv[1])
		block = bytearray(store.execute("SELECT data FROM blocks WHERE id = ?", sys.argv[2:]).fetchone()[0])
		block[len(block) // 2] ^= 1
		store.execute("UPDATE blocks SET data = ? WHERE id = ?", (block, sys.argv[2]))
		store.commit()
		store.close()
	EOF
}

@test "a flipped bit leaves a gap in a recording, and the report says so" {
	make_night
	flip_block night.profd 2
	json_is '.summary | .samples == 9600 and .sampled_ns == 600e9 and .reductions == ["damaged"]' night top
	says 0 'Some stored data is damaged' night top
	night timeline --step 5m | grep -F 'or that time is damaged'
	json_is '.summary.reductions == []' night top -U '2023-11-14 22:10'
}

@test "a recording is read with its header damaged, and when it is gzipped" {
	make_night
	gzip --keep night.profd
	json_is '.summary.samples == 27630' ctl top -i night.profd.gz
	json_is '.summary.samples == 27630' ctl timeline -i - <night.profd.gz
	printf R | dd of=night.profd conv=notrunc status=none
	json_is '.summary | .samples == 27630 and .reductions == []' night top
}

@test "the history of a killed daemon is read with its log, from a read-only file system" {
	start_daemon
	in_cgroup awk 'BEGIN { for (i = 0; i < 1e7; i++) sum += i }'
	wait_for status_is '.history | .unwritten_samples == 0 and .oldest_ns > 0' 2>/dev/null
	local samples pid
	samples=$(ctl top --json | jq .summary.samples)
	says 1 'a running profd is writing' ctl top -i "$STATE/history.db"
	pid=$(worker)
	kill -STOP "$DAEMON"
	kill -KILL "$pid"
	kill_daemon
	wait_for has_exited "$pid"
	[[ -s $STATE/history.db-wal ]]

	mkdir frozen
	mount --bind -o ro "$STATE" frozen
	json_is ".summary.samples == $samples and $samples > 50" ctl top -i frozen/history.db
}

# bats test_tags=unsanitized
@test "deep stacks that all differ are kept, and answered within max-memory with their own time" {
	compile maze maze.c
	start_daemon --max-memory 96M --cpu-budget 100%
	in_cgroup ./maze 1
	local kept asker askers=()
	kept=$(ctl status --json | jq .samples.kept)
	for asker in 1 2 3; do
		ctl top --no-inline --json >"$asker.json" 3>&- &
		askers+=($!)
	done
	for asker in 1 2 3; do
		wait "${askers[asker - 1]}"
		expect_json "$asker.json" ".summary.samples == $kept and
			any(.summary.reductions[]; . == \"folded-stacks\") and
			.rows[0].function == \"work\" and all(.rows[]; .function != \"[folded]\" or .weight == 0)"
	done
	json_is ".summary.samples == $kept" ctl timeline
	status_is '.history.dropped_samples == 0'
	(($(awk '/VmHWM/ { print $2 }' "/proc/$(worker)/status") <= 96 * 1024))
}
