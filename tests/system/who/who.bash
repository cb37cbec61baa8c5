# What the tests of programs, starts and exits share.
# shellcheck disable=SC2034

PYTHON=/usr/bin/python3

# rows KEYS [SELECTOR...]: puts a line "VALUE... SAMPLES" in ./rows for each set of values.
rows() {
	${AS:-} profctl --socket "$SOCKET" top --by "$@" -n all --json |
		jq -r '.rows[] | [.labels[], .samples] | join(" ")' >rows
}

# expect_row PATTERN: for a whole line.
expect_row() {
	grep -qxE "$1" rows || fail "no row is '$1':" "$(<rows)"
}

expect_no_row() {
	! grep -qE "$1" rows || fail "a row has '$1':" "$(<rows)"
}

write_burner() {
	cat >"$1" <<-END
		import time
		end = time.process_time() + 0.1
		while time.process_time() < end: pass
	END
}
