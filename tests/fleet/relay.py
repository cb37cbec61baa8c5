"""Passes statements on to ClickHouse, and inserts with faults.

usage: relay.py URL-FILE CLICKHOUSE-URL

Each insert into TABLE takes a line off the file relay.TABLE, if there is one:
  twice   it is delivered twice, as by a proxy that retries
  whole   it is delivered, but never answered
  half    half of its body is delivered, and it is never answered
The last two create the file relay.stuck. Other statements are added to relay.selects.
"""
import http.client
import re
import sys
import urllib.parse

import serving


class Relay(serving.Handler):
    def deliver(self, body, size):
        connection = http.client.HTTPConnection(urllib.parse.urlsplit(sys.argv[2]).netloc)
        connection.putrequest("POST", self.path, skip_host=True, skip_accept_encoding=True)
        for name, value in self.headers.items():
            connection.putheader(name, value)
        connection.endheaders(body[:size])
        if size < len(body):
            return connection.close()
        response = connection.getresponse()
        return response.status, response.read()

    def do_POST(self):
        body = self.read_body()
        statement = urllib.parse.unquote_plus(self.path)
        insert = re.search(r"INSERT INTO (\w+)", statement)
        if not insert:
            with open("relay.selects", "a") as file:
                print(statement, file=file)
        order = serving.take_order(f"relay.{insert[1]}") if insert else []
        answer = self.deliver(body, len(body) // 2 if order == ["half"] else len(body))
        if order in (["whole"], ["half"]):
            open("relay.stuck", "w").close()
            self.close_connection = True
            self.rfile.read()
        else:
            self.reply(*(self.deliver(body, len(body)) if order == ["twice"] else answer))


serving.serve(Relay, sys.argv[1])
