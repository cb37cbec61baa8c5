"""A stand-in for Pyroscope's push API that refuses whatever the real one would, by its defaults.

usage: pyroscope.py URL-FILE [CERTIFICATE KEY]

It shares no code with profd. Like the real one, it judges each series by itself, works on 256 at
once, holds each that it takes until the next flush, and reports only the first failure.

What it takes goes to taken/N.pb.gz and to a line of taken.json, where a profile with the labels and
the time of an earlier one is marked as the copy that compaction would drop. Every request goes to a
line of requests.json, and takes a line off the file pyroscope.orders:
  ok                     nothing goes wrong
  STATUS [RETRY-AFTER]   it is refused, and the reply quotes its credentials
  invalid SERVICE...     the series of those services are refused, as too large for the server
  limited SERVICE...     or as over the rate limit
  old                    all are refused as too old
  silent                 it is neither taken nor answered
"""
import collections
import gzip
import itertools
import json
import math
import os
import re
import sys
import time
import uuid

import serving

MAX_PROFILE_BYTES = 4 << 20
MAX_BURST_BYTES = 2 << 20
MAX_BYTES_PER_S = 4 << 20
MAX_CONCURRENCY = 256
FLUSH_S = 0.5
MAX_SAMPLES = 16000
MAX_SERIES_LABELS = 30
MAX_AGE_S, MAX_FUTURE_S = 3600, 600


class Invalid(Exception):
    pass


def need(condition, complaint):
    if not condition:
        raise Invalid(complaint)


def varint(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


def packed(pieces):
    values = []
    for data in pieces:
        at = 0
        while at < len(data):
            value, at = varint(data, at)
            values.append(value)
    return values


def decode(data, known):
    """Each field's values. A field that the schema lacks is an error."""
    fields, at = collections.defaultdict(list), 0
    while at < len(data):
        key, at = varint(data, at)
        need(key >> 3 in known and key & 7 in (0, 2), f"unknown field {key >> 3} of type {key & 7}")
        value, at = varint(data, at)
        if key & 7 == 2:
            need(at + value <= len(data), "a field is cut short")
            value, at = data[at:at + value], at + value
        fields[key >> 3].append(value)
    return fields


def last(fields, number, default=0):
    return fields[number][-1] if fields[number] else default


def by_id(messages, known):
    table = {last(fields, 1): fields for fields in (decode(message, known) for message in messages)}
    need(0 not in table and len(table) == len(messages), "an id is 0, or stands twice")
    return table


def check_labels(labels):
    need(len(labels) <= MAX_SERIES_LABELS, "too many labels")
    for name, value in labels.items():
        need(re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_]{0,1023}", name), f"invalid label name {name!r}")
        need(len(value.encode()) <= 2048, "a label's value is too long")


def read_profile(raw, labels):
    need(len(raw) <= MAX_PROFILE_BYTES, "the profile is too large")
    profile = decode(raw, range(1, 15))
    strings = [string.decode() for string in profile[6]]
    need(strings[:1] == [""], "string 0 should be empty")
    types = [[strings[last(decode(each, (1, 2)), field)] for field in (1, 2)] for each in profile[1]]
    need(types and not any(re.search("[-:]", name) for name, _ in types), "bad sample type")
    need(-MAX_FUTURE_S < time.time() - last(profile, 9) / 1e9 < MAX_AGE_S, "outside of the ingestion window")
    need(0 < len(profile[2]) <= MAX_SAMPLES, "too many samples, or none")
    mappings, locations = by_id(profile[3], range(1, 11)), by_id(profile[4], range(1, 6))
    functions = by_id(profile[5], range(1, 6))
    need(all(last(location, 2) in mappings for location in locations.values()), "no such mapping")

    totals, keys, comms, sets = [0] * len(types), set(), set(), set()
    for sample in (decode(each, (1, 2, 3)) for each in profile[2]):
        values = packed(sample[2])
        need(len(values) == len(types), "sample value length mismatch")
        need(all(each in locations for each in packed(sample[1])), "no such location")
        totals = [total + value for total, value in zip(totals, values)]
        own = {strings[last(label, 1)]: strings[last(label, 2)] for label in (decode(x, (1, 2)) for x in sample[3])}
        check_labels({**own, **labels})
        need(len(own) == len(sample[3]), "a sample has a label twice")
        keys |= set(own)
        sets.add(tuple(sorted(own.items())))
        comms.add(own.get("comm", ""))
    for location in locations.values():
        need(all(last(decode(line, (1, 2)), 1) in functions for line in location[4]), "no such function")
    return {"time_ns": str(last(profile, 9)), "duration_s": last(profile, 10) / 1e9, "types": types,
            "totals": totals, "keys": sorted(keys), "comms": sorted(comms),
            "sample_labels": list(map(dict, sorted(sets))),
            "bytes": len(raw), "entries": len(profile[2])}


def read_series(series):
    pairs = [decode(each, (1, 2)) for each in series[1]]
    labels = {last(pair, 1, b"").decode(): last(pair, 2, b"").decode() for pair in pairs}
    need(len(labels) == len(pairs), "a label stands twice")
    need(labels.get("__name__") and labels.get("service_name"), "a label is missing")
    need(len(series[2]) == 1, "profd sends one profile in a series")
    sample = decode(series[2][0], (1, 2))
    facts = read_profile(gzip.decompress(last(sample, 1)), labels)
    return last(sample, 1), {"id": str(uuid.UUID(last(sample, 2).decode())), "labels": labels, **facts}


class RateLimiter:
    tokens, counted_at = MAX_BURST_BYTES, 0

    def admits(self, size, now):
        self.tokens = min(self.tokens + (now - self.counted_at) * MAX_BYTES_PER_S, MAX_BURST_BYTES)
        self.counted_at = now
        is_admitted = size <= self.tokens
        self.tokens -= size if is_admitted else 0
        return is_admitted


class Pyroscope(serving.Handler):
    limiter, moments, numbers = RateLimiter(), set(), itertools.count()

    def refuse(self, status, code, message, headers=()):
        body = json.dumps({"code": code, "message": message}, separators=(",", ":")).encode()
        self.reply(status, body, (("Content-Type", "application/json"), *headers))

    def push(self, series, order, now):
        """Takes it, or gives the failure."""
        try:
            raw, facts = read_series(decode(series, (1, 2)))
            pairs = ", ".join(f"{name}={json.dumps(value)}" for name, value in sorted(facts["labels"].items()))
            is_named = facts["labels"]["service_name"] in order[1:]
            if (is_named and order[0] == "limited") or not self.limiter.admits(facts["bytes"], now):
                return 429, "resource_exhausted", "push rate limit (4.0 MiB) exceeded"
            need(order != ["old"], f"profile with labels '{{{pairs}}}' is outside of ingestion window")
            need(not is_named, f"the profile with labels '{{{pairs}}}' exceeds the size limit")
        except (Invalid, ValueError, IndexError, OSError) as error:
            return 400, "invalid_argument", str(error)
        moment = pairs, facts["time_ns"]
        facts.update(is_copy=moment in self.moments, file=f"taken/{next(self.numbers)}.pb.gz")
        self.moments.add(moment)
        with open(facts["file"], "wb") as file:
            file.write(raw)
        serving.append("taken.json", facts)

    def do_POST(self):
        body, order, now = self.read_body(), serving.take_order("pyroscope.orders"), time.monotonic()
        all_series = decode(body, (1,))[1]
        self.note_request(tenant=self.headers["X-Scope-OrgID"], series=len(all_series))
        if not self.path.endswith("/push.v1.PusherService/Push"):
            return self.reply(404)
        if self.headers["Content-Type"] != "application/proto":
            return self.reply(415)
        if order == ["silent"]:
            self.close_connection = True
            return self.rfile.read()
        if order and order[0].isdigit():
            headers = [("Retry-After", each) for each in order[1:]] + [("Location", "/elsewhere")]
            quoted = self.headers["Authorization"] if order[0] == "401" else self.authorization()
            return self.refuse(int(order[0]), "unavailable", f"not now, {quoted}", headers)
        if not all_series:
            return self.refuse(400, "invalid_argument", "no profiles received")
        failures = list(filter(None, [self.push(series, order, now) for series in all_series]))
        n_flushes = math.ceil((len(all_series) - len(failures)) / MAX_CONCURRENCY)
        time.sleep(max(n_flushes * FLUSH_S - time.monotonic() % FLUSH_S, 0))
        if failures:
            return self.refuse(*failures[0])
        self.reply(200, headers=[("Content-Type", "application/proto")])


os.makedirs("taken", exist_ok=True)
serving.serve(Pyroscope, *sys.argv[1:])
