"""A stand-in for the HTTP port of OpenTelemetry's collector.

usage: otlp.py URL-FILE [CERTIFICATE KEY]

Each profile that it takes goes to a line of taken.json, and every request to a line of requests.json.
Each request takes a line off the file otlp.orders:
  ok                     nothing goes wrong
  STATUS [RETRY-AFTER]   it is refused as by a proxy, and the reply quotes its X-Api-Key
  status STATUS WORD...  it is refused as by the collector, with those words in a Status
  partial N WORD...      all but its first N profiles are taken, and the reply says so
  list INDEX...          all but those profiles are taken, and the reply lists them as Pyroscope's does
  plain                  it is refused as plain HTTP is by a TLS port
  page                   a web page is the reply
"""
import gzip
import sys

import otlp_schema
import serving

PROTOBUF = [("Content-Type", "application/x-protobuf")]
CODES = {400: 3, 500: 13, 503: 14}


class Collector(serving.Handler):
    def refuse(self, status, message):
        self.reply(status, bytes([8, CODES[status], 18, len(message[:127])]) + message[:127].encode(), PROTOBUF)

    def take(self, profiles, refused=()):
        for index, profile in enumerate(profiles):
            if index not in refused:
                serving.append("taken.json", profile)

    def obey(self, profiles, order, *words):
        if order == "ok":
            self.take(profiles)
            self.reply(200, headers=PROTOBUF)
        elif order == "status":
            self.refuse(int(words[0]), " ".join(words[1:]))
        elif order == "partial":
            self.take(profiles, range(int(words[0])))
            text = f'partial_success {{ rejected_profiles: {words[0]} error_message: "{" ".join(words[1:])}" }}'
            self.reply(200, otlp_schema.protoc("encode", "ExportProfilesServiceResponse", text.encode()), PROTOBUF)
        elif order == "list":
            self.take(profiles, list(map(int, words)))
            self.reply(400, "; ".join(f"push series with index {each} and id x failed" for each in words).encode())
        elif order == "plain":
            self.reply(400, b"Client sent an HTTP request to an HTTPS server.\n")
        elif order == "page":
            self.reply(200, b"<html>Welcome</html>")
        else:
            self.reply(int(order), f"not now, {self.headers['X-Api-Key']}".encode(),
                       [("Retry-After", each) for each in words])

    def do_POST(self):
        body = self.read_body()
        self.note_request(headers={name.lower(): value for name, value in self.headers.items()})
        if not self.path.endswith("/v1development/profiles"):
            return self.reply(404)
        if self.headers["Content-Type"] != "application/x-protobuf" or self.headers["Content-Encoding"] != "gzip":
            return self.reply(415)
        try:
            profiles = otlp_schema.read_request(gzip.decompress(body))
        except otlp_schema.Invalid as error:
            return self.refuse(400, str(error))
        self.obey(profiles, *(serving.take_order("otlp.orders") or ["ok"]))


serving.serve(Collector, *sys.argv[1:])
