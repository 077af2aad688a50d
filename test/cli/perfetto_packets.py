"""Writes Perfetto traces for tests. A message is a dict from field numbers to values; a list repeats a field.

Run as a program, it writes the sample in test/data/perfetto.
"""

import struct
import sys
import zlib

BEGIN, END, INSTANT, COUNTER = 1, 2, 3, 4
CLEARED, NEEDS_STATE = 1, 2


class Fixed(int):
    """A fixed64."""


def varint(number):
    number &= (1 << 64) - 1
    out = bytearray()
    while number >= 0x80:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes(out + bytes([number]))


def packed(*numbers):
    return b"".join(map(varint, numbers))


def field(number, value):
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, (Fixed, float)):
        return varint(number << 3 | 1) + struct.pack("<d" if isinstance(value, float) else "<Q", value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    body = message(value) if isinstance(value, dict) else value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(body)) + body


def message(fields):
    return b"".join(field(number, value) for number, value in fields.items())


def trace(*packets):
    """Packets are on sequence 1 unless they say otherwise. Bytes stand for themselves."""
    return b"".join(p if isinstance(p, bytes) else field(1, {10: 1} | p) for p in packets)


def process(uuid, pid, name):
    return {60: {1: uuid, 3: {1: pid, 6: name}}}


def thread(uuid, pid, tid, name):
    return {60: {1: uuid, 4: {1: pid, 2: tid, 5: name}}}


def event(ts, kind, track, name=None, more=None):
    return {8: ts, 11: {9: kind, 11: track} | ({23: name} if name else {}) | (more or {})}


def legacy(ts, phase, name, fields=None, more=None):
    """On track 2."""
    return {8: ts, 11: {11: 2, 22: "cat", 23: name, 6: {2: ord(phase)} | (fields or {})} | (more or {})}


def snapshot(*clocks, primary=None):
    return {
        6: {1: [c if isinstance(c, dict) else {1: c[0], 2: c[1]} for c in clocks]} | ({2: primary} if primary else {})
    }


MAIN = [process(1, 10, "app"), thread(2, 10, 11, "worker")]

GPU_COUNTERS = [
    {128: {1: [{1: "Integrated"}, {1: "Discrete"}]}},
    {8: 100, 52: {1: {1: [{1: 7, 2: "Busy", 7: 37}, {1: 8, 2: "Read", 7: 7, 8: 22}]}, 3: 1}},
    {8: 200, 52: {2: [{1: 7, 3: 12.5}, {1: 8, 2: 4096}], 3: 1}},
    {8: 300, 52: {2: {1: 7, 3: 50.0}, 3: 1}},
]

RENDER_STAGES = [
    {
        13: CLEARED,
        12: {
            23: {1: 5, 2: 10, 3: 4},
            24: [{1: 1, 2: "Queue A"}, {1: 2, 2: "Binning"}, {1: 3, 2: "Compute"}],
            1000: {1: 1, 2: "_Z3addPf", 3: "add(float*)", 5: {1: 1, 4: 32}},
            1001: {1: 1, 2: "registers_per_thread"},
        },
    },
    event(900, BEGIN, 2, "cuLaunchKernel", {3000: {1: packed(42)}}),
    event(950, END, 2),
    {8: 1000, 53: {1: 41, 2: 100, 5: 5, 13: 1, 14: 2, 6: {1: "width", 2: "640"}}},
    {8: 1200, 53: {1: 42, 2: 300, 5: 5, 13: 1, 14: 3, 18: 41, 19: 1, 21: {1: {1: 4, 2: 2}, 2: {1: 128}}}},
    event(1600, INSTANT, 2, "cuStreamSynchronize", {3000: {2: 42}}),
]

KERNEL_EVENTS = [
    {2: {1: {1: 20, 3: ["/bin/game", "--fast"]}, 2: {1: 21, 2: "render", 3: 20}}},
    {
        1: {
            1: 0,
            2: [
                {1: 1000, 2: 0, 4: {1: "swapper/0", 2: 0, 3: 120, 4: 0, 5: "render", 6: 21, 7: 110}},
                {1: 1100, 2: 21, 3: {2: "B|20|draw\n"}},
                {1: 1400, 2: 21, 3: {2: "E|20\n"}},
                {1: 1450, 2: 21, 11: {1: 1800000, 2: 0}},
                {1: 1460, 2: 21, 332: {1: 0, 2: 500000}},
                {1: 1470, 2: 21, 327: {1: "my_event", 2: [{1: "count", 4: 3}, {1: "who", 3: "me"}]}},
                {1: 1480, 2: 21, 999: {2: 5}},
            ],
            4: {
                5: ["game", "swapper/0"],
                1: packed(1500, 500),
                2: packed(1, 2),
                3: packed(20, 0),
                4: packed(100, 120),
                6: packed(0, 1),
                7: packed(1490),
                8: packed(20),
                9: packed(0),
                10: packed(100),
                11: packed(0),
            },
        }
    },
]


def sample():
    """A little of everything."""
    inner = trace(
        event(2000, BEGIN, 2, "packed", {47: Fixed(7), 4: {10: "shape", 12: [{4: 2}, {4: 3}]}}),
        event(2100, END, 2),
        event(2200, INSTANT, 3, "arrives", {48: Fixed(7)}),
    )
    return trace(
        snapshot((6, 1000), (3, 400), (1, 1_700_000_000_000_000_000)),
        *MAIN,
        {60: {1: 3, 2: "requests", 5: 1}},
        {60: {1: 4, 2: "heap", 5: 1, 8: {3: 3}}},
        *GPU_COUNTERS,
        *RENDER_STAGES,
        *KERNEL_EVENTS,
        {50: zlib.compress(inner)},
        event(2300, COUNTER, 4, more={30: 4096}) | {58: 3},
        legacy(3000, "b", "load", {6: 1}),
        legacy(3500, "e", "load", {6: 1}),
        legacy(3600, "C", "cache", more={4: {10: "hits", 4: 5}}),
    )


if __name__ == "__main__":
    sys.stdout.buffer.write(sample())
