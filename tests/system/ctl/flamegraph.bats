#!/usr/bin/env bats
# The flame graph, in a real browser. The scenes are in ctl-flamegraph.js.

load ../harness
load ctl
load ../share/share

@test "a flame graph zooms, searches and has tooltips" {
	make_night
	night flamegraph -o graph.svg
	browse ctl-flamegraph.js explore graph.svg
}

@test "a name that does not fit loses its qualifiers first" {
	make_night
	night flamegraph -o graph.svg
	browse ctl-flamegraph.js labels graph.svg
}

@test "hostile names are drawn as text, and do not run" {
	make_hostile
	mv hostile.profd '<a>&.profd'
	ctl flamegraph -i '<a>&.profd' -o graph.svg
	browse ctl-flamegraph.js hostile graph.svg
}

@test "a differential flame graph shows what grew, what went and what is noise" {
	make_night
	night diff --at @1700000000 -o graph.svg
	browse ctl-flamegraph.js change graph.svg
}

@test "a viewer that runs no script sees the frames too" {
	make_night
	night flamegraph --by unit,comm -o graph.svg
	python3 - >widths <<-EOF
		import xml.etree.ElementTree as xml
		for shape in xml.parse("graph.svg").iterfind("{*}g/{*}rect"):
		    print(shape[0].text, shape.get("y"), shape.get("width"))
	EOF
	grep -qx 'api.service (97.8%) 18 1154.4' widths
	grep -qx 'deflate (54.3%) 144 640.6' widths
}

@test "a graph with frames of every width, down to none, can be searched" {
	{
		echo 'span|100|110|0|1'
		for count in 1 3 9 27 81 243 729 2187 6561 10159; do
			echo "100|110|$count|comm=a|main;f$count;leaf"
		done
	} | make_recording slivers.profd
	ctl flamegraph -i slivers.profd -o graph.svg
	browse ctl-flamegraph.js slivers graph.svg
}

@test "a graph thousands of frames deep stays short, and its controls stay in view" {
	make_recording deep.profd <<-EOF
		span|100|110|0|0
		100|110|50|comm=a|$(printf 'deep;%.0s' {1..3000})k:leaf
		100|110|50|comm=a|Key::operator=
	EOF
	ctl flamegraph -i deep.profd -o graph.svg
	(($(grep -oPm1 '<svg .* height="\K\d+' graph.svg) < 2000))
	grep -qF '2,903 more rows' graph.svg
	browse ctl-flamegraph.js deep graph.svg
}
