#!/usr/bin/env bats
# profctl top -f, and the progress line, on a real terminal.

load ../harness
load ctl
load ../terminal

teardown() {
	close_terminal
	harness_teardown
}

open_night() {
	make_night
	open_terminal 100 24 'profctl top -f -i night.profd'
	shows deflate
}

@test "the table ranks by self or total, and sorts by name" {
	open_night
	shows '▾SELF +TOTAL +CORES +FILE +FUNCTION\n +54.3% +54.3% +0.167 +█{12} +libz.so.1 +deflate\n +32.7% .* parse$'
	press t
	shows '▾TOTAL.*\n +97.8% +0.300 .* serve < 2 callers\n.* deflate < 1 caller$'
	press / m a i n
	shows '97.8% .* main$'
	press Escape
	shows 'serve < 2 callers'
	press s
	shows '▾FUNCTION\n.*\[truncated]\n.* _start\n.* deflate$'
	press q
	shows '\Aexit 0$'
}

@test "it lists processes, threads, units and files" {
	open_night
	press 2
	shows 'PID +COMM\n +65.3% .* 110 +api\n +32.6% .* 100 +api\n +2.2% .* 200 +db$'
	press 3
	shows ' 10.9% .* 101 +api +io$'
	press Tab
	shows 'UNIT\n +97.8% .* api.service\n +2.2% .* -$'
	press Tab
	shows '54.3% .* /lib/libz.so.1$'
	press Enter
	shows '› file /lib/libz.so.1\n.*\n.* deflate\n\n'
}

@test "Enter leads from a thread to its functions and their callers, and Esc leads back" {
	open_night
	press 3 Down Down Enter
	shows '› tid 101 › comm api › thread io\n.*\n +100% +100% .* vfs_write$'
	hides deflate
	press Enter
	shows 'Called by\n +100% .* write\n This function, 100% in its own code\n.* vfs_write$'
	press Up Enter Up Enter
	shows 'calls of serve\n(.*\n)+ Calls\n +100% .* write$'
	press Left Left Left Left
	shows 'TID +COMM +THREAD'
}

@test "the filter takes any text, and Esc drops it" {
	open_night
	press / P A R x BSpace
	shows 'FUNCTION\n.* parse\n\n(.*\n)+ Filter: PAR +1 of 10 rows'
	press q
	shows 'Filter: PARq +0 of 10'
	press Escape
	shows 'deflate(.*\n)+ q quit'
	press '?'
	shows 'PgUp PgDn +move by a page'
}

@test "it follows the terminal's size, down to one cell, and scrolls" {
	open_night
	terminal resize-window -x 36 -y 5
	shows '\A +▾SELF +FUNCTION\n +54.3% +deflate$'
	press End
	shows ' \[truncated]\n q quit'
	terminal resize-window -x 1 -y 1
	press Home Enter Escape
	terminal resize-window -x 120 -y 30
	shows '█{12} +libz.so.1 +deflate$'
}

@test "hostile names stay text, and wide ones keep to their columns" {
	make_hostile
	open_terminal 110 20 'profctl top -f -i hostile.profd'
	shows ' server +std::map<int, 漢字🔥>::operator\[]\(int const&\)$'
	shows ' server +bad��� .* end$'
	shows '<b> ]0;title .so +&amp; .* %s%n$'
	[[ $(terminal display -p '#{pane_title}') != title ]]
	press 2
	shows ' 1 +a;b  \[31m$'
	press Enter / 漢
	shows '› comm a;b  \[31m\n.*\n.*漢字.*\n\n'
	terminal resize-window -x 27 -y 6
	shows ' 20.0%  std::map<int, 漢…\n\n'
}

@test "NO_COLOR leaves out every colour, and keeps the cursor" {
	open_night
	terminal capture-pane -p -e | grep -qP '\e\[[34][0-7]m'
	close_terminal
	open_terminal 100 24 'NO_COLOR=1 profctl top -f -i night.profd'
	shows deflate
	terminal capture-pane -p -e >painted
	grep -qP '\e\[(\d;)*7m.*deflate' painted
	run ! grep -P '\e\[(\d+;)*[34][0-8][;m]' painted
}

@test "keys come from the terminal when the recording comes from a pipe, and Ctrl-C restores it" {
	make_night
	open_terminal 100 24 'cat night.profd | profctl top -f -i -'
	shows deflate
	press 3
	shows ' io$'
	press C-c
	shows '^exit \d+$'
	[[ $(terminal display -p '#{alternate_on} #{cursor_flag}') == '0 1' ]]
}

@test "a pipe and a dumb terminal get plain tables" {
	make_night
	diff <(night top) <(night top -f)
	open_terminal 100 24 'TERM=dumb profctl top -f -i night.profd'
	shows 'deflate\n(.*\n)+exit 0$'
	says 2 'go with -f' night top --window 5s
	says 2 'cannot go with --since' night top -f --window 5s
	says 2 'from 100ms' ctl top -f --interval 1ms
	says 1 'the daemon is not running' ctl top -f
}

@test "into a pipe, one table follows another" {
	compile nest nest.c
	start_daemon
	in_cgroup ./nest
	[[ $(ctl top -f --interval 100ms --window 1h -n 1 | head -n 9 | grep -c ' spin$') == 3 ]]
}

@test "it follows a daemon, pauses, reaches the hot line, and outlives a restart" {
	compile nest nest.c -g
	cp nest later
	start_daemon
	open_terminal 120 30 "profctl --socket $SOCKET top -f --interval 100ms --window 1h"
	shows 'live, every 100 ms(.*\n)+.*the machine was idle'
	in_cgroup ./nest
	shows 'FUNCTION\n.* nest +spin$'
	press p
	shows PAUSED
	in_cgroup ./later
	press 3
	shows 'THREAD\n.* nest$'
	screen_lacks later
	press p
	shows ' later$'
	press 1 a
	shows 'burn.h\n(.*\n)+.*%.* for \(int i = 0; i < 200000'
	stop_daemon
	shows 'STALE\n.*the daemon is not running(.*\n)+.* 200000'
	start_daemon
	shows 'live, every'
}

@test "slow work shows progress on a terminal, and leaves no trace" {
	start_daemon
	kill -STOP "$(worker | tee worker)"
	open_terminal 100 24 "profctl --socket $SOCKET top"
	shows '\A. Asking profd \d+ s$'
	kill -CONT "$(<worker)"
	shows '\A20\d\d-(.*\n)+exit 0$'
	hides Asking
}
