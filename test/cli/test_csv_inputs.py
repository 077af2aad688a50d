"""rocprofv3's CSV files and OpenHarmony's GPU counter tables, clean and as people save them."""

import csv
import io

from support import CORPUS, ROOT, TestCase, needs_corpus, query, run

DATA = ROOT / "test/data"
RUN = sorted((DATA / "rocm").glob("77_*.csv"))
KERNELS = DATA / "rocm/77_kernel_trace.csv"
MALEOON = DATA / "gpu-counters/maleoon.csv"
DEVICE = DATA / "gpu-counters/gpu_counter.csv"
SAMPLES = "SELECT ts, counter_name, value FROM gpu_counter JOIN gpu_counter_object USING (counter_id)"
ISSUES = "SELECT kind, count, message FROM load_issue WHERE severity != 'info' ORDER BY first_offset"


def read(path):
    with path.open(newline="") as file:
        return list(csv.reader(file))


def records(path):
    header, *rows = read(path)
    return [dict(zip(header, row)) for row in rows if row]


def render(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def respell(rows, spell):
    def cell(text):
        whole, point, fraction = text.partition(".")
        return spell(f"{int(whole):,}{point}{fraction}") if (whole + fraction).isdigit() else text

    return [[cell(text) for text in row] for row in rows]


def spellings(rows):
    header, body = rows[0], rows[1:]
    return {
        "bom": "\ufeff" + render(rows),
        "utf-16": render(rows, delimiter="\t").encode("utf-16"),
        "semicolons": render(rows, delimiter=";"),
        "crlf": render(rows, lineterminator="\r\n"),
        "cr": render(rows, lineterminator="\r"),
        "quoted": render(rows, quoting=csv.QUOTE_ALL),
        "reordered": render([row[::-1] for row in rows]),
        "letter case": render([[name.swapcase().replace("_", " ") for name in header], *body]),
        "blank rows": render([[], header, [], body[0], [""] * len(header), *body[1:], []]),
        "title": 'sep=,\nRun "7", on Monday\n\n' + render(rows),
        "no last line end": render(rows)[:-1],
        "empty columns": render([[*row, "", ""] for row in rows]),
        "index": render([["", *header], *([str(at), *row] for at, row in enumerate(body))]),
        "joined": render([header, body[0], header, *body[1:]]),
        "grouped": render(respell(rows, str)),
        "german": render(respell(rows, lambda text: text.translate(str.maketrans(".,", ",."))), delimiter=";"),
        "french": render(respell(rows, lambda text: text.replace(",", "\u202f").replace(".", ",")), delimiter=";"),
    }


class Head(TestCase):
    def test_a_number_that_the_head_cuts_proves_no_decimal_sign(self):
        """The first 64 KiB decide it, and end here after `1,23`."""
        last = "9\t1,234\n"
        for mark in (b"", b"\xef\xbb\xbf"):
            start = (mark + b"TIMESTAMP\tGPU Clocks\n1\t5").ljust(65536 - len("\n9\t1,23"))
            path = self.write("in.csv", start + b"\n" + last.encode())
            self.assertIn("may mark thousands", run(path, "-e", SAMPLES, status=1).stderr)


class Rocprofv3(TestCase):
    @needs_corpus
    def test_real_kernels_and_calls_are_one_linked_trace(self):
        paths = [CORPUS / f"rocm/v3-decode_{part}_trace.csv" for part in ("kernel", "hip_api")]
        kernels, calls = map(records, paths)
        starts = {call["Correlation_Id"]: int(call["Start_Timestamp"]) for call in calls}
        sql = """SELECT k.ts, k.ts + k.dur, k.name, grid_y * block_y, a.ts
                 FROM gpu_kernel k LEFT JOIN slice a ON a.id = launch_id"""
        expected = [
            (
                int(k["Start_Timestamp"]),
                int(k["End_Timestamp"]),
                k["Kernel_Name"],
                int(k["Grid_Size_Y"]),
                starts.get(k["Correlation_Id"]),
            )
            for k in kernels
        ]
        self.assertCountEqual(query(paths[0], sql, paths[1]), expected)
        self.assertTrue(any(row[-1] for row in expected))
        self.assertCountEqual(
            query(paths[1], "SELECT ts, ts + dur, name FROM api_call"),
            [(int(call["Start_Timestamp"]), int(call["End_Timestamp"]), call["Function"]) for call in calls],
        )

    @needs_corpus
    def test_real_files_of_the_older_layout(self):
        kernels, copies = (CORPUS / f"rocm/v3-docs-a_{part}_trace.csv" for part in ("kernel", "memory_copy"))
        self.assertCountEqual(
            query(kernels, "SELECT ts, device, stream, grid_x * block_x FROM gpu_kernel"),
            [
                tuple(int(k[key]) for key in ("Start_Timestamp", "Agent_Id", "Queue_Id", "Grid_Size_X"))
                for k in records(kernels)
            ],
        )
        rows = query(copies, "SELECT dur, direction, device, bytes, correlation_id FROM gpu_memcpy")
        self.assertEqual(rows, [(563880, "HtoD", 1, None, None), (581800, "DtoH", 1, None, None)])

    def test_a_run_is_one_trace_in_any_order(self):
        work = """SELECT g.name, g.device, g.stream, g.dur, a.name, n.name FROM gpu_slice g
                  LEFT JOIN slice a ON a.id = g.launch_id LEFT JOIN slice n ON n.id = g.annotation_id ORDER BY g.id"""
        scale = "void scale<float, 4>(float*, int)"
        expected = {
            "SELECT format FROM trace": [("rocprofv3_csv",)],
            work: [
                ("[CUDA memcpy HtoD]", 2, 4, 700, "hipMemcpy", None),
                (scale, 2, 4, 1000, "hipLaunchKernel", 'layer "a", forward'),
                ("gemm(float*)", 2, 4, 4500, "hipModuleLaunchKernel", None),
                (scale, 2, 5, 750, None, None),
                ("[CUDA memcpy DtoH]", 2, 4, 700, "hipMemcpy", None),
            ],
            "SELECT grid_x, grid_y, grid_z, registers, arg(slice_id, 'scratch_size') FROM gpu_kernel WHERE id = 2": [
                (2, 4, 3, 128, 64)
            ],
            "SELECT device, name, sm_count FROM gpu": [(2, "AMD Instinct MI300X", 304)],
            "SELECT name, style FROM annotation": [('layer "a", forward', "PushPop"), ("queued", "Mark")],
            "SELECT value, name FROM gpu_counter JOIN slice ON id = slice_id ORDER BY 1": [
                (12.5, "gemm(float*)"),
                (48, "gemm(float*)"),
            ],
        }
        for paths in (RUN, RUN[::-1]):
            for sql, rows in expected.items():
                self.assertEqual(query(paths[0], sql, *paths[1:], "--strict"), rows)

    def test_an_issue_names_its_file_of_the_run(self):
        self.write("77_agent_info.csv", RUN[0].read_bytes())
        self.write(KERNELS.name, KERNELS.read_text() + "cut,off")
        self.assertIn("line 5 of 77_kernel_trace.csv has 2 fields", query(self.folder, ISSUES)[0][2])

    def test_runs_in_one_folder_stay_apart(self):
        for path in RUN:
            self.write(path.name, path.read_bytes())
        self.write("78_kernel_trace.csv", KERNELS.read_bytes())
        stats = self.write("77_kernel_stats.csv", '"Name","Calls","TotalDurationNs"\n"gemm",1,4500\n')
        sql = "SELECT trace_id, count(*), count(launch_id) FROM gpu_kernel GROUP BY 1"
        self.assertEqual(query(self.folder, sql), [(0, 3, 2), (1, 3, 0)])
        self.assertIn("this is a summary", run(stats, "-e", "SELECT 1", status=1).stderr)


class GpuCounters(TestCase):
    def test_device_tool(self):
        expected = [
            (int(row["startTime"]) * 10**6, name, float(value))
            for row in records(DEVICE)
            for name, value in row.items()
            if name not in ("startTime", "duration")
        ]
        self.assertCountEqual(query(DEVICE, SAMPLES, "--strict"), expected)
        self.assertEqual(query(DEVICE, "SELECT count(*) FROM gpu_counter_object WHERE unit = 'percent'"), [(6,)])

    def test_maleoon_drops_rows_that_do_not_advance_time(self):
        expected = [
            (int(row["TIMESTAMP"]), name, float(value))
            for row in records(MALEOON)
            for name, value in row.items()
            if name != "TIMESTAMP" and value
        ]
        rows = read(MALEOON)
        path = self.write("stale.csv", render([*rows[:3], rows[2], rows[1], *rows[3:]]))
        self.assertCountEqual(query(path, SAMPLES), expected)
        self.assertEqual([row[:2] for row in query(path, ISSUES)], [("stale_row", 2)])


class AsPeopleSaveIt(TestCase):
    def test_spellings_give_the_clean_result(self):
        slices = "SELECT ts, dur, name, kind, key, value FROM slice LEFT JOIN slice_arg ON slice_id = id"
        samples = f"SELECT ts, lower(counter_name), value FROM ({SAMPLES})"
        for path, sql in [
            (KERNELS, slices),
            (DATA / "rocm/77_marker_api_trace.csv", slices),
            (MALEOON, samples),
            (DEVICE, samples),
        ]:
            clean = query(path, sql)
            for name, content in spellings(read(path)).items():
                with self.subTest(f"{path.name}: {name}"):
                    self.assertCountEqual(query(self.write("saved.csv", content), sql, "--strict"), clean)

    def test_quotes_and_line_ends_in_names(self):
        header = "Domain,Function,Process_Id,Thread_Id,Start_Timestamp,End_Timestamp\n"
        names = ['"say "hi" twice"', '"two\nlines"', '"never closed', ' "padded" ', '""""']
        path = self.write("a.csv", header + "".join(f"HIP_API,{name},1,1,{at},{at}\n" for at, name in enumerate(names)))
        self.assertEqual(
            query(path, "SELECT name FROM slice"), [('say "hi" twice',), ("two\nlines",), ("padded",), ('"',)]
        )
        self.assertEqual(
            query(path, ISSUES), [("bad_row", 1, "line 5 has a quote that is never closed; skipped the row")]
        )

    def test_damaged_rows_and_cells_are_counted(self):
        header, first, second, third = read(KERNELS)
        first[header.index("VGPR_Count")] = "many"
        second[header.index("End_Timestamp")] = "12.5"
        path = self.write("a.csv", render([header, first, second, third, third[:10]]))
        self.assertEqual(query(path, "SELECT dur, registers FROM gpu_kernel"), [(1000, None), (750, 16)])
        (value, row) = query(path, ISSUES)
        self.assertEqual((value[:2], row[:2]), (("bad_value", 1), ("bad_row", 2)))
        self.assertIn("line 2 has 'many' under VGPR_Count", value[2])
        self.assertIn("line 3 has '12.5' under End_Timestamp", row[2])

    def test_what_cannot_be_read_names_its_cause(self):
        text = KERNELS.read_text()
        cases = {
            text.replace(
                "9100000000004501", "9.1E+15"
            ): "line 3 has '9.1E+15' under Start_Timestamp, which a spreadsheet",
            text.replace("End_Timestamp", "Stop"): "lacks the column End_Timestamp",
            text.replace('"Kind",', ""): "no row can be read: line 2 has 22 fields where the header has 21",
            'TIMESTAMP,GPU Clocks\n5,"1,234"\n': "line 2 has '1,234' under GPU Clocks, whose comma may mark",
        }
        for content, message in cases.items():
            self.assertIn(message, run(self.write("a.csv", content), "-e", "SELECT 1", status=1).stderr)
