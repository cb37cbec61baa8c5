#!/bin/bash
# Measures the store on real recordings of python3 and g++, and on 14 days generated from them.
# The recordings and the history stay in WORK-DIRECTORY, and are made only if they are missing.
# usage: [DURATION=600] history.sh BUILD-DIRECTORY WORK-DIRECTORY
set -euo pipefail

build=$(realpath "$1")
mkdir -p "$2"
cd "$2"
bench=$build/tests/bench/history
profctl=$build/profctl

mount=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET)
own_cgroup=$mount$(sed -n 's/^0:://p' /proc/self/cgroup)
cgroup=$(mktemp -d "${own_cgroup%/}/profd-bench.XXXXXX")

stop_mix() {
	echo 1 >"$cgroup/cgroup.kill"
	while grep -q 'populated 1' "$cgroup/cgroup.events"; do sleep 0.1; done
}

clean_up() {
	[[ -z ${daemon:-} ]] || { kill "$daemon" && wait "$daemon"; } || true
	stop_mix
	rmdir "$cgroup"
}
trap clean_up EXIT

start_mix() {
	cat >mix.py <<-'END'
		import argparse, ast, difflib, inspect, json, re, zlib
		text = inspect.getsource(argparse)
		while True:
		    compile(ast.unparse(ast.parse(text)), "copy", "exec")
		    words = json.loads(json.dumps(sorted(re.findall(r"\w+", text))))
		    difflib.SequenceMatcher(None, words[:3000], words[500:3500]).ratio()
		    zlib.compress(text.encode())
	END
	cat >mix.cc <<-'END'
		#include <iostream>
		#include <map>
		#include <regex>
		int main() {
			std::map<std::string, int> counts;
			for (std::string word; std::cin >> word;)
				counts[word] += std::regex_match(word, std::regex("[a-z]+"));
			return counts.size();
		}
	END
	(
		echo 0 >"$cgroup/cgroup.procs"
		/usr/bin/python3 mix.py &
		while g++ -O2 -pipe -c mix.cc; do :; done &
	)
}

if [[ ! -e 99.profd || ! -e 999.profd ]]; then
	start_mix
	"$profctl" record -F 99 --cgroup "$cgroup" -d "${DURATION:-600}s" -o 99.profd &
	"$profctl" record -F 999 --cgroup "$cgroup" -d "${DURATION:-600}s" -o 999.profd
	wait $!
	stop_mix
fi

for hz in 99 999; do
	echo "== $hz Hz"
	rm -rf scratch && mkdir scratch
	"$bench" cost $hz.profd scratch
done

echo "== 14 days of 16 busy CPUs"
if [[ ! -d history ]]; then
	rm -rf scratch && mkdir scratch
	date +%s >history.made
	"$bench" generate 999.profd scratch
	mv scratch history
fi
"$bench" query history

echo "== The same through profd and profctl, while sampling at 999 Hz"
# On a copy, because profd goes on with retention.
rm -rf scratch && cp -r history scratch
end=$(($(cat history.made) / 3600 * 3600))
"$build/profd" --config /dev/null --socket "$PWD/socket" --state-dir "$PWD/scratch" \
	--cgroup "$cgroup" -F 999 &
daemon=$!
until "$profctl" --socket socket status >/dev/null 2>&1; do
	kill -0 "$daemon"
	sleep 0.05
done

# In ms: the user and system time of the daemon's processes.
daemon_cpu() {
	local pid
	for pid in $daemon $(pgrep -P "$daemon"); do cat "/proc/$pid/stat"; done |
		awk -v hz="$(getconf CLK_TCK)" '{ sub(/.*\) /, ""); n += $12 + $13 } END { print int(n * 1000 / hz) }'
}

# time_verb VERB SECONDS
time_verb() {
	local TIMEFORMAT='%3R %3U %3S' ago before
	for ago in 0 907 4511 9013 30029 100003 400009 1000001; do
		before=$(daemon_cpu)
		{ time "$profctl" --socket socket "$1" --no-inline -S "@$((end - ago - $2))" \
			-U "@$((end - ago))" >"$1-$2-$ago.txt" 2>&1; } 2>seconds
		awk -v daemon=$(($(daemon_cpu) - before)) \
			'{ printf "%d (%d)\n", $1 * 1000, ($2 + $3) * 1000 + daemon }' seconds
	done | sort -n | xargs echo "$1 over $2 s, in ms (and CPU time):"
}
for machine in idle full; do
	echo "With the machine $machine:"
	[[ $machine == idle ]] || start_mix
	time_verb top 3600
	time_verb top 86400
	time_verb explain 900
	time_verb explain 86400
done
"$profctl" --socket socket status --json |
	jq -r '"\(.samples.kept) samples kept meanwhile, \(.samples.lost) lost"'
