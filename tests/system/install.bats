#!/usr/bin/env bats
# make deps, make install, make uninstall and the demo.

load harness

# The build under test is installed as it is, and is not made again as another variant.
make_in_root() {
	make -s -C "$SOURCE_ROOT" --old-file=all BUILD="$PROFD_BUILD" DESTDIR="$PWD/a root" \
		PREFIX=/opt/profd "$@"
}

installed_files() {
	find "a root" ! -type d -printf '%P %m\n' | LC_ALL=C sort
}

# asked_for ARGUMENT...: what `make deps` would install on a bare machine, one a line. It runs on a
# copy, with nothing on the PATH but installers that only take notes, and makes no other goal.
asked_for() {
	local bare=$BATS_TEST_TMPDIR/bare name
	if [[ ! -d $bare ]]; then
		mkdir -p "$bare/bin"
		cp -r "$SOURCE_ROOT"/{Makefile,scripts} "$bare"
		for name in make env dirname head mktemp rm grep awk true; do
			ln -s "$(type -P "$name")" "$bare/bin"
		done
		for name in apt-get micromamba npm sudo; do
			printf '#!/bin/sh\nprintf "%%s\\n" "$@" >>"%s"\n' "$bare/notes" >"$bare/bin/$name"
			chmod +x "$bare/bin/$name"
		done
	fi
	: >"$bare/notes"
	PATH=$bare/bin make -s -C "$bare" MAKE=true deps "$@" >/dev/null 2>&1 || return
	grep -vE '^[-/]|^(apt-get|env|update|install|download|create|conda-forge)$|^(APT|DPkg|DEBIAN)' \
		"$bare/notes" | LC_ALL=C sort -u
}

@test "for the build, the demo or an install, deps brings the Build-Depends and a compiler alone" {
	asked_for >build
	local goal
	for goal in all demo install; do
		diff build <(asked_for "$goal")
	done
	# bpftool may be found in /usr/sbin, whatever the PATH.
	diff <(grep -vx bpftool build) <({
		printf '%s\n' gcc libc6-dev binutils elfutils=0.194
		sed -nE '/^Build-Depends:/,/^[A-Z]/s/^ ([^ ,:]+).*/\1/p' "$SOURCE_ROOT/debian/control" |
			sed -E '/^(debhelper|dh-|bpftool)/d; s/pkgconf/pkg-config/'
	} | LC_ALL=C sort)
}

@test "each other goal brings its own packages, and not the others'" {
	asked_for >build
	[ "$(asked_for check-sim | grep -vxFf build)" = libcmocka-dev ]
	local goal wanted marks='chromium|clickhouse-server|debhelper|lintian|e2fsprogs|shellcheck'
	marks+='|bats|libclang-rt-dev|python=3.13|rustc'
	while read -r goal wanted; do
		asked_for "$goal" >asked
		run -1 grep -vxFf asked build
		[ "$(grep -xE "$marks" asked | xargs)" = "$wanted" ] || fail "$goal: $(xargs <asked)"
	done <<-'END'
		check bats chromium libclang-rt-dev python=3.13 rustc
		check-fleet bats clickhouse-server
		check-fuzz libclang-rt-dev
		check-package bats debhelper lintian
		check-vm debhelper e2fsprogs
		lint shellcheck
		bench python=3.13 rustc
		soak bats
		deb debhelper
	END
}

@test "CI installs for every step that it takes" {
	local declared steps
	declared=$(sed -n "s/^step deps FOR='\(.*\)'$/\1/p" "$SOURCE_ROOT/.ci/run")
	mapfile -t steps < <(grep -oP '\bstep (-s )?\K[a-z][a-z-]+' "$SOURCE_ROOT/.ci/run")
	[[ ${steps[*]} == *lint*check-vm* ]]
	asked_for FOR="$declared" >asked
	grep -qx e2fsprogs asked
	diff asked <(asked_for "${steps[@]}")
}

@test "the packages, the manifest and the changes all have the programs' version" {
	local version
	version=$(profctl --version | cut -d ' ' -f 2)
	cd "$SOURCE_ROOT"
	[[ $(head -n 1 debian/changelog) == "profd ($version) "* ]]
	grep -qx "Version: *$version" packaging/profd.spec
	grep -qx " *app.kubernetes.io/version: $version" packaging/daemonset.yaml
	grep -q "^## $version " CHANGELOG.md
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
		opt/profd/share/profd/expire.sql 644
		opt/profd/share/profd/replicated.sed 644
		opt/profd/share/profd/retention.sql 644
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
	need_sampling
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
