"""Inputs in which many small rows refer to one large thing. Reading that anew for each row would take hours."""

import json
import sqlite3
import struct
from contextlib import closing

import test_htrace as htrace
from perfetto_packets import CLEARED, INSTANT, MAIN, event, legacy, packed, trace
from support import ROOT, TestCase, run
from test_hostile_input import cap_time

DATA = ROOT / "test" / "data"
MANY = 100_000
LARGE = 8 << 20
FILLER = "x" * LARGE
NUMBERS = f"WITH RECURSIVE numbers(n) AS (SELECT 100 UNION ALL SELECT n + 1 FROM numbers LIMIT {MANY})"


def answer(path, sql, *options):
    return run(path, "-e", sql, "--max-memory", "1G", *options, preexec_fn=cap_time).stdout.splitlines()[-1]


class Databases(TestCase):
    def changed(self, source, *statements):
        """`?` stands for the filler."""
        path = self.write("changed", (DATA / source).read_bytes())
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            for statement in statements:
                database.execute(statement, (FILLER,) * statement.count("?"))
        return path

    def test_rocpd_rows_that_share_an_event_a_domain_a_name_or_an_id(self):
        path = self.changed(
            "rocm/small.db",
            "INSERT INTO rocpd_string_0a1b VALUES (20, 'MARKER_CORE' || ?), (21, ?)",
            """INSERT INTO rocpd_event_0a1b VALUES (20, 20, 0, 0, '{"a": ["' || ? || '"], "message": "m"}'),
               (21, 21, 0, 0, '{}')""",
            f"{NUMBERS} INSERT INTO rocpd_region_0a1b SELECT n, 1, 2, n, n + 1, 9, 20 + n % 2 FROM numbers",
            f"{NUMBERS} INSERT INTO rocpd_sample_0a1b SELECT n, 1, n, 20 FROM numbers",
            f"{NUMBERS} INSERT INTO rocpd_memory_copy_0a1b SELECT n, 1, 2, n, n, 21, 0, 2, 1, 3, 4 FROM numbers",
            "DROP TABLE rocpd_info_agent_0a1b",
            "DROP TABLE rocpd_info_process_0a1b",
            f"""CREATE TABLE rocpd_info_agent_0a1b AS {NUMBERS} SELECT 2 id, 'GPU' type, 1 type_index,
                iif(n = 100, '{{"a": "' || ? || '", "cu_count": 7}}', NULL) extdata FROM numbers""",
            f"""CREATE TABLE rocpd_info_process_0a1b AS {NUMBERS}
                SELECT 1 id, 500 pid, iif(n = 100, ?, NULL) command FROM numbers""",
        )
        self.assertEqual(
            answer(path, "SELECT count(*), (SELECT sm_count FROM gpu) FROM annotation WHERE name = 'm'"), "150000,7"
        )

    def recordings(self, count):
        """Further recordings, whose strings are in the pages of the first one's, and whose kernels are lost."""
        path = self.changed(
            "rocm/small.db", f"{NUMBERS} INSERT INTO rocpd_string_0a1b SELECT n, n || 'th' FROM numbers"
        )
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            database.execute("PRAGMA writable_schema = ON")
            names = [f"rocpd_{table}_{n}" for n in range(count) for table in ("string", "kernel_dispatch")]
            rows = [(name, name, 2, f"CREATE TABLE {name}(id INTEGER PRIMARY KEY, string TEXT)") for name in names]
            database.execute("BEGIN")
            database.executemany("INSERT INTO sqlite_master VALUES ('table', ?, ?, ?, ?)", rows[::2])
            database.executemany("INSERT INTO sqlite_master VALUES ('table', ?, ?, 0 * ?, ?)", rows[1::2])
            database.execute("COMMIT")
        return path

    def test_rocpd_recordings_that_share_their_pages(self):
        path = self.recordings(5000)
        sql = "SELECT count(*) > 4900, (SELECT count(*) FROM gpu_kernel) FROM load_issue WHERE kind LIKE '%_string_%'"
        self.assertEqual(answer(path, sql), "1,1")
        self.assertEqual(answer(path, sql, "--no-fast-paths"), "1,1")

    def test_more_tables_than_sqlite_reads_in_good_time(self):
        done = run(self.recordings(34_000), "-e", "SELECT 1", "--no-fast-paths", status=1, preexec_fn=cap_time)
        self.assertIn("limit of about 65,000 tables", done.stderr)

    def test_a_long_kernel_name_in_many_shapes(self):
        path = self.changed(
            "nsys/two-ranks.sqlite",
            "INSERT INTO StringIds VALUES (99, ? || 'ncclAllReduce')",
            f"""{NUMBERS} INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL(start, end, demangledName, gridX)
                SELECT n, n + 1, 99, n FROM numbers""",
        )
        sql = "SELECT count(*) FROM collective WHERE name = 'allreduce'"
        self.assertEqual(answer(path, sql, "--comm-pattern", "y$"), str(MANY))

    def test_many_calls_that_outlast_many_ranges(self):
        numbers = NUMBERS.replace(str(MANY), str(5 * MANY))
        path = self.changed(
            "nsys/two-ranks.sqlite",
            "INSERT INTO NVTX_EVENTS(start, end, eventType, text, globalTid) VALUES (1, 3e6, 59, 'all', 77)",
            f"""{numbers} INSERT INTO NVTX_EVENTS(start, end, eventType, globalTid)
                SELECT n, 2e6 - n, 59, 77 FROM numbers""",
            f"{numbers} INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME SELECT 1e6, 2e6, 0, 77, n, 10, 0 FROM numbers",
            f"""{numbers} INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL(start, end, correlationId, globalPid)
                SELECT 4e6, 5e6, n, 0 FROM numbers""",
        )
        sql = "SELECT count(*) FROM gpu_kernel WHERE annotation_id = (SELECT id FROM slice WHERE name = 'all')"
        self.assertEqual(answer(path, sql), str(5 * MANY))

    def test_rpd_operations_that_share_a_type(self):
        path = self.changed(
            "rocm/small.rpd",
            "INSERT INTO rocpd_string VALUES (20, ?), (21, 'copy' || ?)",
            f"{NUMBERS} INSERT INTO rocpd_op SELECT n, 2, 0, n, n + 1, 11, 20 + n % 2 FROM numbers",
        )
        self.assertEqual(answer(path, "SELECT count(*) FROM gpu_memcpy"), "50001")

    def test_nvprof_names_that_share_a_command(self):
        path = self.changed(
            "nvprof/small.nvprof",
            "INSERT INTO StringTable VALUES (20, ?)",
            f"{NUMBERS} INSERT INTO CUPTI_ACTIVITY_KIND_NAME SELECT 1, x'2b00000000000000', 20 FROM numbers",
        )
        self.assertEqual(answer(path, "SELECT length(name) FROM process WHERE pid = 43"), "4096")


class Json(TestCase):
    def test_kernels_that_share_a_call_and_an_operator(self):
        arguments = {str(n): n for n in range(4 * MANY)} | {"correlation": 7}
        host = {"ph": "X", "pid": 1, "tid": 1, "ts": 1, "dur": 9}
        collective = {"Collective name": "sum", "Process Group Name": FILLER}
        operator = host | {"cat": "cpu_op", "args": arguments | collective}
        call = host | {"cat": "cuda_runtime", "name": "hipGraphLaunch", "args": arguments | {"grid": [5, 1, 1]}}
        kernel = host | {"pid": 0, "cat": "kernel", "name": "ncclKernel", "args": {"correlation": 7}}
        path = self.write("trace", json.dumps([operator, call] + [kernel] * MANY))
        sql = "SELECT count(*), max(seq), (SELECT sum(grid_x) FROM gpu_kernel) FROM collective WHERE name = 'sum'"
        self.assertEqual(answer(path, sql), "100000,99999,500000")


class Perfetto(TestCase):
    def repeated(self, first, again, count=MANY):
        return self.write("trace", trace(*MAIN, {13: CLEARED} | first) + trace(again) * count)

    def test_a_source_location(self):
        path = self.repeated({12: {4: {1: 1, 2: FILLER, 4: 7}}}, event(1, INSTANT, 2, "a", {34: 1}))
        self.assertEqual(answer(path, "SELECT sum(value) FROM slice_arg WHERE key = 'source.line_number'"), "700000")

    def test_a_kernel_and_its_context(self):
        interned = {23: {1: 5, 2: 10, 9: [1] * MANY}, 1000: {1: 1, 3: FILLER, 5: [{2: "k", 3: 1}] * MANY}}
        path = self.repeated({12: interned}, {8: 1, 53: {2: 1, 5: 5, 19: 1}})
        sql = "SELECT count(*), (SELECT kind FROM load_issue) FROM gpu_kernel JOIN process USING (ipid) WHERE pid = 10"
        self.assertEqual(answer(path, sql), "100000,too_many_arguments")

    def test_defaults(self):
        path = self.repeated({59: {11: {99: [1] * MANY, 31: 9}}}, event(1, INSTANT, 2, "a", {12: 3}))
        self.assertEqual(answer(path, "SELECT sum(value) FROM counter"), "300000.0")

    def test_a_counter_s_name_and_value(self):
        values = [{10: "a", 4: 2}, {10: "b", 17: 1}]
        sample = {8: 1, 11: {11: 2, 10: 1, 6: {2: ord("C")}, 4: values}}
        path = self.repeated({12: {2: {1: 1, 2: FILLER}, 29: {1: 1, 2: "1" * LARGE}}}, sample)
        self.assertEqual(answer(path, "SELECT sum(value) FROM counter"), "200000.0")

    def test_the_key_of_json(self):
        path = self.repeated({12: {3: {1: 1, 2: FILLER}}}, legacy(1, "i", "a", more={4: {1: 1, 9: "[1]"}}))
        self.assertEqual(answer(path, "SELECT count(*) FROM slice_arg WHERE value = '[1]'"), "100000")

    def test_the_names_of_rocm_s_tracks_and_copies(self):
        first = {12: {2: {1: 1, 2: FILLER}}, 60: {1: 3, 2: FILLER}}
        copy = event(1, INSTANT, 3, more={10: 1, 22: "memory_copy", 4: {10: "corr_id", 4: 1}})
        self.assertEqual(answer(self.repeated(first, copy), "SELECT count(*) FROM gpu_memcpy"), "100000")

    def test_symbols_and_threads_names(self):
        path = self.repeated({12: {26: {1: 1, 2: FILLER}}}, {1: {2: {1: 1, 2: 5, 58: {2: 1}}}})
        self.assertEqual(answer(path, "SELECT count(*) FROM slice WHERE name = '0x1'"), "100000")
        column = packed(*[0] * MANY)
        path = self.repeated({}, {1: {4: {5: FILLER, 7: column, 8: column, 11: column}}}, 1)
        self.assertEqual(answer(path, "SELECT kind FROM load_issue"), "damaged_packet")


class Htrace(TestCase):
    def test_a_symbol(self):
        data = htrace.message((5, htrace.numbered(1, FILLER))) + htrace.cpu(0, htrace.event(1, 10, 3102, 0, 1)) * MANY
        path = self.write("trace", htrace.section(htrace.plugin("ftrace-plugin", data)))
        self.assertEqual(answer(path, "SELECT count(*) FROM slice WHERE name = '0x1'"), "100000")


class Windows(TestCase):
    def test_the_window_of_zstd_counts_as_memory(self):
        def frame(window_log, content):
            """One raw block, and no size."""
            block = struct.pack("<I", len(content) << 3 | 1)[:3] + content
            return b"\x28\xb5\x2f\xfd\0" + bytes([(window_log - 10) << 3]) + block

        packets = trace(*MAIN, event(1, INSTANT, 2, "a"))
        for wrap in (lambda packed: packed, lambda packed: trace({133: packed})):
            self.assertEqual(answer(self.write("trace", wrap(frame(29, packets))), "SELECT name FROM slice"), "a")
            path = self.write("trace", wrap(frame(31, packets)))
            self.assertIn("--max-memory", run(path, "-e", "SELECT 1", "--max-memory", "1G", status=1).stderr)
