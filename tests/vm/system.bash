# The systems that a guest can be.

# shellcheck source=scripts/mmdebstrap.bash
source "$(dirname "${BASH_SOURCE[0]}")/../../scripts/mmdebstrap.bash"

# describe DISTRIBUTION-ARCH: sets distribution, arch, suites (folders of tests, beside this file),
# kernels (NAME:PACKAGE each), and repackaged (a sed script, for packages that were renamed or split).
# shellcheck disable=SC2034
describe() {
	distribution=${1%-*} arch=${1##*-} suites=(guest) repackaged=''
	case $distribution in
	bookworm) kernels=("6.1:linux-image-cloud-$arch" "6.12:linux-image-6.12-cloud-$arch") ;;
	trixie) kernels=("6.12:linux-image-cloud-$arch") ;;
	sid)
		kernels=("newest:linux-image-cloud-$arch")
		repackaged='s/libcurl3-gnutls/libcurl4-gnutls/; s/systemd-sysv/& mount/'
		;;
	*) echo "DISTRIBUTION is \"$distribution\", but must be bookworm, trixie or sid." >&2 && exit 2 ;;
	esac
	case $arch in
	amd64) [[ $distribution != trixie ]] || suites+=(containers) ;;
	arm64)
		suites+=(kinds)
		[[ $distribution != bookworm ]] || kernels[1]=6.12-16k:linux-image-6.12-arm64-16k
		;;
	*) echo "ARCH is \"$arch\", but must be amd64 or arm64." >&2 && exit 2 ;;
	esac
}

# listed FILE: the words in each suite's file of that name, if it has one.
listed() {
	local suite file
	for suite in "${suites[@]}"; do
		file=$(dirname "${BASH_SOURCE[0]}")/$suite/$1
		[[ ! -e $file ]] || sed "s/#.*//; $repackaged" "$file"
	done | xargs
}
