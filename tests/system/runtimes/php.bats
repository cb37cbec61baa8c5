#!/usr/bin/env bats
# PHP's frames among the native ones. VERSION is one of php.versions.

load ../harness
load ../accounts
load runtimes

VERSION=${VERSION:-debian}
# A built-in function has no file, so it passes for native.
C='(?:[^;]+(?<!\));)'
START="[^;]+;_start;$C+<module> \\(scenes\\.php\\);"
SPINNING=';spin \(scenes\.php\)$'

# Sets $PHP and $SERVER to the words that run it with no php.ini, and $OPCACHE to those that add that.
setup() {
	harness_setup
	local root=$SOURCE_ROOT/.deps/php$VERSION loader=() extension
	case $VERSION in
	debian) PHP=(/usr/bin/php) SERVER=("$root"/usr/sbin/php-fpm*) ;;
	8.4)
		local libraries=("$root"/usr/lib/*-linux-gnu)
		loader=("${libraries[0]}"/ld-linux*.so.? --library-path "${libraries[0]}")
		PHP=("$root/usr/bin/php8.4") SERVER=("$root/usr/sbin/php-fpm8.4")
		;;
	*) PHP=("$root/bin/php") SERVER=("$root/bin/php-cgi") ;;
	esac
	[[ -x ${PHP[0]} && -x ${SERVER[0]} ]] || cannot_run "there is no PHP $VERSION"
	let_profd_go_first
	BINARY=$(realpath "${PHP[0]}")
	PHP=("${loader[@]}" "${PHP[0]}" -n) SERVER=("${loader[@]}" "${SERVER[0]}" -n)
	HEADERS=$(find "$root/" -name php_version.h) HEADERS=${HEADERS%/main/*}
	extension=$(find "$root/" -name opcache.so)
	OPCACHE=(-d opcache.enable_cli=1 -d opcache.file_update_protection=0)
	[[ $VERSION == 8.5 ]] || OPCACHE+=(-d "zend_extension=${extension:-opcache}")
	cp "$SCENES/scenes.php" .
}

# chain NAME...: a pattern for these functions of scenes.php, each called by the one before. A name
# after @ is built in, and C stands for native frames.
chain() {
	local name pattern=
	for name; do
		case $name in
		C) pattern+="$C+" ;;
		@*) pattern+="${name#@};" ;;
		*) pattern+="${name//\{/[{]} \\(scenes\\.php\\);" ;;
		esac
	done
	echo "${pattern%;}"
}

# expect_scene NAME...: the samples of the first that are in spin() have this chain between the two.
expect_scene() {
	expect_exactly ";$(chain "$1" "$2").*$SPINNING" "$START$(chain "$@" spin)"
}

expect_through_c() {
	expect_scene through_c repeat Shop::order @array_map C Shop::weigh
}

# line_of TEXT
line_of() {
	grep -nF "$1" scenes.php | cut -d: -f1
}

has_names() {
	fold 2>/dev/null && grep -q 'scenes\.php' "$FOLDED"
}

# profile_scenes COMMAND...: its first scene is "settle".
profile_scenes() {
	start_daemon
	spawn "$@"
	wait_for has_names
	touch go
	wait $!
	fold
}

# expect_every_scene OPTION...
expect_every_scene() {
	local list=(through_c magic anonymous generator delegated shared iterator warning deep evaluated pattern)
	[[ $VERSION == 7.4 || $VERSION == 8.0 ]] || list+=(fiber)
	profile_scenes "${PHP[@]}" "$@" scenes.php settle "${list[@]}"
	expect_through_c
	local closure next=(repeat @Generator::next C)
	closure="$START$(chain magic repeat "{closure:$(line_of 'repeat(function')}");"
	FEWEST=3 expect_exactly ";magic .*$SPINNING" "$closure$(chain C Shop::__get spin)" \
		"$closure$(chain Shop::__call spin)" "$closure$(chain Shop::count spin)"
	expect_scene anonymous repeat class@anonymous::__invoke
	expect_scene generator "${next[@]}" produce
	expect_scene delegated "${next[@]}" forward relay relay produce
	expect_scene shared "${next[@]}" forward relay produce
	# Before 8.1, a generator is in no backtrace while it advances an iterator.
	[[ $VERSION == 7.4 || $VERSION == 8.0 ]] || next=(repeat @Generator::next forward relay C)
	expect_scene iterator "${next[@]}" Endless::current
	expect_scene warning repeat warn C handle
	expect_exactly ";deep .*$SPINNING" "$START$(chain deep);(?:$(chain descend);){901}$(chain repeat spin)"
	expect_exactly "计算.*$SPINNING" \
		"$START$(chain evaluated);<module> \\(scenes\\.php\\(\\d+\\) : eval\\(\\)'d code\\);$(chain 计算 repeat spin)"
	expect_exactly ';regular expression_\[j\]$' "$START$(chain pattern repeat find C)\w*pcre2_jit_match\w*;[^;]+"
	[[ ${list[-1]} != fiber ]] ||
		expect_exactly ";in_fiber .*$SPINNING" "[^;]+;make_fcontext;$(chain C in_fiber Shop::order @array_map C Shop::weigh spin)"
	expect_share "$TRUNCATED" 0 1 'scenes\.php'
}

@test "PHP: the layout is that of its headers" {
	gcc -w -D_GNU_SOURCE -x c -I "$SOURCE_ROOT/bpf" -I"$HEADERS"/{,main,Zend,TSRM} -o offsets "$SCENES/php_offsets.c.in"
	./offsets
}

@test "PHP: functions and lines, in order with the native frames" {
	expect_every_scene
	ctl export --format profd -o out.profd
	expect_lines spin scenes.php loop sum
}

@test "PHP: code from the tracing JIT" {
	expect_every_scene "${OPCACHE[@]}" -d opcache.jit_buffer_size=16M -d opcache.jit=tracing
}

@test "PHP: with --native-only, the function JIT's stacks are whole" {
	[[ $VERSION != 7.4 ]] || skip "it has no JIT"
	run_native_only "${PHP[@]}" "${OPCACHE[@]}" -d opcache.jit_buffer_size=16M -d opcache.jit=function scenes.php through_c
	expect_none 'scenes\.php'
	local run='execute_ex;(?:\[anonymous\];)?'
	expect_exactly 'zend_call_function.*\[anonymous\]$' \
		"[^;]+;_start;$C+zend_execute;${run}[^;]+;zend_call_function;execute_ex;\\[anonymous\\]"
	expect_share "$TRUNCATED" 0 2 '\[anonymous\]'
}

# serve OPTION...: starts one worker. conda-forge has no FPM, and php-cgi serves requests in the same way.
serve() {
	printf '%s\n' 'error_log = /dev/stderr' '[pool]' "listen = $PWD/socket" 'user = nobody' 'group = nogroup' \
		'pm = static' 'pm.max_children = 1' >fpm.conf
	if [[ ${SERVER[*]} == *fpm* ]]; then
		spawn "${SERVER[@]}" "$@" -F -y fpm.conf
	else
		spawn "${SERVER[@]}" "$@" -d cgi.force_redirect=0 -b "$PWD/socket"
	fi
	wait_for test -S socket
}

request() {
	REQUEST_METHOD=GET SCRIPT_FILENAME=$PWD/$1.php cgi-fcgi -bind -connect socket </dev/null | grep -q "page $1"
}

serves_with_names() {
	request a && has_names
}

# Their names are all of one length, so each request's get the addresses of the last one's.
expect_each_request_its_names() {
	local page
	for page in {a..f}; do
		cat >"$page.php" <<-END
			<?php
			require 'scenes.php';
			class Page_$page { static function made_$page() { for (\$i = 0; \$i < 60; \$i++) mark_$page(); } }
			function mark_$page() { return spin() + 1; }
			Page_$page::made_$page();
			echo 'page $page';
		END
	done
	serve "$@"
	start_daemon
	wait_for serves_with_names
	for page in {a..f} {a..f} {a..f}; do
		request "$page"
	done
	fold
	local file=' \(\1\.php\);'
	expect_exactly "$SPINNING" "[^;]+;_start;$C+<module> \\((.)\\.php\\);Page_\\1::made_\\1${file}mark_\\1$file$(chain spin)"
	for page in {a..f}; do
		expect_some "made_$page" 3
	done
}

@test "PHP: a server that is older than profd frees its names after each request" {
	expect_each_request_its_names -d opcache.enable=0
}

@test "PHP: a server with opcache and the function JIT" {
	expect_each_request_its_names "${OPCACHE[@]}" -d opcache.jit_buffer_size=16M -d opcache.jit=function
}

@test "PHP: under another name in a container, and deeper than is read" {
	mkdir files
	cp "$BINARY" files/shop
	make_container "$PWD/files"
	local command=("${PHP[@]}")
	command[-2]=mounted/shop
	profile_scenes "${CONTAINER[@]}" env "LD_LIBRARY_PATH=${BINARY%/*}/../lib" "${command[@]}" scenes.php settle through_c too_deep
	expect_through_c
	expect_exactly "descend.*$SPINNING" "[^;]+;_start;$C+execute_ex;(?:$(chain descend);){1020}$(chain repeat spin)"
}

has_blocked_stack() {
	fold -e off-cpu 2>/dev/null && grep -q ';nap .*wait_for_partner' "$FOLDED"
}

@test "PHP: a blocked thread" {
	make_gate
	start_daemon
	spawn "${PHP[@]}" scenes.php settle blocked
	wait_for has_names
	touch go
	wait_for has_blocked_stack
	expect_exactly ';nap .*wait_for_partner' "$START$(chain blocked @array_map C nap @fopen C)[^;]+"
}

@test "PHP: an unknown version gets no names, and doctor says why" {
	# The API number of each module.
	patch_library "${BINARY%/*}" "${BINARY##*/}" '\xa8\0\0\0\K[\s\S]{2}(?=[\x34\x35]\x01\0{8})' '\xff\xff'
	chmod +x "${BINARY##*/}"
	record "${PATCHED[@]}" "${PHP[@]}" scenes.php through_c
	expect_none 'scenes\.php'
	expect_some ';execute_ex;.*;zend_call_function;execute_ex'
	expect_unnamed_because unknown-version 'PHP 7.4 to 8.5' -i out.profd
}
