#!/usr/bin/env bats
# Installing the last commit from its archive and from a clone.

load ../system/harness

# install_and_profile DIRECTORY: what is installed must work once the sources have gone.
install_and_profile() {
	# Without the optimiser only because that halves the wait.
	make -s -C "$1" -j"$(nproc)" CFLAGS=-O0 DESTDIR="$PWD/root" install
	rm -rf "$1"
	PATH=$PWD/root/usr/local/bin:$PWD/root/usr/local/sbin:/usr/bin:/usr/sbin:/bin
	compile nest nest.c
	CONFIG=$PWD/root/etc/profd.conf start_daemon
	in_cgroup ./nest
	fold
	expect_exactly ';spin\b' "nest;$MAIN;first;second;burn;spin"
	record ./nest
	profctl flamegraph -i out.profd -o out.svg
	grep -q second out.svg
}

@test "installed from the source archive, it profiles" {
	make -s -C "$SOURCE_ROOT" BUILD="$PWD" dist
	tar -xf profd-*.tar.gz
	install_and_profile profd-*/
}

@test "installed from a clone, it profiles" {
	git clone --quiet "file://$SOURCE_ROOT" clone
	install_and_profile clone
}
