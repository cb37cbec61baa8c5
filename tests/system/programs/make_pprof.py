"""Writes a pprof file of ten seconds, as other profilers do.

usage: make_pprof.py TYPE/UNIT,... PERIOD FUNCTION=VALUE,... ...
PERIOD is NUMBER:TYPE/UNIT, or "none".
"""
import sys

strings = [""]


def varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(tag, value):
    if isinstance(value, str):
        strings.append(value)
        value = len(strings) - 1
    if isinstance(value, int):
        return varint(tag << 3) + varint(value)
    return varint(tag << 3 | 2) + varint(len(value)) + value


def value_type(text):
    name, unit = text.split("/")
    return field(1, name) + field(2, unit)


types, period, *samples = sys.argv[1:]
out = b"".join(field(1, value_type(text)) for text in types.split(","))
for key, sample in enumerate(samples, 1):
    function, values = sample.split("=")
    out += field(2, field(1, key) + b"".join(field(2, int(text)) for text in values.split(",")))
    out += field(4, field(1, key) + field(4, field(1, key)))
    out += field(5, field(1, key) + field(2, function))
out += field(9, 1700000000 * 10**9) + field(10, 10 * 10**9)
if period != "none":
    number, measure = period.split(":")
    out += field(11, value_type(measure)) + field(12, int(number))
sys.stdout.buffer.write(out + b"".join(field(6, text.encode()) for text in strings))
