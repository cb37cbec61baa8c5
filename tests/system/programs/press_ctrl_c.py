"""press_ctrl_c COMMAND...: runs it on a terminal, and presses Ctrl-C when it prints "ready"."""
import contextlib
import os
import pty
import signal
import sys

pid, terminal = pty.fork()
if pid == 0:
    # A shell ignores it in background jobs, and their children inherit that.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.execvp(sys.argv[1], sys.argv[1:])

# Reading fails once the terminal's other end is closed.
with contextlib.suppress(OSError), open(terminal, closefd=False) as lines:
    for line in lines:
        print(line, end="")
        if line.strip() == "ready":
            os.write(terminal, b"\x03")
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
