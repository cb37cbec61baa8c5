# What the tests of profctl's reports share. Their recordings are made up, so every figure is known.

export TZ=UTC

# make_recording FILE <LINES: see tests/tools/make-recording.c.
make_recording() {
	"$PROFD_BUILD/tests/tools/make-recording" "$1"
}

# 2023-11-14 UTC: ten minutes from 22:00, five with profd off, and five after a deploy.
# A sample is 10 ms, so 6,000 in ten minutes are 0.1 cores.
make_night() {
	local api='comm=api uid=33 unit=api.service cgroup=/system.slice/api.service'
	local db='comm=db uid=70 container=abcdef012345 cgroup=/docker/abcdef012345 tier=gold'
	local before='1699999200|1699999800' after='1700000100|1700000400' serve='_start;main;serve'
	make_recording night.profd <<-EOF
		span|$before|1000|0
		span|$after|500|40
		$before|6000|pid=100 tid=100 thread=api cpu=0 $api|$serve;parse
		$before|3000|pid=100 tid=101 thread=io cpu=1 $api|$serve;write@/lib/libc.so.6;k:vfs_write
		$before|600|pid=200 tid=200 cpu=2 $db|t:no-rule;u:libdb.so+0x1a40@/lib/libdb.so
		$after|3030|pid=110 tid=110 thread=api cpu=0 $api|$serve;parse
		$after|15000|pid=110 tid=110 thread=api cpu=3 $api|$serve;pack;pack;deflate@/lib/libz.so.1
	EOF
}

# Names that are markup, terminal escapes, line ends, and not UTF-8.
make_hostile() {
	local who='100|pid=1 comm=a%3Bb%0A%1B[31m'
	make_recording hostile.profd <<-EOF
		span|100|110|0|0
		100|102|$who|main;</text><script>window.attacked=1</script>
		102|104|$who|main;]]><img src=x onerror="window.attacked=1"/>
		104|106|$who|main;&amp%3B '\\u003c \${x} %25s%25n@/lib/<b>%1B]0%3Btitle%07.so
		106|108|$who|main;bad%FF%C0%80 %EF%BF%BF%C2%9B%E2%80%AE%E2%80%A8%0D%0A%01end
		108|110|$who|main;std::map<int, 漢字🔥>::operator[](int const&)
	EOF
}

# night VERB...: about that recording.
night() {
	ctl "$@" -i night.profd
}

# json_is CONDITION COMMAND...: runs it with --json.
json_is() {
	"${@:2}" --json >out.json
	expect_json out.json "$1"
}

# output_is COMMAND... <EXPECTED
output_is() {
	"$@" >actual </dev/null
	diff -u - actual
}

# says STATUS TEXT COMMAND...: it exits with STATUS, and its stderr holds TEXT.
says() {
	local status=0
	"${@:3}" >stdout 2>stderr || status=$?
	((status == $1)) && grep -qF -- "$2" stderr && return
	fail "wanted status $1 and '$2' from: ${*:3}" "got status $status and: $(cat stderr)"
}
