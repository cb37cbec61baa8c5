# The recordings of the page's tests.

# Two minutes of a host, from a moment that is no whole second. From 22:01:30, api is busy compressing.
make_host() {
	local api='comm=api unit=api.service cgroup=/system.slice/api.service program=api pid=10'
	local db='comm=db unit=db.service cgroup=/system.slice/db.service program=db pid=20 thread=db'
	local shop='comm=python3 unit=shop.service cgroup=/system.slice/shop.service program=shop.py pid=30 thread=python3'
	local start=1699999200.63 half=1699999260 onset=1699999290 end=1699999320 python=@/usr/bin/python3.11
	local all="$start|$end" long
	long="std::map<$(printf 'std::basic_string<char>, %.0s' {1..12})int>::find"
	make_recording host.profd <<-EOF
		span|$all|0|0
		$all|700|$api thread=api route=/cart'%3B%20echo|main;serve;Key::operator=
		$all|60|$api thread=api route=/home|main;serve;Less::operator()
		$all|130|$api thread=api|main;serve;$long
		$all|410|$api thread=io|main;serve;write@/lib/libc.so.6;k:vfs_write
		$all|50|$api thread=io|main;serve;k:vfs_writev
		$all|90|$api thread=api|main;j:Cart.total
		$all|1|$api thread=api|main;needle_thin
		$onset|$end|3000|$api thread=api|main;serve;deflate@/lib/libz.so.1
		$start|$half|300|$db|main;walk;walk;walk;mix
		$start|$half|170|$db|main;walk;visit;walk;visit;walk
		$start|$half|40|$db|main;visit;walk;mix;mix
		$all|230|$db|main;vacuum
		$all|2|$db|main;$(printf 'down;%.0s' {1..80})needle_deep
		$all|520|$shop|_start$python;Py_RunMain$python;p:render@/srv/shop.py;_PyEval_EvalFrameDefault$python
		$all|300|$api thread=api event=off-cpu wait=lock|main;serve;lock
		$half|$end|900|$db event=off-cpu wait=lock|main;commit;lock
		$all|500|$db event=off-cpu wait=disk|main;commit;k:io_schedule
		$all|5000|$db event=off-cpu wait=idle|main;poll
		$all|400|$api thread=api event=heap-alloc period=4096|main;serve;grow
		$half|$end|100|$db event=heap-alloc period=8192|main;cache
		$half|$half|7|$db event=heap-live period=8192|main;cache
		1699999315|1699999315|90|$db event=heap-live period=8192|main;cache
		1699999315|1699999315|30|$db event=heap-live period=8192|main;index
		1699999205|$onset|17|event=cpu-used period=1100000000|
		$onset|$end|6|event=cpu-used period=6000000000|
		1699999205|$onset|17|$api event=cpu-used period=600000000|
		$onset|$end|6|$api event=cpu-used period=5600000000|
		$onset|$end|6|event=throttled period=200000000|
		1699999205|$end|23|event=io-stall period=1000|
		1699999205|$end|23|event=memory period=3000000000|
	EOF
}

# Two hours each of 25, 28 and 31 October 2023, from 08:00 UTC.
make_week() {
	local day from
	for day in 0 1 2; do
		from=$((1698220800 + day * 259200))
		echo "span|$from|$((from + 7200))|0|0"
		echo "$from|$((from + 7200))|7200|comm=api unit=api.service|main;serve"
		echo "$((from + 3600))|$((from + 7200))|7200|comm=db unit=db.service|main;job$day"
	done | make_recording week.profd
}
