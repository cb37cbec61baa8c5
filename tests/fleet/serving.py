"""What the tests' HTTP servers share."""
import base64
import http.server
import json
import os
import ssl
import time


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def read_body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def authorization(self):
        header = self.headers["Authorization"] or ""
        if header.startswith("Basic "):
            return "Basic " + base64.b64decode(header[6:], validate=True).decode()
        return header

    def note_request(self, **facts):
        append("requests.json", {"at": time.monotonic(), "authorization": self.authorization(), "path": self.path,
                                 **facts})

    def reply(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in (*headers, ("Content-Length", len(body))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Server(http.server.ThreadingHTTPServer):
    def handle_error(self, request, address):
        """Clients are killed, and refuse certificates, on purpose."""
        try:
            raise
        except OSError:
            pass
        except Exception:
            super().handle_error(request, address)


def append(path, record):
    with open(path, "a") as file:
        print(json.dumps(record), file=file)


def take_order(path):
    """Takes the first line off the file that says what is to go wrong next."""
    if not os.path.exists(path):
        return []
    with open(path, "r+") as file:
        first, rest = file.readline(), file.read()
        file.seek(0)
        file.write(rest)
        file.truncate()
    return first.split()


def serve(handler, url_path, certificate=None, key=None):
    server = Server(("127.0.0.1", 0), handler)
    if certificate:
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    with open(url_path, "w") as file:
        print(f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}", file=file)
    server.serve_forever()
