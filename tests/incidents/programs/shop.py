"""A web service with one sound route, /browse, and a fault behind each other. usage: shop.py PORT [UPSTREAM-URL]"""
import http.client
import http.server
import json
import re
import subprocess
import sys
import threading
import time
import urllib.parse

stock_lock = threading.Lock()
sessions = []


def list_products():
    return json.dumps([{"id": n, "name": f"product {n}"} for n in range(500)])


def validate_email():
    return re.match(r"([a-z]+)+@", "a" * 20 + "!")


def write_ledger():
    time.sleep(0.5)


def reserve_stock():
    with stock_lock:
        write_ledger()


def fetch_rates():
    upstream = urllib.parse.urlsplit(sys.argv[2])
    connection = http.client.HTTPConnection(upstream.netloc)
    connection.request("GET", upstream.path)
    connection.getresponse().read()
    connection.close()


def remember_session():
    sessions.append(b"s" * (1 << 20))


def make_thumbnail():
    subprocess.run(["basename", "photo.jpg"], stdout=subprocess.DEVNULL, check=True)


ROUTES = {"/browse": list_products, "/signup": validate_email, "/reserve": reserve_stock, "/quote": fetch_rates,
          "/login": remember_session, "/upload": make_thumbnail}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        ROUTES[self.path]()
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
