#!/usr/bin/env bats
# The RPM package, $PROFD_RPM, as a file.

load ../system/harness

ask() {
	rpm --dbpath "$PWD/database" --query --package "$PROFD_RPM" "$@"
}

@test "it keeps edited settings, and owns no directory of the system's" {
	ask --queryformat '[%{FILEFLAGS:fflags} %{FILENAMES}\n]' | grep ' /etc' >settings
	[[ $(<settings) == $'cn /etc/profd-push.conf\ncn /etc/profd.conf' ]]
	ask --queryformat '[%{FILEMODES:perms} %{FILENAMES}\n]' | grep ^d >directories
	run -1 grep -vE '/profd|/\.build-id' directories
}

@test "it requires the system's libraries, and provides none" {
	ask --requires >required
	for name in libbpf.so.1 libdw.so.1 libsqlite3.so.0 systemd; do
		grep -qF "$name" required
	done
	[[ $(ask --provides) != *.so* ]]
}

@test "its scripts have no macro left, and are sound shell" {
	for tag in POSTIN PREUN POSTUN; do
		ask --queryformat "%{$tag}" >script
		grep -q systemctl script
		run -1 grep % script
		sh -n script
	done
}

@test "its programs have its version, and profile" {
	rpm2cpio "$PROFD_RPM" | cpio --quiet --extract --make-directories
	PATH=$PWD/usr/bin:$PWD/usr/sbin:/usr/bin:/usr/sbin:/bin
	[[ $(profd --version) == "profd $(ask --queryformat '%{VERSION}')"* ]]
	compile nest nest.c
	record ./nest
	expect_exactly ';spin\b' "nest;$MAIN;first;second;burn;spin"
}
