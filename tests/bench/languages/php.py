"""Debian's DokuWiki renders its page on syntax under FPM, with no cache of pages, in each of opcache's modes."""
import re
import shutil
import socket
from pathlib import Path

from language import Program

DEPS = Path(__file__).parents[3] / ".deps"
MODES = {"DokuWiki": "opcache.jit=off",
         "DokuWiki, JIT": "opcache.jit=tracing -d opcache.jit_buffer_size=64M",
         "DokuWiki, no opcache": "opcache.enable=0"}
# Its packages were only unpacked, and it has its paths built in.
MOUNTS = ("for path in etc usr/share var/lib; do mount -t overlay -o lowerdir=wiki/$path:/$path none /$path; done; "
          "mount --bind wiki/var/lib/dokuwiki/data /var/lib/dokuwiki/data")
# FPM was only unpacked too, so it borrows the CLI's extensions.
EXTENSIONS = "PHP_INI_SCAN_DIR=$(/usr/bin/php -r 'echo PHP_CONFIG_FILE_SCAN_DIR;')"
REQUEST = ("SERVER_PORT=80 REQUEST_METHOD=GET HTTP_HOST=localhost REMOTE_ADDR=127.0.0.1 SCRIPT_NAME=/doku.php "
           "SCRIPT_FILENAME=/usr/share/dokuwiki/doku.php QUERY_STRING='id=wiki:syntax&purge=true'")


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return f"127.0.0.1:{server.getsockname()[1]}"


def programs(folder: Path) -> list[Program]:
    shutil.copytree(DEPS / "dokuwiki", folder / "wiki", symlinks=True)
    # The page embeds a feed and an image from other hosts, which must not be fetched.
    page = folder / "wiki/var/lib/dokuwiki/data/pages/wiki/syntax.txt"
    page.write_text(re.sub(r"\{\{(rss>|https?:).*?\}\}", "", page.read_text()))
    (folder / "wiki/etc/dokuwiki/local.php").write_text("<?php $conf['dnslookups'] = 0;")
    address = free_address()
    (folder / "fpm.conf").write_text(
        f"error_log = {folder}/fpm.log\n[wiki]\nlisten = {address}\npm = static\npm.max_children = 2\n"
        f"php_value[session.save_path] = {folder}\n")
    fpm, = (DEPS / "phpdebian/usr/sbin").iterdir()
    return [Program(name, f"{EXTENSIONS} unshare --mount sh -c '{MOUNTS}; exec {fpm} -F -R -y fpm.conf -d {settings}'",
                    function=r" \([^()]*\.php\)$", interpreter="^execute_ex$", warm_up_s=4,
                    load=f"while :; do {REQUEST} cgi-fcgi -bind -connect {address} </dev/null >/dev/null; done")
            for name, settings in MODES.items()]
