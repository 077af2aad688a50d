"""Each of trace_streamer's tables, row by row against its own export of the same file.

One query runs on both. It replaces ids with what they lead to, and applies the differences that
docs/trace-streamer.md lists; nothing else may differ.
"""

import gzip
import re
import shlex
import sqlite3
import unittest
from collections import Counter

from support import CORPUS, ROOT, TestCase, needs_corpus, query, run

EXPORTED = sorted([*CORPUS.glob("ftrace/expected/*.db.gz"), *CORPUS.glob("htrace/expected/synthetic-*.db.gz")])


def time(column):
    """trace_streamer's times pass through a double, and may be 1 ns low."""
    return f"({column} + 5) / 10"


def thread(column):
    return f"(SELECT t.tid || '/' || p.pid FROM thread t JOIN process p ON p.id = t.ipid WHERE t.id = {column})"


def process(column):
    return f"(SELECT pid FROM process WHERE id = {column})"


def call(column):
    identity = f"{time('c.ts')} || ' ' || c.depth || ' ' || {thread('c.callid')}"
    return f"(SELECT {identity} FROM callstack c WHERE c.id = {column})"


def frame(column):
    return f"(SELECT f.type || ' ' || f.vsync || ' ' || {process('f.ipid')} FROM frame_slice f WHERE f.id = {column})"


def arguments(table, column, owner):
    return f"""
        SELECT {time("o.ts")}, {owner}, k.data, a.datatype,
               CASE WHEN k.data = 'destination slice id' THEN {call("a.value")}
                    WHEN a.datatype = 1 THEN (SELECT data FROM data_dict WHERE id = a.value) ELSE a.value END
        FROM args a JOIN {table} o ON o.{column} = a.argset JOIN data_dict k ON k.id = a.key"""


def samples(table):
    return f"""SELECT m.type, {time("ts")}, {time("dur")}, value, f.type, rtrim(f.name),
                      iif(f.type = 'process_measure_filter', {process("source_arg_set_id")}, source_arg_set_id)
               FROM {table} m JOIN measure_filter f ON f.id = m.filter_id"""


QUERIES = {
    "process": f"SELECT pid, id = ipid, {time('start_ts')}, switch_count, slice_count, mem_count FROM process",
    "thread": f"""SELECT tid, id = itid, {process("thread.ipid")}, start_ts, {time("end_ts")}, is_main_thread,
                         switch_count FROM thread""",
    "callstack": f"""
        SELECT name, {time("ts")}, iif(cat = 'CriticalWorkload', NULL, {time("dur")}), {thread("callid")}, cat, depth,
               cookie, iif(cookie IS NULL, {call("callstack.parent_id")}, NULL), argsetid IS NULL, chainId, spanId,
               parentSpanId, flag, trace_level, trace_tag, custom_category, custom_args, {thread("child_callid")}
        FROM callstack""",
    "sched_slice": f"""SELECT {time("ts")}, {time("dur")}, cpu, {thread("sched_slice.itid")},
                              {process("sched_slice.ipid")}, priority, arg_setid, iif(dur IS NULL, NULL, end_state)
                       FROM sched_slice""",
    "thread_state": f"""SELECT {time("ts")}, {time("dur")}, cpu, {thread("thread_state.itid")}, tid, pid,
                               arg_setid IS NULL, state FROM thread_state""",
    "instant": f"SELECT {time('ts')}, name, {thread('ref')}, {thread('wakeup_from')}, ref_type, value FROM instant",
    "irq": f"SELECT {time('ts')}, {time('dur')}, callid, cat, name, depth, cookie, parent_id, flag FROM irq",
    "measure": samples("measure"),
    "process_measure": samples("process_measure"),
    "cpu_measure_filter": "SELECT c.name, cpu, f.type FROM cpu_measure_filter c JOIN measure_filter f USING (id)",
    "process_measure_filter": f"""SELECT m.name, {process("m.ipid")}, f.type
                                  FROM process_measure_filter m JOIN measure_filter f USING (id)""",
    "args of callstack": arguments("callstack", "argsetid", thread("o.callid")),
    "args of thread_state": arguments("thread_state", "arg_setid", thread("o.itid")),
    "args of irq": arguments("irq", "argsetid", "o.callid"),
    "args": "SELECT count(*), count(DISTINCT argset) FROM args",
    "data_type": "SELECT * FROM data_type",
    "trace_range": f"SELECT {time('start_ts')}, {time('end_ts')} FROM trace_range",
    "frame_slice": f"""SELECT id, {time("ts")}, vsync, {process("frame_slice.ipid")}, {thread("frame_slice.itid")},
                              {call("callstack_id")}, {time("dur")}, src, dst, type, type_desc, flag, depth, frame_no
                       FROM frame_slice""",
    "frame_maps": f"SELECT id, {frame('src_row')}, {frame('dst_row')} FROM frame_maps",
    "gpu_slice": f"SELECT {frame('frame_row')}, {time('dur')} FROM gpu_slice",
}
WITHOUT_FENCES = " WHERE (SELECT category FROM slice WHERE id = slice_id) IS NOT 'fence'"
LEVEL = re.compile(r"(.*?) *(?:\|([DICM])(\d+)(?:\|(.*))?)?")


def without_level(row):
    """It leaves the level in the name, and takes whatever follows the name's first bar for it."""
    name, level, tag, args = LEVEL.fullmatch(row[0]).groups()
    return (name, *row[1:-5], level, tag, None, args, row[-1]) if "|" in name else (name, *row[1:])


def first_word(name):
    return name.split(" ")[0] if isinstance(name, str) else name


@needs_corpus
class SameAsTraceStreamer(TestCase):
    def exports(self):
        self.assertGreaterEqual(len(EXPORTED), 10)
        for packed in EXPORTED:
            name = packed.name.removesuffix(".db.gz")
            database = sqlite3.connect(self.write(name + ".db", gzip.decompress(packed.read_bytes())))
            self.addCleanup(database.close)
            for table in ("thread", "process", "callstack", "data_dict"):
                database.execute(f"CREATE INDEX {table}_id ON {table} (id)")
            yield packed.parents[1] / name, database

    def assert_same_rows(self, ours, theirs):
        ours, theirs = Counter(ours), Counter(theirs)
        extra, missing = list((ours - theirs).elements()), list((theirs - ours).elements())
        self.assertFalse(extra or missing, f"{len(extra)} extra: {extra[:4]}\n{len(missing)} missing: {missing[:4]}")

    def compare(self, table, trace, ours, theirs):
        if table == "callstack":
            theirs = [without_level(row) for row in theirs]
        if table in ("sched_slice", "thread_state") and trace.name.startswith("tracecmd"):
            # It reads every numeric state as R.
            ours = [(*row[:-1], row[-1] if row[-1] in (None, "Running") else "R") for row in ours]
        self.assert_same_rows(ours, theirs)

    def test_every_table(self):
        rows = Counter()
        for trace, database in self.exports():
            for table, sql in QUERIES.items():
                with self.subTest(trace=trace.name, table=table):
                    ours = query(trace, sql + (WITHOUT_FENCES if table == "gpu_slice" else ""))
                    rows[table] += len(ours)
                    self.compare(table, trace, ours, database.execute(sql).fetchall())
        self.assertEqual([table for table in QUERIES if not rows[table]], [])

    def test_every_name_that_it_has_is_here(self):
        for trace, database in self.exports():
            for sql in (f"SELECT {thread('thread.id')}, name FROM thread", "SELECT pid, name FROM process"):
                ours = dict(query(trace, sql))
                for key, name in database.execute(sql):
                    with self.subTest(trace=trace.name, key=key):
                        if name:
                            self.assertIn(name, (ours[key], first_word(ours[key])))

    def test_columns_come_in_its_order(self):
        trace, database = next(self.exports())
        reordered = {"process", "thread"}
        for table in QUERIES.keys() - {name for name in QUERIES if " " in name} | {"data_dict", "measure_filter"}:
            theirs = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            ours = run(trace, "-e", f"SELECT * FROM {table} LIMIT 0").stdout.strip().split(",")
            with self.subTest(table=table):
                if table in reordered:
                    self.assertLessEqual(set(theirs), set(ours))
                else:
                    self.assertEqual(ours[: len(theirs)], theirs)

    def test_an_exported_database_gives_the_same_answers(self):
        for name in ("harmony-rs-11-frames.ftrace", "synthetic-frames-gpu.txt", "bytrace-ut-full.txt"):
            trace, path = CORPUS / "ftrace" / name, self.folder / (name + ".db")
            run(trace, "-e", path)
            database = sqlite3.connect(path)
            self.addCleanup(database.close)
            others = [f"SELECT * FROM {table}" for table in ("args_view", "stat", "meta", "clock_event_filter")]
            for sql in [*QUERIES.values(), *others]:
                with self.subTest(trace=name, sql=sql):
                    self.assert_same_rows(database.execute(sql).fetchall(), query(trace, sql))


class Manual(TestCase):
    def test_its_commands_give_rows(self):
        page = (ROOT / "docs" / "trace-streamer.md").read_text(encoding="utf-8")
        self.write("phone.ftrace", (ROOT / "test" / "data" / "ftrace" / "phone.txt").read_bytes())
        commands = re.findall(r"^tracelith (.*)", page, re.MULTILINE)
        self.assertGreater(len(commands), 2)
        for command in commands:
            with self.subTest(command=command):
                self.assertGreater(len(run(*shlex.split(command), cwd=self.folder).stdout.splitlines()), 1)


if __name__ == "__main__":
    unittest.main()
