# ClickHouse servers on loopback, for the tests and the benchmark. Each is a directory under
# $CLICKHOUSE_HOME, and has the users default, with no password, and pusher and reader.

CLICKHOUSE_ROOT=$(realpath -m "${BASH_SOURCE[0]%/*}/../../.deps/clickhouse")
SCHEMAS=$(realpath "${BASH_SOURCE[0]%/*}/../../lib/fleet/clickhouse/schema")
PASSWORD='pa55:w0rd#x'
export no_proxy=127.0.0.1,localhost

have_clickhouse() {
	[[ -x $CLICKHOUSE_ROOT/usr/sbin/clickhouse-server ]]
}

# Below the ports that the kernel hands out, so that no client takes one while its server is down.
free_ports() {
	python3 - "$1" <<-'END'
		import random, socket, sys
		held = []
		while len(held) < int(sys.argv[1]):
		    candidate = socket.socket()
		    try:
		        candidate.bind(("127.0.0.1", random.randrange(20000, 32000)))
		        held.append(candidate)
		    except OSError:
		        pass
		print(*(s.getsockname()[1] for s in held))
	END
}

clickhouse_user() {
	echo "<$1><password>$2</password><profile>$3</profile><quota>default</quota>
		<networks><ip>127.0.0.1</ip></networks></$1>"
}

# configure_clickhouse NAME HTTP-PORT TCP-PORT SHARDS-XML
configure_clickhouse() {
	local home=$CLICKHOUSE_HOME/$1
	mkdir -p "$home"
	echo "http://127.0.0.1:$2" >"$home/url"
	cat >"$home/config.xml" <<-END
		<yandex>
		<logger><level>warning</level><console>1</console></logger>
		<listen_host>127.0.0.1</listen_host><http_port>$2</http_port><tcp_port>$3</tcp_port>
		<path>$home/data/</path><tmp_path>$home/tmp/</tmp_path><timezone>Asia/Tokyo</timezone>
		<mark_cache_size>268435456</mark_cache_size><keep_alive_timeout>1</keep_alive_timeout>
		<compression><case><method>zstd</method></case></compression>
		<remote_servers><profd>$4</profd></remote_servers>
		<profiles><default/><reader><readonly>1</readonly></reader></profiles>
		<quotas><default/></quotas>
		<users>
		$(clickhouse_user default '' default)
		$(clickhouse_user pusher "$PASSWORD" default)
		$(clickhouse_user reader "$PASSWORD" reader)
		</users>
		</yandex>
	END
}

url_of() {
	cat "$CLICKHOUSE_HOME/$1/url"
}

# [DATABASE=profd] sql NAME STATEMENT
sql() {
	curl --silent --show-error --fail-with-body --data-binary "$2" \
		"$(url_of "$1")/?database=${DATABASE:-profd}"
}

start_clickhouse() {
	local home=$CLICKHOUSE_HOME/$1 libraries=$CLICKHOUSE_ROOT/usr/lib deadline=$((SECONDS + 30))
	LD_LIBRARY_PATH=$libraries:$libraries/x86_64-linux-gnu \
		"$CLICKHOUSE_ROOT/usr/sbin/clickhouse-server" --config-file="$home/config.xml" \
		>>"$home/log" 2>&1 </dev/null 3>&- &
	echo $! >"$home/pid"
	disown $!
	until DATABASE=system sql "$1" 'SELECT 1' >/dev/null 2>&1; do
		((SECONDS < deadline)) || ! cat "$home/log" || return
		sleep 0.05
	done
}

# It gets no time to finish anything, as in a crash.
kill_clickhouse() {
	local file=$CLICKHOUSE_HOME/$1/pid pid
	[[ -e $file ]] || return 0
	pid=$(<"$file")
	rm "$file"
	kill -KILL "$pid"
	while grep -qsE '^State:\s+[^Z[:space:]]' /proc/"$pid"/task/*/status; do sleep 0.02; done
}

# run_schema NAME DATABASE FILE: HTTP takes one statement at a time.
run_schema() {
	local statement
	DATABASE=system sql "$1" "CREATE DATABASE IF NOT EXISTS $2"
	while read -r -d ';' statement; do
		DATABASE=$2 sql "$1" "$statement" || return
	done < <(sed 's/--.*//' "$SCHEMAS/$3")
}

# start_cluster NAME...: a shard each. The database profd spans them, and solo is on one node.
start_cluster() {
	local ports shards='' name i
	read -ra ports < <(free_ports $((2 * $#)))
	for ((i = 0; i < $#; i++)); do
		shards+="<shard><replica><host>127.0.0.1</host><port>${ports[2 * i + 1]}</port></replica></shard>"
	done
	i=0
	for name; do
		configure_clickhouse "$name" "${ports[i]}" "${ports[i + 1]}" "$shards"
		start_clickhouse "$name" && run_schema "$name" profd_shard tables.sql &&
			run_schema "$name" profd distributed.sql && run_schema "$name" solo tables.sql || return
		i=$((i + 2))
	done
}
