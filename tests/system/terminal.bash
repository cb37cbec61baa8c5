# A real terminal for a test: a tmux server of its own. The test's teardown calls close_terminal.

terminal() {
	LC_ALL=C.UTF-8 tmux -u -f /dev/null -S "$BATS_TEST_TMPDIR/tmux" "$@" 3>&-
}

# open_terminal COLUMNS LINES SHELL-COMMAND: it stays open afterwards, and shows "exit STATUS".
open_terminal() {
	terminal new-session -d -x "$1" -y "$2" bash -c "trap : INT; $3; echo \"exit \$?\"; exec cat"
}

close_terminal() {
	[[ ! -S $BATS_TEST_TMPDIR/tmux ]] || terminal kill-server 2>/dev/null || true
	rm -f "$BATS_TEST_TMPDIR/tmux"
}

# press KEY...: by tmux's names.
press() {
	terminal send-keys "$@"
}

screen_has() {
	terminal capture-pane -p >screen
	LC_ALL=C.UTF-8 grep -qzP -- "(?m)$1" screen
}

screen_lacks() {
	! screen_has "$1"
}

# shows REGEX, hides REGEX: wait until it does. The regex may span lines.
shows() {
	wait_for screen_has "$1" || fail "$(cat screen)"
}

hides() {
	wait_for screen_lacks "$1" || fail "$(cat screen)"
}
