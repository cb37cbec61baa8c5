# For a suite's prepare script, which gets the guest's compiler as CC.

source_root=$(realpath "${BASH_SOURCE[0]%/*}/../..")
programs=$source_root/tests/system/programs

# compile OUTPUT SOURCE [FLAG...]: with no frame pointers, yet each function keeps its frame and its name.
compile() {
	"$CC" -D_GNU_SOURCE -O2 -fomit-frame-pointer -fno-optimize-sibling-calls -fno-inline -fno-ipa-icf \
		-fno-ipa-cp -fno-ipa-sra -I"$source_root/include" -o "$1" "$programs/$2" "${@:3}"
}
