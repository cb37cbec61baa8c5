"""Reads an OTLP request with protoc and the real schema, and holds it to the protocol's rules.

usage: otlp_schema.py <REQUEST

It prints a line of JSON for each profile. It shares no code with profd.
"""
import codecs
import collections
import json
import os
import subprocess
import sys

INCLUDE = os.path.join(os.path.dirname(os.path.abspath(__file__)), "../../.deps/otlp/usr/include")
PACKAGE = "opentelemetry.proto.collector.profiles.v1development"
TABLES = ("mapping", "location", "function", "link", "string", "attribute", "stack")


class Invalid(Exception):
    pass


def need(condition, complaint):
    if not condition:
        raise Invalid(complaint)


def protoc(action, message, data):
    done = subprocess.run(["protoc", "-I", INCLUDE, f"--{action}={PACKAGE}.{message}",
                           "opentelemetry/proto/collector/profiles/v1development/profiles_service.proto"],
                          input=data, capture_output=True)
    need(done.returncode == 0 and not done.stderr, f"protoc says {done.stderr}")
    return done.stdout


def parse(text):
    """protoc's text as each field's values. It shows a field that the schema lacks by its number."""
    path = [collections.defaultdict(list)]
    for line in text.decode().splitlines():
        name, _, value = line.strip().partition(" ")
        need(not name[0].isdigit(), f"unknown field {name}")
        if name == "}":
            path.pop()
        elif value == "{":
            path[-1][name].append(collections.defaultdict(list))
            path.append(path[-1][name][-1])
        else:
            path[-1][name[:-1]].append(codecs.escape_decode(value[1:-1])[0] if value[0] == '"' else int(value))
    return path[0]


def one(message, field, default=0):
    return message[field][0] if message.get(field) else default


def unique_keys(pairs):
    pairs = list(pairs)
    need(len(dict(pairs)) == len(pairs) and all(key for key, _ in pairs), "a key is empty, or stands twice")
    return dict(pairs)


def value_of(pair):
    value = one(pair, "value", {})
    need(set(value) in ({"string_value"}, {"int_value"}), "an attribute has no plain value")
    return one(value, "string_value").decode() if "string_value" in value else one(value, "int_value")


class Dictionary:
    def __init__(self, message):
        self.tables = {name: message.get(f"{name}_table", []) for name in TABLES}
        self.used = {name: {0} for name in TABLES}
        self.locations = {}
        zeros = {"string": b"", "link": {"trace_id": [bytes(16)], "span_id": [bytes(8)]}}
        for name, table in self.tables.items():
            need(table[:1] == [zeros.get(name, {})], f"{name} 0 is not the zero value")
            need(len(set(map(repr, table))) == len(table), f"a {name} stands twice")

    def get(self, name, index):
        need(0 <= index < len(self.tables[name]), f"there is no {name} {index}")
        self.used[name].add(index)
        return self.tables[name][index]

    def text(self, message, field):
        return self.get("string", one(message, f"{field}_strindex")).decode()

    def attributes(self, message):
        pairs = (self.get("attribute", index) for index in message["attribute_indices"])
        return unique_keys((self.text(pair, "key"), value_of(pair)) for pair in pairs)

    def type(self, profile, field):
        return [self.text(one(profile, field, {}), part) for part in ("type", "unit")]

    def mapping(self, location):
        if not one(location, "mapping_index"):
            return None
        mapping = self.get("mapping", one(location, "mapping_index"))
        need(one(mapping, "memory_start") <= one(location, "address") <= one(mapping, "memory_limit"),
             "an address lies outside of its mapping")
        build_id = self.attributes(mapping).get("process.executable.build_id.gnu")
        need(build_id, "a mapping has no build ID")
        return {"path": self.text(mapping, "filename"), "build_id": build_id}

    def frames(self, index):
        """Those of one location, outermost first."""
        if index not in self.locations:
            location = self.get("location", index)
            shared = {"mapping": self.mapping(location), "type": self.attributes(location).get("profile.frame.type")}
            lines = [(self.get("function", one(line, "function_index")), line) for line in location["lines"][::-1]]
            need(lines and all(function for function, _ in lines), "a location has no function")
            self.locations[index] = [
                {"name": self.text(function, "name"), "source": self.text(function, "filename"),
                 "line": one(line, "line"), "is_inlined": depth > 0, **shared}
                for depth, (function, line) in enumerate(lines)]
        return self.locations[index]

    def link(self, sample):
        link = self.get("link", one(sample, "link_index"))
        ids = [one(link, "trace_id"), one(link, "span_id")]
        need(list(map(len, ids)) == [16, 8], "a link's ids have the wrong size")
        return [each.hex() for each in ids] if one(sample, "link_index") else None

    def sample(self, sample):
        need(len(sample["values"]) == 1 and not sample["timestamps_unix_nano"], "a sample is not one sum")
        stack = self.get("stack", one(sample, "stack_index")).get("location_indices", [])
        return {"value": one(sample, "values"), "attributes": self.attributes(sample), "link": self.link(sample),
                "frames": [frame for index in stack[::-1] for frame in self.frames(index)]}


def read_profile(profile, dictionary):
    identities = {(one(each, "stack_index"), frozenset(each["attribute_indices"]), one(each, "link_index"))
                  for each in profile["samples"]}
    need(0 < len(identities) == len(profile["samples"]), "there is no sample, or two should be one")
    need(len(one(profile, "profile_id")) == 16 and any(one(profile, "profile_id")), "the profile's id is invalid")
    samples = [dictionary.sample(each) for each in profile["samples"]]
    types, period = dictionary.type(profile, "sample_type"), one(profile, "period")
    for sample in samples:
        sample["weight"] = sample["value"] * (period if types == ["samples", "count"] else 1)
    return {"id": one(profile, "profile_id").hex(), "type": types, "period": period,
            "period_type": dictionary.type(profile, "period_type"), "time_ns": str(one(profile, "time_unix_nano")),
            "duration_s": one(profile, "duration_nano") / 1e9, "samples": samples,
            "total": sum(each["value"] for each in samples), "weight": sum(each["weight"] for each in samples)}


def read_request(body):
    request = parse(protoc("decode", "ExportProfilesServiceRequest", body))
    dictionary, profiles = Dictionary(one(request, "dictionary", {})), []
    for group in request["resource_profiles"]:
        resource = unique_keys((one(pair, "key").decode(), value_of(pair))
                               for pair in one(group, "resource")["attributes"])
        need(resource.get("service.name"), "a resource has no service.name")
        for scope in group["scope_profiles"]:
            need(one(one(scope, "scope"), "name") == b"profd", "the scope is not profd")
            profiles += [{"resource": resource, **read_profile(each, dictionary)} for each in scope["profiles"]]
    for name, table in dictionary.tables.items():
        need(len(dictionary.used[name]) == len(table), f"a {name} is never used")
    need(len({each["id"] for each in profiles}) == len(profiles), "two profiles have one id")
    return profiles


if __name__ == "__main__":
    for each in read_request(sys.stdin.buffer.read()):
        print(json.dumps(each))
