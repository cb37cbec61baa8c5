#!/usr/bin/env bats
# annotate shows a file's text only if it is the code that ran.

load ../harness
load ctl

PYTHON=/usr/bin/python3

# write_app FILE MARK: all versions have one shape, so that only the mark tells them apart.
write_app() {
	mkdir -p "${1%/*}"
	cat >"$1" <<-EOF
		import os, signal, sys, time
		def hot():
		    end = time.process_time() + 0.05
		    while time.process_time() < end: sum(range(999))  # $2
		if "wait" in sys.argv: os.kill(os.getpid(), signal.SIGSTOP)
		if "fork" in sys.argv and os.fork(): sys.exit(os.wait()[1])
		hot()
		if "stay" in sys.argv: os.kill(os.getpid(), signal.SIGSTOP)
	EOF
}

write_c() {
	cat >"$1" <<-EOF
		${3:-}void hot(void) {
		    for (int i = 0; i < 100000000; i++) __asm__ volatile(""); /* $2 */
		}
		int main(void) { hot(); }
	EOF
}

# A process's start is known to 10 ms, and a file's times to a tick.
let_the_clock_move() {
	sleep 0.03
}

# text_has MARK [OPTION...]
text_has() {
	json_is "[.sections[] | .note, (.rows[].text | scan(\"mark-[a-z]+\"))] == [null, \"$1\"]" \
		ctl annotate hot "${@:2}"
}

# text_is_withheld REASON [OPTION...]: the lines still have their figures.
text_is_withheld() {
	json_is "(.sections | length > 0 and all(.note | contains(\"$1\"))) and
		([.sections[].rows[]] | all(.text == null and .line > 0)) and
		([.sections[].rows[].total_samples] | add) == .function.total_samples" ctl annotate hot "${@:2}"
}

@test "a script shows until it is replaced, even by one of its size and time" {
	write_app ./app.py mark-old
	write_app ./next.py mark-new
	touch -r app.py next.py
	record $PYTHON app.py
	text_has mark-old -i out.profd
	ctl export -i out.profd -o copy.profd
	text_has mark-old -i copy.profd

	mkdir saved && cp app.py saved
	cp -p next.py app.py
	text_is_withheld 'changed since the process started' -i out.profd
	says 0 'nothing proves' ctl annotate hot -i out.profd --source-dir saved
	grep -q mark-old stdout
	sed -i s/hot/cold/ saved/app.py
	text_is_withheld 'do not fit' -i out.profd --source-dir saved
}

@test "a link or a directory that is switched to an older release is a change" {
	write_app 1/app.py mark-one
	write_app 2/app.py mark-two
	ln -s 2 current
	record $PYTHON "$PWD/current/app.py"
	text_has mark-two -i out.profd
	ln -sfn 1 current
	text_is_withheld 'changed since' -i out.profd

	record $PYTHON "$PWD/2/app.py"
	touch 2/other other
	text_has mark-two -i out.profd
	mv 2 3 && mv 1 2
	text_is_withheld 'changed since' -i out.profd
}

@test "a fork runs what its parent read, whether or not profd saw that start" {
	write_app ./app.py mark-old
	spawn $PYTHON app.py wait fork
	local early=$!
	wait_for is_stopped $early
	start_daemon
	spawn $PYTHON app.py wait fork
	local late=$!
	wait_for is_stopped $late
	let_the_clock_move
	write_app ./app.py mark-new
	let_the_clock_move
	kill -CONT $early $late
	wait $early $late
	text_is_withheld 'changed since'

	in_cgroup $PYTHON app.py
	json_is '[.sections[] | [.note != null, ([.rows[].text // "" | scan("mark-[a-z]+")])]] | sort ==
		[[false, ["mark-new"]], [true, []]]' ctl annotate hot
}

@test "a script that is written just before the exec is the one that ran" {
	write_app ./next.py mark-new
	record -- sh -c "sleep 0.05; cp next.py app.py; exec $PYTHON app.py"
	text_has mark-new -i out.profd
}

@test "a container's script comes from the container, and never from the host" {
	write_app srv/app.py mark-host
	write_app image/app.py mark-guest
	start_daemon
	spawn unshare --mount sh -c "mount --bind image srv && exec $PYTHON $PWD/srv/app.py stay"
	local guest=$!
	wait_for is_stopped $guest
	text_has mark-guest
	kill -CONT $guest
	wait $guest
	text_is_withheld 'as in a container'
}

@test "another host's script is not this one's, nor is one whose samples do not say" {
	write_app ./app.py mark-here
	in_cgroup unshare --uts sh -c "hostname elsewhere && profctl record -F $HZ -o out.profd $PYTHON app.py"
	text_is_withheld 'another host' -i out.profd
	ctl export -i out.profd -o out.pprof
	text_is_withheld 'no checksum and no binary' -i out.pprof
}

@test "compiled source shows until it is newer than its binary" {
	write_c app.c mark-old
	compile app ./app.c -g
	record ./app
	text_has mark-old -i out.profd

	write_c next.c mark-new
	touch -r app.c next.c
	cp -p next.c app.c
	text_is_withheld 'changed since the binary was built' -i out.profd
	let_the_clock_move
	touch app
	text_is_withheld 'changed since the binary was built' -i out.profd

	write_c app.c mark-new $'\n'
	cp app copy && mv copy app
	text_is_withheld 'do not fit' -i out.profd
}

@test "a checksum decides, whatever the times say" {
	write_c app.c mark-old
	COMPILER=clang compile app ./app.c -gdwarf-5
	record ./app
	sed -i 's/$/\r/' app.c
	text_has mark-old -i out.profd

	write_c app.c mark-new
	cp app copy && mv copy app
	text_is_withheld checksum -i out.profd
	text_is_withheld checksum -i out.profd --source-dir .
}

@test "a container's binary does not vouch for the host's source" {
	mkdir srv image
	write_c srv/app.c mark-host
	write_c image/app.c mark-guest
	sed -i 's/hot(); }/hot(); raise(SIGSTOP); }/' image/app.c
	compile image/app "$PWD/image/app.c" -g -include signal.h -fdebug-prefix-map="$PWD/image=$PWD/srv"
	start_daemon
	spawn unshare --mount sh -c "mount --bind image srv && exec srv/app"
	wait_for is_stopped $!
	text_has mark-guest
	rm image/app.c
	text_is_withheld 'as in a container'
}

@test "a download's time vouches for nothing" {
	write_c app.c mark-old
	compile full ./app.c -g
	strip -g full -o app
	record ./app
	write_c app.c mark-new
	local id
	id=$(readelf -n app | sed -n 's/.*Build ID: //p')
	install -D full "server/buildid/$id/debuginfo"
	DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache \
		text_is_withheld 'no checksum and no binary' -i out.profd --debuginfod
}
