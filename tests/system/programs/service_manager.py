"""service_manager SOCKET NOTICES COMMAND...: starts COMMAND as systemd would a socket's service.

The command keeps this pid. A child writes what it notifies to the file NOTICES until it exits.
"""
import os
import select
import socket
import sys

socket_path, notices_path, *command = sys.argv[1:]
notify_path = os.path.abspath(notices_path + ".sock")

listener = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM)
listener.bind(socket_path)
listener.listen()
notify = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
notify.bind(notify_path)
service = os.pidfd_open(os.getpid())

if os.fork() == 0:
    listener.close()
    with open(notices_path, "wb", buffering=0) as notices:
        while notify in select.select([notify, service], [], [])[0]:
            notices.write(notify.recv(4096) + b"\n")
    sys.exit()

os.dup2(listener.fileno(), 3)
os.set_inheritable(3, True)
pid = str(os.getpid())
os.environ.update(LISTEN_FDS="1", LISTEN_PID=pid, NOTIFY_SOCKET=notify_path)
os.environ.update(WATCHDOG_USEC="4000000", WATCHDOG_PID=pid)
os.execvp(command[0], command)
