#!/usr/bin/env bats
# Lines and inlined calls from Go's own table.

load ../harness
load names

export GOCACHE=$SOURCE_ROOT/.deps/go-cache

# record_stripped [LINKER-FLAGS [BUILD-FLAG...]]
record_stripped() {
	cp "$PROGRAMS/inlined.go" .
	go build -ldflags="-s -w ${1:-}" "${@:2}" -o inlined inlined.go
	record -- ./inlined
}

# expect_hot_line FUNCTION TEXT [OPTION...]: most of its time is in lines that match TEXT.
expect_hot_line() {
	profctl annotate -i out.profd --json "${@:3}" "$1" >annotated
	jq -e --arg text "$2" '[.sections[].rows[] | select(.text // "" | test($text)) | .total_share] |
		add > 0.7' annotated || fail "$1 is not spent in $2" "$(cat annotated)"
}

# expect_lines [OPTION...]
expect_lines() {
	fold_inlined
	expect_ending 'main\.main;main\.\(\*cart\)\.add_\[i\];main\.spin'
	expect_hot_line 'main\.spin' 'i < 200000|sum \+= i' "$@"
	expect_hot_line 'cart.*add' 'c\.total \+= spin' "$@"
	expect_hot_line 'main\.main' 'c\.add\(\)' "$@"
}

@test "a stripped Go program has lines and inlined calls, with or without a build ID" {
	record_stripped '-B 0x0123456789abcdef'
	expect_lines
	record_stripped -buildid=
	expect_lines
}

@test "a stripped 32-bit Go program with trimmed paths shows the source that it is given" {
	GOARCH=386 record_stripped '' -trimpath
	expect_lines --source-dir "$PWD"
}

@test "a stripped Go program's lines reach pprof" {
	record_stripped -linkmode=external -buildmode=pie
	profctl export -i out.profd -o out.pb.gz
	go tool pprof -symbolize=none -lines -traces out.pb.gz >traces
	grep -F "main.(*cart).add $PWD/inlined.go:16 (inline)" traces
	grep -F "main.main $PWD/inlined.go:21" traces
}

@test "a rebuilt Go program lends no lines" {
	record_stripped
	sed -i 's/add()/wrong()/' inlined.go
	go build -ldflags='-s -w' -o inlined inlined.go
	fold_inlined
	expect_ending 'main\.main;main\.spin'
}

@test "a stripped Go program's C has lines once its debug file is there" {
	cp -r "$PROGRAMS/cgo" "$PROGRAMS/burn.h" .
	(cd cgo && go build -buildvcs=false -o ../mixed)
	split_debug mixed
	objcopy --add-gnu-debuglink=mixed.debug mixed
	mv mixed.debug aside
	record -- ./mixed 0
	expect_hot_line 'main\.spin' 'i < 100000000|total \+= i'

	mv aside mixed.debug
	expect_hot_line 'main\.spin' 'i < 100000000|total \+= i'
	expect_hot_line burn 'spin\('
}
