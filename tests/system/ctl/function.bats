#!/usr/bin/env bats
# peek and annotate.

load ../harness
load ctl

@test "peek shows callers and callees with their shares" {
	make_night
	output_is night peek serve <<-EOF
		serve: total 97.8% (4 min 30 s), self 0% (0 s)

		SHARE  OF ALL        TIME  FILE    CALLER
		 100%   97.8%  4 min 30 s  server  main

		SHARE  OF ALL        TIME  FILE       CALLEE
		55.5%   54.3%  2 min 30 s  server     pack
		33.4%   32.7%  1 min 30 s  server     parse
		11.1%   10.9%        30 s  libc.so.6  write
	EOF
	json_is '(.callees | length) == 1 and .more_callees == 2' night peek -n 1 serve
}

@test "peek counts a stack once, however often it has the call" {
	make_recording loop.profd <<-EOF
		span|100|110|0|0
		100|110|30|pid=1|main;a;b;a;b;a;b
		100|110|10|pid=1|main;a;a;a
		100|110|60|pid=2|main;c;i:a
	EOF
	json_is '(.function | .total_samples == 100 and .samples == 70) and
		([.callers[] | [.function, .total_samples]] == [["c", 60], ["main", 40], ["b", 30], ["a", 10]]) and
		([.callees[] | [.function, .total_samples]] == [["b", 30], ["a", 10]])' ctl peek a -i loop.profd
}

@test "a function is a name, a name less its parameters, or a pattern" {
	make_night
	make_hostile
	json_is '.function.function == "write"' night peek write
	says 0 'also matches, with 32.7%: parse' night peek '^pa'
	grep -q '^pack: ' stdout
	json_is '.function.samples == 100' ctl peek -i hostile.profd 'std::map<int, 漢字🔥>::operator[]'
	says 1 "no sample has a function 'nothing'" night peek nothing
	says 1 'not a regular expression' night annotate '('
	says 1 'nothing matched' night peek main --comm nobody
	says 2 'peek needs a FUNCTION' night peek
	says 2 "unexpected argument 'new'" night peek operator new
}

@test "hostile names stay text in peek, annotate and doctor" {
	make_hostile
	make_recording cut.profd <<<'100|110|5|pid=1|t:odd%FF%1B;u:x@/lib/%1B]0%3Btitle%07%FF.so'
	{
		ctl peek main -i hostile.profd
		ctl annotate amp -i hostile.profd
		ctl annotate '^bad' -i hostile.profd
		ctl doctor -i cut.profd
		ctl doctor -i cut.profd --json
	} >all 2>&1
	iconv -f utf-8 -t utf-8 all >/dev/null
	(($(grep -cF ' ]0;title ' all) == 3))
	run ! env LC_ALL=C grep -P '[\x00-\x09\x0b-\x1f]|\xc2\x9b|\xe2\x80\xae' all
}

record_copy() {
	mkdir -p src/deep
	cp "$PROGRAMS"/{inlined.c,burn.h} src/deep
	compile inlined "$PWD/src/deep/inlined.c" "$@"
	record ./inlined
}

HOT_LINE='.sections[0].rows | max_by(.total_share)'

@test "annotate puts the cost on the line, in inlined functions too" {
	record_copy -g
	json_is "(.sections[0] | .note == null and (.source | endswith(\"/src/deep/burn.h\"))) and
		([.sections[0].rows[] | select(.text | test(\"200000|asm\")).share] | add > 0.9) and
		([.sections[0].rows[].samples] | add) == .function.samples" ctl annotate spin -i out.profd
	ctl annotate outer -i out.profd --context 1 | tail -n 4 >lines
	diff -u - lines <<<'  SELF   TOTAL  LINE
                  19  {
          100%    20      inner(ms);
                  21  }'
	json_is '.sections[0].rows | length == 30' ctl annotate burn -i out.profd --context all
}

@test "annotate finds source that has moved, whatever its line ends, and says if it has changed" {
	record_copy -g
	mv src moved
	says 0 'inlined.c: No such file or directory' ctl annotate outer -i out.profd
	grep -qE '100% +0x[0-9a-f]+  inlined.c:20$' stdout

	local annotate=(ctl annotate outer -i out.profd --source-dir moved) file=moved/deep/inlined.c
	for ends in 's/\n/\r\n/g' 's/\n/\r/g' 's/^/\xef\xbb\xbf/' 's/\n$//'; do
		sed -z "$ends" "$PROGRAMS/inlined.c" >$file
		json_is "$HOT_LINE | .line == 20 and .text == \"    inner(ms);\"" "${annotate[@]}"
	done
	says 0 'newer than the binary' "${annotate[@]}"
	echo short >$file
	says 0 'shorter than the file that was compiled' "${annotate[@]}"
	rm $file && mkfifo $file
	says 0 'Cannot show' "${annotate[@]}"
}

@test "without debug information, annotate gives addresses within the function" {
	record_copy
	says 0 'There are no source lines' ctl annotate spin -i out.profd
	read -r start size _ < <(nm -S inlined | grep ' spin$')
	address=$(ctl annotate spin -i out.profd --json | jq -r "$HOT_LINE | .address")
	((address >= 0x$start && address < 0x$start + 0x$size))
}
