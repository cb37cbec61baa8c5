#!/usr/bin/env bats
# The page, in a real browser. The scenes are in share-page.js.

load ../harness
load ../ctl/ctl
load share

@test "the page zooms, searches, inverts, peeks, sorts, selects and compares, by mouse and by keys" {
	make_night
	night flamegraph -o page.html
	browse share-page.js explore page.html
}

@test "hostile names stay text in every part of the page" {
	make_hostile
	mv hostile.profd '<img src=x>&.profd'
	ctl flamegraph -i '<img src=x>&.profd' -o page.html
	browse share-page.js hostile page.html
}

@test "the page shows bytes, and each kind of frame in its colour" {
	make_kinds
	ctl flamegraph -i kinds.profd -e heap-alloc -o page.html
	browse share-page.js kinds page.html
}

@test "a diff is a page too" {
	make_night
	night diff --at @1700000000 -o page.html
	browse share-page.js change page.html
}

@test "the page counts every one of a million samples, and takes a stack of any depth" {
	{
		echo 'span|1000|1600|0|0'
		for i in {1..100}; do
			echo "1000|1600|9999|comm=a|main;f$i;leaf"
		done
		echo "1000|1600|100|comm=a|$(printf 'deep;%.0s' {1..20000})"
	} | make_recording million.profd
	ctl flamegraph -i million.profd -o page.html
	browse share-page.js million page.html
}
