#!/usr/bin/env bats
# <profd.h>.

load ../harness
load events

@test "a thread's labels are on its samples, for --label and --by, and on no other thread's" {
	compile_user labelled labelled.c
	HZ=999 record ./labelled
	fold -i out.profd --label route=/checkout --label 'tenant=two lines'
	expect_share ';checkout;' 97 100
	fold -i out.profd --label route=/search
	expect_share ';search;' 97 100
	ctl top -i out.profd --focus '^(checkout|search|newborn|unlabelled)$' --by route,tenant,unit --json >top.json
	expect_json top.json '[.rows[].labels | [.route, .tenant]] | map(map(. // "")) | sort ==
		[["", ""], ["/checkout", "two lines"], ["/search", ""]]'
	expect_json top.json 'all(.rows[]; .labels.unit != "sshd.service")'
}

@test "a label from before profd began is seen, in a static program and through a plug-in" {
	cat >early.c <<-'END'
		#include <dlfcn.h>
		#include <profd.h>
		#include <signal.h>
		#include <time.h>
		int main(int argc, char **argv) {
			profd_set_label("route", "/early");
		#ifdef HOST
			((void (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "in_plugin"))();
		#endif
			raise(SIGSTOP);
			while (clock() < CLOCKS_PER_SEC / 10)
				;
		}
	END
	make -s -C "$SOURCE_ROOT" BUILD="$PROFD_BUILD" PREFIX="$PWD/usr" -o "$PROFD_BUILD/libprofd-heap.so" install-events
	local flags
	read -ra flags < <(PKG_CONFIG_PATH=usr/share/pkgconfig pkg-config --cflags --libs profd)
	compile static ./early.c -static "${flags[@]}"
	compile host ./early.c -DHOST "${flags[@]}"
	compile plugin.so labelled.c -DPLUGIN -shared -fPIC "${flags[@]}"
	spawn ./static
	local static=$!
	spawn ./host ./plugin.so
	local host=$!
	wait_for is_stopped "$static"
	wait_for is_stopped "$host"
	HZ=999 start_daemon
	kill -CONT "$static" "$host"
	wait "$static" "$host"
	fold --label route=/early
	expect_some '^static;' 50
	fold --label route=/early --label plugin=yes
	expect_some '^host;' 50
}

@test "the header is clean C and C++ for gcc and clang, and does nothing where profd cannot run" {
	echo '#include <profd.h>
		int main(int n, char **words) { profd_tracepoint("a", n); profd_clear_labels();
			return profd_set_label("k", words[0]) || profd_set_label("k", NULL); }' >use.c
	local compiler
	for compiler in 'gcc -std=c99' 'gcc -flto' 'clang -std=c11' 'g++ -x c++ -std=c++11' 'clang++ -x c++' \
		'musl-gcc -static' 'gcc -m32' 'gcc -DPROFD_DISABLE' 'gcc -fsanitize=address,undefined'; do
		$compiler -O2 -Wall -Wextra -pedantic -Wshadow -Werror -I"$SOURCE_ROOT/include" -o use use.c
		./use
	done
}

@test "unjoined threads go on calling it through a dlclose and the exit, 2,000 times" {
	compile_user labelled labelled.c
	compile_user plugin.so labelled.c -DPLUGIN -shared -fPIC
	[ "$(./labelled unload ./plugin.so 1700)" = 1700 ]
	HZ=999 record -e usdt:labelled:profd:turn -e usdt:plugin.so:profd:plugin ./labelled unload ./plugin.so 300 >clean
	[ "$(<clean)" = 300 ]
	fold -i out.profd -e usdt:plugin.so:profd:plugin
	expect_near '' 900 0
}
