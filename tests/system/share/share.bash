# What the tests of exports, imports and the page share.

EVENTS=(cpu off-cpu heap-alloc page-faults)
declare -gA WEIGHTS=([cpu]=6000000000 [off-cpu]=1500000000 [heap-alloc]=2457600 [page-faults]=4200)

# Every kind of frame under every unit of event: 600 samples of each, with the weights above.
make_kinds() {
	local event who
	{
		echo 'span|100|106|0|0'
		for event in "${EVENTS[@]}"; do
			who="pid=7 tid=8 comm=app thread=io uid=33 unit=app.service tier=gold event=$event period=$((WEIGHTS[$event] / 600))"
			echo "100|103|300|$who|main;i:helper@util.h;i:inner@util.h;write@/lib/libc.so.6;k:vfs_write"
			echo "103|104|100|$who|main;j:LazyCompile;i:tiny"
			echo "104|105|100|$who|main;p:Job.run@/srv/job.py;p:Job.run@/srv/job.py"
			echo "105|106|100|$who|t:no-rule;u:libdb.so+0x1a40@/lib/libdb.so"
		done
	} | make_recording kinds.profd
}

need() {
	command -v "$1" >/dev/null || [[ -e $1 ]] || cannot_run "$1 is not installed"
}

# weight_of SELECTOR...: the total that profd reports.
weight_of() {
	ctl top --json "$@" 2>/dev/null | jq '[.. | objects | select(has("weight_unit"))][0].weight'
}

# same WHAT ACTUAL EXPECTED
same() {
	[[ $2 == "$3" ]] || fail "$1 is '$2', and not '$3'"
}

pprof() {
	need go
	GOCACHE=$SOURCE_ROOT/.deps/go-cache go tool pprof "$@"
}

# pprof_total FILE TYPE: the sum of the samples as pprof reads them, unrounded.
pprof_total() {
	pprof -top -nodecount=1 -unit="$(pprof_unit "$2")" -sample_index="$2" "$1" |
		sed -nE 's/.* of ([0-9]+)[a-zB]* total$/\1/p'
}

pprof_unit() {
	case $1 in
	cpu | off-cpu | delay) echo ns ;;
	heap-alloc | *_space) echo B ;;
	*) echo minimum ;;
	esac
}

# page_block FILE N: the JSON of what a page is about (0), or of one of its views.
page_block() {
	grep -oP 'type="text/plain">\K[^<]*' "$1" | sed -n "$(($2 + 1))p" | base64 -d | gunzip
}

# browse SCRIPT SCENE FILE
browse() {
	need chromium
	[[ ${TEST_BROWSER:-} != firefox ]] || need firefox-esr
	timeout 300 node "$SOURCE_ROOT/tests/system/browser/$1" "${@:2}" 3>&-
}
