# shellcheck shell=bash
# The Rubies whose frames profd names.

need 'check bench' ruby ruby-dev
need versions mmdebstrap debian-archive-keyring install_other_rubies install_debian_13_ruby
need bench install_ruby_bench

install_other_rubies() {
	from_each_release ruby ruby 3.2 3.3 3.4 4.0
}

# It is stripped of more than Debian 12's, and needs its own release's libraries.
install_debian_13_ruby() {
	local root=${private:?}/rubydebian13
	[[ ! -e $root/usr/bin/ruby3.3 ]] || return 0
	rm -rf "$root"
	mmdebstrap --quiet --variant=extract --include=ruby3.3 trixie "$root"
}

install_ruby_bench() {
	from_each_release ruby ruby 3.4 && from_conda_forge rbspy bin/rbspy rbspy
}
