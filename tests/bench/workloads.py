"""The benchmark's workloads. Each is a shell script that keeps running until it is killed."""
import functools
import shlex
import shutil
import socket
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "tests/bench/workloads"
SERVERS = ROOT / ".deps/servers"
POSTGRES = "setpriv --reuid nobody --regid nogroup --clear-groups servers/usr/lib/postgresql/*/bin"

PYTHON = f"/usr/bin/python3 {shlex.quote(str(SOURCES / 'library.py'))}"
COMPILE = f"while :; do g++ -O2 -c {shlex.quote(str(SOURCES / 'templates.cc'))} -o /dev/null; done"

NGINX_CONFIG = """
daemon off; user nobody nogroup; pid nginx.pid; error_log stderr; worker_processes 2;
events {}
http {
    access_log off; gzip on; gzip_types *;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server { listen 127.0.0.1:%d; root .; }
}
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@functools.cache
def port(name):
    return free_port()


def await_port(number):
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", number)) == 0:
                return
        time.sleep(0.05)
    raise SystemExit("bench: a server did not start")


def pgbench():
    return f"servers/usr/lib/postgresql/*/bin/pgbench -h 127.0.0.1 -p {port('database')} -U nobody postgres"


def wrk():
    return f"wrk -t1 -c16 -H 'Accept-Encoding: gzip' http://127.0.0.1:{port('web')}/page.txt"


def shell(script, folder):
    subprocess.run(["bash", "-ec", script], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def build_program(folder, name):
    subprocess.run(["gcc", "-O2", "-D_GNU_SOURCE", f"-I{ROOT}/include", "-o", folder / name, SOURCES / f"{name}.c"],
                   check=True)
    return folder / name


def fetch_servers():
    """They are unpacked and not installed, which would start them on public addresses."""
    if (SERVERS / "usr/sbin/nginx").exists():
        return
    SERVERS.mkdir(parents=True, exist_ok=True)
    shell("""
        apt-get install -qq -y --no-install-recommends linux-perf wrk libpq5 libxml2 libxslt1.1
        server=$(apt-cache depends postgresql | grep -o 'postgresql-[0-9]\\+' | head -1)
        apt-get download -qq nginx "$server" "${server/-/-client-}" 2>/dev/null
        for package in *.deb; do dpkg-deb -x "$package" . && rm "$package"; done
    """, SERVERS)


def prepare(folder):
    """Builds what the workloads need in `folder`, where they run. Returns them by name."""
    fetch_servers()
    shutil.copytree(SERVERS, folder / "servers", symlinks=True)
    (folder / "web").mkdir()
    (folder / "web/nginx.conf").write_text(NGINX_CONFIG % port("web"))
    shutil.copy(SOURCES / "synthetic.c", folder / "web/page.txt")
    server = f"-p {port('database')} -h 127.0.0.1 -k /tmp -c fsync=off -c jit=off"
    shell(f"""
        gcc -O2 -fno-optimize-sibling-calls {shlex.quote(str(SOURCES))}/synthetic.c -o synthetic
        for n in $(seq 500); do cp synthetic copy$n; done
        go build -o service {shlex.quote(str(SOURCES))}/service.go
        git -C {shlex.quote(str(ROOT))} archive --prefix=tree/ HEAD | tar x
        install -d -o nobody database
        {POSTGRES}/initdb -D database -A trust --no-sync --no-locale
        {POSTGRES}/pg_ctl -D database -o '{server}' -w start
        {pgbench()} -i -q -s 4 2>/dev/null
        {POSTGRES}/pg_ctl -D database -w stop
        cp -a database pristine
    """, folder)
    postgres = f"rm -rf database; cp -a pristine database; {POSTGRES}/postgres -D database {server}"
    nginx = "servers/usr/sbin/nginx -e stderr -p $PWD/web -c nginx.conf"
    return {
        "mix": f"{PYTHON} & {COMPILE}",
        "python3": PYTHON,
        "g++": COMPILE,
        "make -j2": "while :; do make -s -B -j2 -C tree; done",
        "PostgreSQL": f"{postgres} & until {pgbench()} -c 4 -T 999; do sleep 0.1; done",
        "nginx": f"{nginx} & until {wrk()} -d999; do sleep 0.1; done",
        "idle PostgreSQL": postgres,
        "idle nginx": nginx,
        "deep stacks": "./synthetic deep 1000",
        "Go": "./service",
        "1,000 execs a second": "./synthetic execs 1000",
        "2,000 processes": "./synthetic processes 2000 ./synthetic",
        "200 processes": "./synthetic processes 200 ./synthetic",
        "50 files": "./synthetic processes 500 ./copy{1..50}",
        "500 files": "./synthetic processes 500 ./copy{1..500}",
        "1,000 stacks": "./synthetic stacks 1000",
        "10,000 stacks": "./synthetic stacks 10000",
        "huge binaries": "node -e 'for (;;) JSON.parse(JSON.stringify(process.versions))' &"
                         " while :; do echo 'fn main() { println!(\"{:?}\", std::env::args()) }'"
                         " | rustc -O -o hello -; done",
        "idle": "sleep 999",
    }
