#!/usr/bin/env bats
# profctl record. However it ends, it keeps the recording and leaves nothing else behind.
# shellcheck disable=SC2016 # the recorded shell expands these

load harness

NEST="$MAIN;first;second;burn;spin"

setup() {
	harness_setup
	compile nest nest.c
	mkdir out
	# Here, because a cgroup made under `run` would be forgotten.
	need_sampling
}

recorder() {
	in_cgroup profctl record -F "$HZ" "$@"
}

# start_recorder ARGUMENT...: in the background, as $RECORDER, until the file "started" exists.
start_recorder() {
	spawn profctl record -F "$HZ" -o out/file "$@" 2>messages
	RECORDER=$!
	wait_for test -e started
}

recorder_exits_with() {
	local status=0
	wait_for has_exited "$RECORDER"
	wait "$RECORDER" || status=$?
	cat messages
	[ "$status" -eq "$1" ]
}

expect_no_remains() {
	[ -z "$(ls -A "$TMPDIR")" ]
	[ -z "$(find "$CGROUP" -name 'profd-record*')" ]
	if member_named 'profd.*'; then
		fail "a daemon is left"
	fi
}

expect_recording() {
	expect_no_remains
	[ "$(ls -A out)" = file ]
	fold -i out/file
	expect_exactly ';spin\b' "nest;$NEST"
}

expect_old_file() {
	expect_no_remains
	[ "$(ls -A out)" = file ]
	[ "$(<out/file)" = old ]
}

@test "the recording is one finished file, which replaces an older one" {
	echo old >out/file
	run -0 recorder -o out/file -- ./nest
	expect_recording
	[[ $output == *"wrote out/file: $(weight) samples, 0 lost"* ]]
	[ "$(sqlite3 -readonly out/file 'PRAGMA journal_mode')" = delete ]
	expect_none '^profd;'
}

@test "the command has its own arguments, streams, environment and status" {
	WORD=three run -7 --separate-stderr recorder -o out/file \
		sh -c './nest; read -r line; echo "$1 $line $WORD"; exit 7' sh -o <<<two
	[ "$output" = "-o two three" ]
	expect_recording
}

@test "the command inherits no descriptor, and no blocked or ignored signal" {
	local probe='ls /proc/$$/fd; exec grep -E "^Sig(Blk|Ign)" /proc/self/status'
	in_cgroup sh -c "$probe" >plain
	recorder -o out/file -- sh -c "$probe" >recorded
	diff plain recorded
}

@test "a command that is killed gives 128 and the signal" {
	run -137 recorder -o out/file -- sh -c './nest; kill -KILL $$'
	expect_recording
}

@test "a command that cannot run gives 127 or 126, and the old file stays" {
	echo old >out/file
	run -127 recorder -o out/file -- ./missing
	[[ $output == *"cannot run ./missing: No such file"* ]]
	run -126 recorder -o out/file -- ./out
	expect_old_file
}

@test "an option that profd refuses stops all before the command runs" {
	echo old >out/file
	run -2 recorder -o out/file --unwinder fastest -- touch ran
	[[ $output == *fastest* ]]
	run -2 recorder -o out/file -e no-such-event -- touch ran
	[[ $output == *no-such-event* ]]
	[ ! -e ran ]
	expect_old_file
}

@test "a file that cannot be written stops all before the command runs" {
	run -1 recorder -o missing/file -- touch ran
	[[ $output == *"cannot write missing/file: No such file"* ]]
	run -1 recorder -o out -- touch ran
	[[ $output == *"Is a directory"* ]]
	[ ! -e ran ]
	expect_no_remains
}

@test "a command line that makes no sense is refused with its remedy" {
	run -2 profctl record -- true
	[[ $output == *"-o out.profd"* ]]
	run -2 profctl record -o out/file
	[[ $output == *"say what to record"* ]]
	run -2 profctl record -o out/file -p 12,nginx
	[[ $output == *"expected numbers"* ]]
	run -2 profctl record -o out/file --cgroup missing -p 0
	[[ $output == *"0 is no process id"* ]]
	run -2 profctl record -o out/file --cgroup missing -p 5000001-5000513
	[[ $output == *"at most 512"* ]]
	run -2 profctl record -o out/file -d soon true
	[[ $output == *duration* ]]
	run -2 profctl record -o out/file -a --cgroup missing
	[[ $output == *"cannot go with"* ]]
	run -1 profctl record -o out/file --cgroup missing -p 2147483647
	[[ $output == *"no process 2147483647"* ]]
	[ -z "$(ls -A out)" ]
}

@test "without root it says so" {
	cp "$PROFD_BUILD/profctl" .
	chown nobody out
	run -1 setpriv --reuid nobody ./profctl record -o out/file true
	[[ $output == *sudo* ]]
}

@test "without profd it says where it looked" {
	cp "$PROFD_BUILD/profctl" .
	run -1 in_cgroup ./profctl record -o out/file true
	[[ $output == *"neither in $PWD nor in $PWD/../sbin"* ]]
	expect_no_remains
}

@test "if the file cannot be written after all, the samples are kept elsewhere" {
	run -1 recorder -o out/file -- sh -c './nest; rmdir out'
	[[ $output =~ cannot\ write\ out/file.*kept\ in\ (.*)$ ]]
	fold -i "${BASH_REMATCH[1]}"
	expect_exactly ';spin\b' "nest;$NEST"
}

@test "-o - writes to a pipe, which the command's output stays out of" {
	recorder -o - -- sh -c 'echo noise; ./nest' | cat >out/file
	expect_recording
}

@test "a link or a pipe is written through, not replaced" {
	ln -s out/file link
	recorder -o link ./nest
	[ -L link ]
	expect_recording
	mkfifo pipe
	cat pipe >out/file 3>&- &
	recorder -o pipe ./nest
	wait $!
	[ -p pipe ]
	expect_recording
}

@test "-d ends the command and all that it started" {
	run -0 recorder -o out/file -d 700ms -- sh -c './nest 60000; true'
	expect_recording
	wait_for grep -q 'populated 0' "$CGROUP/cgroup.events"
}

@test "what the command leaves running goes on, even from a cgroup that it made" {
	recorder -o out/file -- sh -c '
		own=$(echo "$1"/profd-record*)
		mkdir "$own/inner"
		sleep 60 >/dev/null 2>&1 &
		echo $! | tee pid >"$own/inner/cgroup.procs"
		./nest' sh "$CGROUP"
	expect_recording
	grep -x "$(<pid)" "$CGROUP/cgroup.procs"
}

@test "SIGTERM, SIGHUP and SIGINT each end the command and keep the recording" {
	for signal in TERM HUP INT; do
		rm -f started out/file
		start_recorder sh -c './nest; touch started; sleep 60'
		kill -"$signal" "$RECORDER"
		recorder_exits_with 143
		expect_recording
	done
}

@test "Ctrl-C reaches the command once, and not the daemon" {
	cat >job <<-'END'
		trap 'echo >>interrupts' INT
		./nest
		echo ready
		until [ -e out/file ]; do sleep 0.02; done
		exit 5
	END
	run -5 in_cgroup python3 "$PROGRAMS/press_ctrl_c.py" profctl record -F "$HZ" -o out/file sh job
	[ "$(wc -l <interrupts)" -eq 1 ]
	expect_recording
}

@test "the recording does not wait for a command that ignores SIGTERM" {
	start_recorder sh -c 'trap "" TERM; ./nest; touch started; until [ -e go ]; do sleep 0.02; done; exit 3'
	kill "$RECORDER"
	wait_for test -e out/file
	touch go
	recorder_exits_with 3
	expect_recording
}

@test "if the daemon is stopped, its samples are saved, the command goes on, and it is a failure" {
	start_recorder sh -c './nest; touch started; until [ -e out/file ]; do sleep 0.02; done; touch ended'
	kill "$(pgrep --parent "$RECORDER" --exact profd)"
	recorder_exits_with 1
	grep 'lacks its end' messages
	[ -e ended ]
	expect_recording
}

@test "if the daemon is killed, what it had written is saved" {
	start_recorder sh -c 'touch started; until [ -e out/file ]; do sleep 0.02; done'
	kill -KILL "$(pgrep --parent "$RECORDER" --exact profd)"
	recorder_exits_with 1
	grep 'profd died (Killed)' messages
	wait_for grep -q 'populated 0' "$CGROUP/cgroup.events"
	expect_no_remains
	fold -i out/file
}

@test "if profctl is killed, its daemon ends" {
	start_recorder sh -c 'touch started; sleep 60'
	local daemon
	daemon=$(pgrep --parent "$RECORDER" --exact profd)
	kill -KILL "$RECORDER"
	wait_for has_exited "$daemon"
}

@test "--cgroup records what runs there, for as long as the command runs" {
	cp nest outsider
	BELOW=service spawn ./nest 60000
	wait_for member_named nest
	recorder -o out/file --cgroup "$CGROUP/service" -- ./outsider 300
	expect_recording
	expect_none '^outsider;'
}

@test "-u records a unit's cgroup and those below it" {
	local name=api-${CGROUP##*.}
	cp nest outsider
	BELOW=system.slice/$name.service/workers spawn ./nest 60000
	BELOW=system.slice/$name-2.service spawn ./outsider 60000
	wait_for member_named nest
	wait_for member_named outsider
	recorder -o out/file -u "$name" -d 500ms
	expect_recording
	expect_none '^outsider;'
}

@test "-u says when no unit matches, or several do" {
	mkdir -p "$CGROUP"/{system.slice/postgresql@{15,16}-main,{system,user}.slice/dbus}.service
	local record=(profctl record -o out/file --cgroup "$CGROUP" -d 100ms)
	run -1 "${record[@]}" -u postgresql
	[[ $output == *"no unit 'postgresql' is running"*"did you mean postgresql@15-main.service or postgresql@16-main.service?" ]]
	run -1 "${record[@]}" -u redis
	[[ $output == *"no unit 'redis' is running"*systemctl* ]]
	run -1 "${record[@]}" -u 'postgresql@*'
	[[ $output == *"matches 2 units"*@15-main.service*@16-main.service ]]
	run -1 "${record[@]}" -u dbus
	[[ $output == *"--cgroup"*"$CGROUP/system.slice/dbus.service"*"$CGROUP/user.slice/dbus.service" ]]
	run -2 "${record[@]}" -u dbus -u redis
	[[ $output == *"one unit"* ]]
	run -2 profctl record -o out/file -a -u no-such-unit
	[[ $output == *"cannot go with"* ]]
	[ -z "$(ls -A out)" ]
	"${record[@]}" -u 'postgresql@15*'
	[ -s out/file ]
}

@test "-p records one process with all its threads, until it exits" {
	compile lives lives.c
	compile library.so library.c -shared -fPIC
	BELOW=service spawn ./nest 60000
	BELOW=service STOP=1 spawn ./lives main_leaves ./library.so
	local target=$!
	wait_for is_stopped "$target"
	touch started
	start_recorder --cgroup "$CGROUP/service" -p "$target"
	wait_for grep -q 'Ctrl-C ends it' messages
	kill -CONT "$target"
	recorder_exits_with 0
	expect_no_remains
	fold -i out/file
	expect_exactly ';spin\b' "lives;$THREAD;survivor;call_library;enter;work;burn;spin"
	expect_none '!^lives;'
}

@test "-p takes a list, passes over a process that has gone, and ends with the last" {
	local name pids=()
	for name in one two three four outsider; do
		cp nest "$name"
		BELOW=service spawn sh -c 'kill -STOP $$; exec "./$0" 100' "$name"
		pids+=($!)
		wait_for is_stopped $!
	done
	touch started
	start_recorder --cgroup "$CGROUP/service" -p "${pids[0]},${pids[1]} ${pids[2]}" -p "2147483647,${pids[3]}"
	wait_for grep -q 'Ctrl-C ends it' messages
	for index in 4 3 0 2 1; do
		kill -CONT "${pids[index]}"
		wait "${pids[index]}"
	done
	recorder_exits_with 0
	grep 'no process 2147483647' messages
	fold -i out/file
	expect_exactly ';spin\b' {one,two,three,four}";$NEST"
	expect_none '^outsider;'
}

# record_family OPTION...: of a shell with a grandchild, which forks a child and an orphan later on.
record_family() {
	for name in elder child orphan outsider; do
		cp nest "$name"
	done
	mkfifo begun go orphaned finished
	cat >family <<-'END'
		( (echo >begun; read -r _ <go; exec ./elder 100); echo >finished) &
		read -r _ <finished
		./child 100
		( (read -r _ <orphaned; ./orphan 100; echo >finished) &)
		echo >orphaned
		read -r _ <finished
	END
	BELOW=service spawn sh family
	local target=$!
	read -r _ <begun
	touch started
	start_recorder --cgroup "$CGROUP/service" -p "$target" "$@"
	wait_for grep -q 'Ctrl-C ends it' messages
	BELOW=service in_cgroup ./outsider 100
	echo >go
	recorder_exits_with 0
}

@test "-p follows the descendants that there are, those that come later, and orphans" {
	record_family
	fold -i out/file
	expect_exactly ';spin\b' {elder,child,orphan}";$NEST"
	expect_none '^outsider;'
}

@test "-p counts a probe's hits in a later child, and in no outsider" {
	record_family -e "uprobe:$PWD/orphan:second" -e "uprobe:$PWD/outsider:second"
	fold -i out/file -e "uprobe:$PWD/orphan:second"
	FEWEST=1 expect_exactly . "orphan;$MAIN;first;second"
	fold -i out/file -e "uprobe:$PWD/outsider:second"
	[ ! -s "$FOLDED" ]
}

@test "-d with -p leaves the process running" {
	BELOW=service spawn ./nest 60000
	local target=$!
	wait_for member_named nest
	recorder -o out/file --cgroup "$CGROUP/service" -p "$target" -d 500ms
	expect_recording
	run ! has_exited "$target"
}

@test "-F and -e reach the daemon, and --unwinder verify reports its count" {
	run -0 recorder -o out/file -F 500 -e cpu --unwinder verify ./nest 200
	[[ $output =~ disagreed\ on\ 0\ of\ [1-9] ]]
	expect_recording
	(($(weight) > 70 && $(weight) < 200))
}
