# shellcheck shell=bash
# The interpreters and compilers whose frames profd names.

need 'check lint' libpython3-dev
need check pypy3:pypy3 default-jdk-headless:javac
need 'check bench' install_pythons
need check install_java_and_node install_debian_node
need versions install_other_releases install_other_pythons

# Debian has one version of CPython, and conda-forge has the rest.
install_pythons() {
	local version
	for version in 3.9 3.10 3.12 3.13 3.14 3.15; do
		from_conda_forge "python$version" "bin/python$version" "python=$version" || return
	done
	from_conda_forge python3.14t bin/python3.14t 'python=3.14.*=*_cp314t' &&
		from_conda_forge greenlet lib/python3.9/site-packages/greenlet --no-deps libstdcxx libgcc \
			'greenlet=*=py39*'
}

install_other_pythons() {
	from_each_release python python 3.8 &&
		from_conda_forge python3.13t bin/python3.13t 'python=3.13.*=*_cp313t'
}

# usage: from_each_release FOLDER-AND-PROGRAM PACKAGE VERSION...
from_each_release() {
	local version
	for version in "${@:3}"; do
		from_conda_forge "$1$version" "bin/$1" "$2=$version" || return
	done
}

# `make check` needs one of each. Debian 12's JDK has no virtual threads, and its Node no Maglev.
install_java_and_node() {
	from_each_release java openjdk 21 && from_each_release node nodejs 24
}

install_other_releases() {
	from_each_release java openjdk 8 11 17 25 && from_each_release node nodejs 18 20 22 25 26 &&
		from_each_release go go-nocgo 1.22 1.25 1.26
}

# Debian's Node is a stripped library. It is only unpacked, since another build may be installed.
install_debian_node() {
	local folder=${private:?}/nodedebian library version work
	[[ ! -e $folder/usr/bin/node ]] || return 0
	library=$(apt-cache depends libnode-dev | grep -om 1 'libnode[0-9]\+') || return
	version=$(apt-cache show --no-all-versions "$library" | sed -n 's/^Version: //p')
	work=$(mktemp -d)
	(
		cd "$work" && apt-get -qq -o APT::Sandbox::User=root download "nodejs=$version" "$library" \
			node-acorn node-cjs-module-lexer node-undici libuv1 libc-ares2 &&
			for package in *.deb; do dpkg-deb --extract "$package" root || exit; done
	) && rm -rf "$folder" && mv "$work/root" "$folder"
	rm -r "$work"
	[[ -e $folder/usr/bin/node ]]
}
