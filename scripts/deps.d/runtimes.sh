# shellcheck shell=bash
# The interpreters and compilers whose frames profd names.

need 'check lint' libpython3-dev
need check pypy3:pypy3 default-jdk-headless:javac
need 'check bench' install_pythons

# Debian has one version of CPython, and conda-forge has the rest.
install_pythons() {
	local version
	for version in 3.12 3.13 3.14; do
		from_conda_forge "python$version" "bin/python$version" "python=$version" || return
	done
	from_conda_forge python3.14t bin/python3.14t 'python=3.14.*=*_cp314t'
}
