"""What the daemon's defaults add to sampling CPU time alone."""

# The measures cannot be turned off, so they are on both sides.
WITHOUT = ["--no-starts", "--no-memory-growth", "--no-looks"]

CROWDS = {
    "10,000 threads": """exec /usr/bin/python3 -c 'import threading
threading.stack_size(1 << 16)
never = threading.Event()
for _ in range(10000): threading.Thread(target=never.wait).start()'""",
    "2,000 units": """top=$(findmnt -n -f -t cgroup2 -o TARGET)$(sed -n 's/^0:://p' /proc/self/cgroup)
        for n in {1..2000}; do
            mkdir "$top/$n.service"
            (echo 0 >"$top/$n.service/cgroup.procs"; exec sleep 1d) &
        done; wait""",
}
