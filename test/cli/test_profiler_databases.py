"""nvprof, rocpd and rpd databases: real ones against plain SQL over the input, and made-up ones for the rest."""

import json
import sqlite3
import subprocess
from contextlib import closing

from support import CORPUS, PROGRAM, ROOT, TestCase, needs_corpus, query, run

DATA = ROOT / "test/data"
LAUNCHES = "SELECT g.ts, g.dur, a.ts FROM gpu_slice g LEFT JOIN slice a ON a.id = g.launch_id"
WORK = """SELECT g.name, g.kind, g.device, g.stream, g.dur, a.name, n.name FROM gpu_slice g
          LEFT JOIN slice a ON a.id = g.launch_id LEFT JOIN slice n ON n.id = g.annotation_id ORDER BY g.id"""
SHAPES = "SELECT grid_x, grid_y, grid_z, block_x, block_y, registers, shared_memory, dynamic_smem FROM gpu_kernel"
COUNTERS = """SELECT counter_name, value, unit, slice.name, device
              FROM gpu_counter JOIN gpu_counter_object USING (counter_id)
              LEFT JOIN slice ON slice.id = slice_id LEFT JOIN gpu ON gpu.id = gpu_id ORDER BY gpu_counter.ts, 1"""
GPUS = "SELECT device, name, sm_count, memory_bytes FROM gpu ORDER BY 1"
THREADS = "SELECT pid, process.name, tid, thread.name FROM thread JOIN process USING (ipid) ORDER BY 1, 3"
ANNOTATIONS = "SELECT name, dur, style, domain FROM annotation ORDER BY ts"
ISSUES = "SELECT kind, count FROM load_issue ORDER BY 1"


def plain_sql(path, sql):
    with closing(sqlite3.connect(f"file:{path}?immutable=1", uri=True)) as database:
        return database.execute(sql.replace("$", "CUPTI_ACTIVITY_KIND_")).fetchall()


class DatabaseCase(TestCase):
    def check_same(self, path, ours, theirs):
        rows = query(path, ours, "--strict")
        self.assertCountEqual(rows, plain_sql(path, theirs), ours)
        return len(rows)

    def changed(self, source, script):
        path = self.write("changed", source.read_bytes())
        with closing(sqlite3.connect(path)) as database:
            database.executescript(script)
        return path

    def check_private(self, path):
        tables = ("process", "thread", "track", "slice", "slice_arg", "load_issue")
        self.assertNotIn("SECRET", run(path, *(f"-eSELECT * FROM {table}" for table in tables)).stdout)


class Nvprof(DatabaseCase):
    SMALL = DATA / "nvprof/small.nvprof"

    @needs_corpus
    def test_real_files_against_plain_sql(self):
        shape = "gridX, gridY, gridZ, blockX, registersPerThread, staticSharedMemory + dynamicSharedMemory"
        kernels = " UNION ALL ".join(
            f"SELECT start, end, deviceId, streamId, correlationId, {shape} FROM ${table}"
            for table in ("KERNEL", "CONCURRENT_KERNEL")
        )
        calls = "SELECT * FROM $RUNTIME UNION ALL SELECT * FROM $DRIVER"
        work = " UNION ALL ".join(
            f"SELECT start, end, correlationId FROM ${table}"
            for table in ("KERNEL", "CONCURRENT_KERNEL", "MEMCPY", "MEMSET")
        )
        pairs = {
            "SELECT ts, ts + dur, device, stream, correlation_id, grid_x, grid_y, grid_z, block_x, registers, "
            "shared_memory FROM gpu_kernel": kernels,
            "SELECT ts, dur, bytes, direction FROM gpu_memcpy": "SELECT start, end - start, bytes, "
            "CASE copyKind WHEN 1 THEN 'HtoD' WHEN 2 THEN 'DtoH' WHEN 8 THEN 'DtoD' END FROM $MEMCPY",
            "SELECT ts, dur, bytes, value FROM gpu_memset": "SELECT start, end - start, bytes, value FROM $MEMSET",
            "SELECT ts, dur, correlation_id, result, tid FROM api_call JOIN thread USING (itid)": "SELECT start, "
            f"end - start, correlationId, returnValue, threadId & 0xffffffff FROM ({calls})",
            LAUNCHES: f"SELECT w.start, w.end - w.start, c.start "
            f"FROM ({work}) w LEFT JOIN ({calls}) c USING (correlationId)",
            "SELECT ts, dur, name FROM annotation": "SELECT a.timestamp, b.timestamp - a.timestamp, value "
            "FROM $MARKER a "
            "JOIN $MARKER b ON b.id = a.id AND b.flags = 4 JOIN StringTable s ON s._id_ = a.name WHERE a.flags = 2",
        }
        paths = sorted((CORPUS / "nvprof").iterdir())
        for ours, theirs in pairs.items():
            self.assertGreater(sum(self.check_same(path, ours, theirs) for path in paths), 0)

    @needs_corpus
    def test_real_names(self):
        path = CORPUS / "nvprof/pytorch-markers.sql"
        launchers = "SELECT DISTINCT a.name FROM gpu_kernel k JOIN slice a ON a.id = k.launch_id"
        self.assertEqual(query(path, launchers), [("cudaLaunchKernel",)])
        self.assertEqual(query(path, "SELECT name FROM slice WHERE name GLOB '_Z*' OR name GLOB '* call [0-9]*'"), [])

    def test_work(self):
        self.assertEqual(
            query(self.SMALL, WORK),
            [
                ("[CUDA memcpy HtoD]", "memcpy", 0, 7, 60, "cudaMemcpy", None),
                ("saxpy(int, float, float*, float*)", "kernel", 0, 7, 200, "cudaLaunchKernel", "solve"),
                ("reduce", "kernel", 1, 14, 100, "cuLaunchKernel", None),
                ("[CUDA memset]", "memset", 0, 7, 10, "cudaMemset", "solve"),
                ("[CUDA memcpy PtoP]", "memcpy", 0, 7, 30, "cudaMemcpyPeer", "prefetch"),
                ("[CUDA Unified Memory memcpy DtoH]", "memcpy", 1, 0, 20, None, None),
            ],
        )
        self.assertEqual(query(self.SMALL, SHAPES)[0], (64, 2, 1, 256, 1, 32, 1536, 512))
        copies = query(self.SMALL, "SELECT bytes, src_kind, dst_kind, unified FROM gpu_memcpy")
        self.assertEqual(
            copies, [(4096, "Pinned", "Device", 0), (128, "Device", "Device", 0), (65536, "Managed", "Managed", 1)]
        )
        self.assertEqual(query(self.SMALL, GPUS), [(device, "Tesla V100", 80, 2**34) for device in (0, 1)])
        self.assertEqual(
            query(self.SMALL, COUNTERS),
            [("Memory clock", 877, "MHz", None, 0), ("SM clock", 1530, "MHz", None, 0), ("Power", 61.38, "W", None, 0)],
        )

    def test_host(self):
        self.assertEqual(query(self.SMALL, THREADS), [(42, "solver", 7, "loader"), (42, "solver", 2**32 - 2, None)])
        self.assertEqual(
            query(self.SMALL, ANNOTATIONS),
            [("solve", 455, "PushPop", None), ("prefetch", 240, "StartEnd", "io"), ("ready", 0, "Mark", None),
             ("tail", None, "PushPop", None)],
        )  # fmt: skip
        self.assertEqual(query(self.SMALL, "SELECT name FROM api_call WHERE result = 3"), [("runtime call 9999",)])
        waits = "SELECT a.name, b.name FROM flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in"
        self.assertEqual(
            query(self.SMALL, waits + " WHERE b.kind = 'sync'"), [("cudaStreamSynchronize", "Stream Sync")]
        )
        issues = dict(query(self.SMALL, ISSUES))
        for kind in ("unmatched_end", "table_not_loaded:CUPTI_ACTIVITY_KIND_METRIC"):
            self.assertEqual(issues[kind], 1)
        self.check_private(self.SMALL)

    def test_damaged_rows(self):
        path = self.changed(
            self.SMALL,
            """UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET start = NULL;
               UPDATE CUPTI_ACTIVITY_KIND_MEMSET SET end = start - 1;
               UPDATE CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL SET end = 0, name = 999, gridX = -1;""",
        )
        self.assertEqual(query(path, "SELECT name, dur, grid_x FROM gpu_kernel"), [(None, None, None)])
        self.assertEqual(query(path, "SELECT dur FROM gpu_memset"), [(0,)])
        self.assertLessEqual({("missing_time", 1), ("negative_duration", 1)}, set(query(path, ISSUES)))


class Rocpd(DatabaseCase):
    SMALL = DATA / "rocm/small.db"

    @needs_corpus
    def test_real_file_against_its_own_views(self):
        path = CORPUS / "rocm/rocpd-bmm-mi300.db"
        ours = "SELECT ts, dur, name, device, stream, grid_x * block_x, grid_z * block_z, registers, shared_memory"
        theirs = "SELECT start, duration, name, agent_type_index, stream_id, grid_x, grid_z, vgpr_count, lds_size"
        self.assertEqual(self.check_same(path, ours + " FROM gpu_kernel", theirs + " FROM kernels"), 301)
        self.check_same(path, "SELECT ts, dur, name, category FROM slice WHERE kind = 'api'",
                        "SELECT start, duration, name, category FROM regions")  # fmt: skip
        self.check_same(
            path, LAUNCHES, "SELECT k.start, k.duration, r.start FROM kernels k JOIN regions r USING (stack_id)"
        )
        self.check_same(path, "SELECT key, count(*) FROM slice_arg JOIN api_call USING (slice_id) GROUP BY 1",
                        "SELECT name, count(*) FROM rocpd_arg GROUP BY 1")  # fmt: skip
        self.assertEqual(query(path, GPUS), [(0, "AMD Instinct MI300X", 304, 206141652992)])

    def test_small(self):
        self.assertEqual(
            query(self.SMALL, WORK, "--strict"),
            [
                ("gemm(float*)", "kernel", 1, 3, 200, "hipLaunchKernel", 'step "1"'),
                ("MEMORY_COPY_DEVICE_TO_HOST", "memcpy", 1, 3, 60, "hipMemcpy", None),
            ],
        )
        self.assertEqual(query(self.SMALL, SHAPES), [(4, 4, 1, 256, 2, 64, 1536, 512)])
        self.assertEqual(query(self.SMALL, "SELECT bytes, direction FROM gpu_memcpy"), [(2048, "DtoH")])
        self.assertEqual(
            query(self.SMALL, ANNOTATIONS),
            [('step "1"', 100, "PushPop", None), ("load", 200, "StartEnd", None), ("done", 0, "Mark", None)],
        )
        self.assertEqual(query(self.SMALL, COUNTERS), [("SQ_WAVES", 128.5, None, "gemm(float*)", 1)])
        self.assertEqual(query(self.SMALL, THREADS), [(500, "train", 501, "worker")])
        arguments = "SELECT key, value FROM slice_arg JOIN api_call USING (slice_id) WHERE name = 'hipMemcpy'"
        self.assertEqual(query(self.SMALL, arguments), [("sizeBytes", 2048), ("kind", "DeviceToHost")])
        self.check_private(self.SMALL)

    def test_interleaved_arguments_are_bounded(self):
        path = self.changed(
            self.SMALL,
            """WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 999)
               INSERT INTO rocpd_arg_0a1b(event_id, name, value) SELECT 1 + i % 2, 'a' || i, i FROM n""",
        )
        self.assertEqual(query(path, "SELECT count(*) FROM slice_arg JOIN api_call USING (slice_id)"), [(256,)])
        self.assertEqual(query(path, ISSUES), [("too_many_arguments", 1003 - 256)])

    def test_merged_recordings_keep_their_ids_apart(self):
        second = (DATA / "rocm/rocpd.sql").read_text().replace("_0a1b", "_ffff").split("CREATE VIEW")[0]
        path = self.changed(self.SMALL, second + "UPDATE rocpd_info_process_ffff SET pid = 600;")
        sql = """SELECT g.pid, a.pid FROM gpu_slice w JOIN process g ON g.id = w.ipid JOIN slice s ON s.id = w.launch_id
                 JOIN process a ON a.id = s.ipid ORDER BY 1"""
        self.assertEqual(query(path, sql), [(500, 500)] * 2 + [(600, 600)] * 2)
        self.assertEqual(query(path, "SELECT device FROM gpu"), [(1,)])
        path = self.changed(self.SMALL, second + "UPDATE rocpd_info_process_ffff SET nid = 78;")
        self.assertEqual(query(path, "SELECT device, count(*) FROM gpu_slice GROUP BY gpu_id"), [(1, 2), (1, 2)])


class Rpd(DatabaseCase):
    SMALL = DATA / "rocm/small.rpd"

    @needs_corpus
    def test_real_file_against_its_own_views(self):
        path = CORPUS / "rocm/rpd-matmul.rpd"
        links = """SELECT o.start, o.end - o.start, a.start
                   FROM op o JOIN rocpd_api_ops ON op_id = o.id JOIN api a ON a.id = api_id"""
        self.assertEqual(self.check_same(path, LAUNCHES, links), 85)
        self.check_same(path, "SELECT name, count(*), sum(dur) / 1000 FROM gpu_slice GROUP BY 1",
                        "SELECT Name, TotalCalls, TotalDuration FROM top")  # fmt: skip
        self.check_same(path, "SELECT ts, name, device, block_x FROM gpu_kernel",
                        "SELECT start, kernelName, gpuId, workgroupX FROM kernel")  # fmt: skip
        self.check_same(path, "SELECT ts, bytes FROM gpu_memcpy", "SELECT start, size FROM copyop")
        self.check_same(path, "SELECT ts, dur, name FROM api_call", "SELECT start, end - start, apiName FROM api")
        self.check_same(path, "SELECT ts, value FROM gpu_counter", "SELECT start, value * 1.0 FROM rocpd_monitor")
        self.assertEqual(
            query(path, "SELECT device, counter_name FROM gpu, gpu_counter_object WHERE id = gpu_id"), [(2, "sclk")]
        )

    def test_small(self):
        self.assertEqual(
            query(self.SMALL, WORK, "--strict"),
            [
                ("CopyHostToDevice", "memcpy", 2, 0, 30, "hipMemcpy2D", None),
                ("void scale<float>(float*)", "kernel", 2, 0, 50, "hipLaunchKernel", "forward"),
                ("gemm(float*)", "kernel", 3, 1, 130, "hipExtModuleLaunchKernel", "forward"),
                ("FillBuffer", "memset", 2, 0, 10, "hipMemset", None),
            ],
        )
        self.assertEqual(
            query(self.SMALL, SHAPES), [(8, 2, 1, 128, 1, None, 0, None), (4, 3, 1, 256, 1, None, 4096, None)]
        )
        self.assertEqual(query(self.SMALL, "SELECT bytes, direction FROM gpu_memcpy"), [(2048, "HtoD")])
        self.assertEqual(query(self.SMALL, "SELECT name FROM slice WHERE kind = 'sync'"), [("Barrier",)])
        self.assertEqual(
            query(self.SMALL, COUNTERS),
            [("sclk (gpu 0)", 800, "MHz", None, None), ("sclk (gpu 1)", 1700.5, "MHz", None, None)],
        )

    def test_arguments_in_a_table_of_their_own(self):
        path = self.changed(
            self.SMALL, "CREATE TABLE rocpd_ustring(id, string); INSERT INTO rocpd_ustring VALUES (7, 'step');"
        )
        self.assertEqual(query(path, ANNOTATIONS), [("step", 50, "PushPop", None)])


class Reports(TestCase):
    def test_each_has_rows_or_says_what_the_trace_lacks(self):
        names = [report["name"] for report in json.loads(run("report", "--format", "json").stdout)]
        traces = [[Nvprof.SMALL], [Rocpd.SMALL], [Rpd.SMALL], sorted(DATA.glob("rocm/77_*.csv"))]
        for paths in traces:
            with_rows = set()
            for name in names:
                done = subprocess.run([PROGRAM, "report", name, *paths], capture_output=True, text=True, check=False)
                self.assertIn(done.returncode, (0, 2), f"{name} on {paths[0]}: {done.stderr}")
                with_rows |= {name} if len(done.stdout.splitlines()) > 1 else set()
            expected = {name for name in names if name.startswith(("cuda_", "nvtx_")) and "startend" not in name}
            self.assertLessEqual(expected | {"summary", "gpu_breakdown", "launch_latency"}, with_rows, paths[0])
