# The programs that incidents happen to. Each serve_ function returns once its server answers, on loopback.

SOURCES=$SOURCE_ROOT/tests/incidents/programs
SERVERS=$SOURCE_ROOT/.deps/servers
BUILT=$BATS_RUN_TMPDIR/built
AS_NOBODY=(setpriv --reuid nobody --regid nogroup --clear-groups)
PYTHON=/usr/bin/python3

# once FUNCTION: runs it in $BUILT, unless another of the file's cases has.
once() {
	mkdir -p "$BUILT"
	(
		cd "$BUILT" && flock 9 || exit
		[[ -e $1.done ]] || { "$1" && touch "$1.done"; }
	) 9>"$BUILT/$1.lock"
}

build_go() {
	go build -o shop "$SOURCES/shop.go"
}

build_java() {
	javac -d . "$SOURCES/Shop.java" && jar --create --file shop.jar --main-class Shop Shop*.class
}

# A copy, since the user nobody may be unable to reach the source tree.
build_database() {
	cp -a "$SERVERS" servers && install -d -o nobody database &&
		"${AS_NOBODY[@]}" servers/usr/lib/postgresql/*/bin/initdb -D database -A trust --no-sync --no-locale >/dev/null
}

free_port() {
	"$PYTHON" -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

is_listening() {
	(: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null
}

# start UNIT PROGRAM...: $! is its pid. It joins the v1 cgroup that `control` made for the unit, if any.
# It leads a session, as under systemd, which with autogroups gives it a fair share of a busy machine.
start() {
	# shellcheck disable=SC2016
	BELOW=system.slice/$1.service spawn sh -c '[ -z "$0" ] || echo 0 >"$0/cgroup.procs"; exec setsid "$@"' \
		"${V1[$1]:-}" "${@:2}" >>"$1.log" 2>&1
}

# load_from UNIT [OPTION...] {URL | COMMAND...}: see programs/load.py.
load_from() {
	start "$1" "$PYTHON" "$SOURCES/load.py" "${@:2}"
}

# serve_shop {python|go|java} [UPSTREAM-URL]: api.service, with a few visitors. Sets $SHOP and $SHOP_PID.
serve_shop() {
	local port
	[[ $1 == python ]] || once "build_$1"
	port=$(free_port)
	case $1 in
	python) start api "$PYTHON" "$SOURCES/shop.py" "$port" "${@:2}" ;;
	go) start api "$BUILT/shop" "$port" ;;
	java) start api java -Xmx1g -Xmn16m -XX:+UseSerialGC -jar "$BUILT/shop.jar" "$port" ;;
	esac
	# shellcheck disable=SC2034
	SHOP=http://127.0.0.1:$port SHOP_PID=$!
	wait_for is_listening "$port"
	load_from visitors --pause 0.2 "$SHOP/browse"
}

configure_nginx() {
	cat >web/nginx.conf <<-EOF
		daemon off; user nobody nogroup; pid nginx.pid; error_log stderr;
		events {}
		http {
			access_log off; gzip_types *;
			client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
			server { listen 127.0.0.1:${WEB##*:}; root .; $1 }
		}
	EOF
}

# serve_nginx [DIRECTIVES]: nginx.service, with /small.txt and /large.txt. Sets $WEB.
serve_nginx() {
	[[ -x $SERVERS/usr/sbin/nginx ]] || cannot_run "nginx is missing; run make deps FOR=check-incidents"
	mkdir web
	seq 2000 >web/small.txt
	seq 100000 >web/large.txt
	WEB=http://127.0.0.1:$(free_port)
	configure_nginx "${1:-}"
	start nginx "$SERVERS/usr/sbin/nginx" -e stderr -p "$PWD/web" -c nginx.conf
	NGINX_PID=$!
	wait_for is_listening "${WEB##*:}"
}

# reload_nginx DIRECTIVES
reload_nginx() {
	configure_nginx "$1"
	kill -HUP "$NGINX_PID"
}

# postgresql.service, with pgbench's tables. Its clients are then on the PATH, and find it.
serve_postgresql() {
	[[ -d $SERVERS/usr/lib/postgresql ]] || cannot_run "PostgreSQL is missing; run make deps FOR=check-incidents"
	once build_database
	cp -a "$BUILT/database" .
	PATH=$(echo "$BUILT"/servers/usr/lib/postgresql/*/bin):$PATH
	PGPORT=$(free_port)
	export PGPORT PGHOST=127.0.0.1 PGUSER=nobody PGDATABASE=postgres PGSSLMODE=disable
	start postgresql "${AS_NOBODY[@]}" postgres -D database -h "$PGHOST" -k '' -c fsync=off -c jit=off \
		-c dynamic_shared_memory_type=mmap
	DATABASE_PID=$!
	wait_for pg_isready --quiet
	pgbench --initialize --quiet 2>>postgresql.log
}

# Killed, it would leave its System V segment behind.
stop_postgresql() {
	kill -QUIT "$DATABASE_PID" && wait_for has_exited "$DATABASE_PID"
}

# query_from UNIT PGBENCH-OPTION...
query_from() {
	start "$1" pgbench --no-vacuum --select-only --time 600 "${@:2}"
}
