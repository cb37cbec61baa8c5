#!/usr/bin/env bats
# The page, in a real browser. The scenes are in tests/system/browser.
# TEST_BROWSER=firefox runs them all in Firefox.

load ../harness
load ../ctl/ctl
load share
load page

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
	TEST_BROWSER=chromium browse share-page.js change,systemTheme page.html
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

@test "callers, ranges and comparisons in the page are profctl's" {
	make_host
	ctl flamegraph -i host.profd -o page.html
	browse page-figures.js peek,ranges,keyboardRanges page.html
}

@test "a search takes names as profctl prints them, and agrees with --focus" {
	make_host
	ctl flamegraph -i host.profd -o page.html
	browse page-figures.js search page.html
}

@test "the page filters, groups, switches events and frames, and shows the incident, as profctl does" {
	make_host
	ctl flamegraph -i host.profd -o page.html
	browse page-figures.js filters,events,incident page.html
}

@test "a view can be sent, reloaded and gone back from, and keeps its zoom, its matches and its cursor in sight" {
	make_host
	ctl flamegraph -i host.profd -o page.html
	browse page-views.js links,searches,forgedLinks,zoom,matches,keyboard page.html
}

@test "a graph says what its selectors have left out" {
	make_host
	ctl flamegraph -i host.profd --comm db --focus walk -o page.html
	browse page-figures.js selected page.html
	page_block page.html 0 | jq -e '.findings == []'
	ctl flamegraph -i host.profd -u 'sh*' | grep -F "Only 9.1% of the 57.0 s in this range is here, selected by -u 'sh*'"
	ctl flamegraph -i host.profd -o whole.svg
	run -1 grep -F 'selected by' whole.svg
}

@test "pages of waits and of the heap agree with profctl" {
	make_host
	for event in off-cpu heap-live; do
		ctl flamegraph -i host.profd -e $event -o $event.html
		browse page-figures.js event $event.html
	done
	ctl flamegraph -i host.profd -e cpu-used -o used.html
	page_block used.html 0 | jq -e '.cellNs >= 5e9'
}

@test "a long history spends no width on its gaps, and its times are profctl's" {
	export TZ=Europe/Berlin
	make_week
	ctl flamegraph -i week.profd -o page.html
	browse page-figures.js gaps page.html
}

@test "the cells of rolled-up history are whole summaries" {
	make_week
	mkdir state
	"$PROFD_BUILD/tests/tools/make-history" week.profd state
	# Retention would take days.
	sqlite3 state/history.db 'DELETE FROM parts WHERE level < 2'
	ctl flamegraph -i state/history.db -S '2023-10-25 08:03:07' -U '2023-10-25 10:00' -o page.html
	browse page-figures.js rolledUp page.html
}

@test "the page and the SVG work in Firefox" {
	make_host
	ctl flamegraph -i host.profd -o page.html
	export TEST_BROWSER=firefox
	browse page-views.js links,matches page.html
	make_night
	night flamegraph -o graph.svg
	browse ctl-flamegraph.js explore graph.svg
}
