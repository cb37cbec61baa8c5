#!/usr/bin/env bats
# make install, make uninstall and the demo.

load harness

# The build under test is installed as it is, and is not made again as another variant.
make_in_root() {
	make -s -C "$SOURCE_ROOT" --old-file=all BUILD="$PROFD_BUILD" DESTDIR="$PWD/a root" \
		PREFIX=/opt/profd "$@"
}

installed_files() {
	find "a root" ! -type d -printf '%P %m\n' | LC_ALL=C sort
}

@test "install puts each file in its place, and uninstall takes them all away" {
	make_in_root install
	diff <(installed_files | grep -v /share/man/) - <<-'END'
		etc/profd-push.conf 644
		etc/profd.conf 644
		opt/profd/bin/profctl 755
		opt/profd/include/profd.h 644
		opt/profd/lib/profd/libprofd-heap.so 644
		opt/profd/lib/systemd/system/profd-push.service 644
		opt/profd/lib/systemd/system/profd.service 644
		opt/profd/lib/systemd/system/profd.socket 644
		opt/profd/lib/sysusers.d/profd-push.conf 644
		opt/profd/lib/sysusers.d/profd.conf 644
		opt/profd/sbin/profd 755
		opt/profd/sbin/profd-push 755
		opt/profd/share/bash-completion/completions/profctl 644
		opt/profd/share/bash-completion/completions/profd 644
		opt/profd/share/pkgconfig/profd.pc 644
		opt/profd/share/profd/distributed.sql 644
		opt/profd/share/profd/tables.sql 644
	END
	ls "a root"/opt/profd/share/man/{man1/profctl.1,man5/profd.conf.5,man8/profd{,-push}.8}
	grep -x ExecStart=/opt/profd/sbin/profd "a root/opt/profd/lib/systemd/system/profd.service"
	grep -x ExecStart=/opt/profd/sbin/profd-push "a root/opt/profd/lib/systemd/system/profd-push.service"
	make_in_root uninstall
	[ -z "$(installed_files)" ]
}

@test "an edited configuration outlives install and uninstall" {
	make_in_root install
	echo '# mine' >>"a root/etc/profd.conf"
	make_in_root install
	make_in_root uninstall
	[ "$(tail -n 1 "a root/etc/profd.conf")" = '# mine' ]
}

@test "the installed programs record, with no library from the checkout" {
	make_in_root install
	local prefix="$PWD/a root/opt/profd"
	ldd "$prefix/bin/profctl" "$prefix"/sbin/profd{,-push} >libraries
	run -1 grep -F "$SOURCE_ROOT" libraries
	compile nest nest.c
	PATH=$prefix/bin:/usr/bin:/bin record ./nest
	expect_exactly ';spin\b' "nest;$MAIN;first;second;burn;spin"
}

@test "the installed configuration is accepted" {
	make_in_root install
	CONFIG="$PWD/a root/etc/profd.conf" HZ='' start_daemon
	status_is '.rate.configured_hz == 99'
	run -2 profd-push --config "a root/etc/profd-push.conf"
	[[ $output == "profd-push: there is nowhere to send to"* ]]
}

@test "the demo prints gcc's hot stacks, draws them, and cleans up" {
	need_sampling
	mkdir build
	ln -s "$PROFD_BUILD"/{profd,profctl} build/
	run -0 in_cgroup env -C "$SOURCE_ROOT" scripts/demo "$PWD/build"
	[[ $output == *"== profctl query"*cc1*"build/demo.svg"* ]]
	grep -q 'toplev::main' build/demo.svg
	[ -z "$(ls -A "$TMPDIR")" ]
	[ -z "$(find "$CGROUP" -mindepth 1 -type d)" ]
	grep -q 'populated 0' "$CGROUP/cgroup.events"
}
