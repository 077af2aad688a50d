"""Perfetto's protobuf: real traces, and packets written here."""

import csv
import gzip
import shutil
import subprocess
import unittest
import zlib

from perfetto_packets import (
    BEGIN,
    CLEARED,
    COUNTER,
    END,
    GPU_COUNTERS,
    INSTANT,
    KERNEL_EVENTS,
    MAIN,
    NEEDS_STATE,
    RENDER_STAGES,
    Fixed,
    event,
    field,
    legacy,
    message,
    packed,
    sample,
    snapshot,
    thread,
    trace,
)
from support import CORPUS, ROOT, TestCase, needs_corpus, query, run

SLICES = "SELECT ts, dur, name FROM slice"
ISSUES = "SELECT kind, count FROM load_issue ORDER BY kind"
ARROWS = "SELECT a.name, b.name FROM flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in"
SAMPLES = "SELECT name, unit, ts, value FROM counter JOIN track t ON t.id = track_id ORDER BY name, ts"
TOTALS = "SELECT count(*), sum(dur), (SELECT count(*) FROM counter), (SELECT count(*) FROM flow) FROM slice"


class PerfettoCase(TestCase):
    def load(self, *packets):
        self.path = self.write("trace", trace(*packets))

    def check(self, sql, rows):
        self.assertEqual(query(self.path, sql), rows)


@needs_corpus
class RealTraces(PerfettoCase):
    def test_totals_are_perfettos(self):
        with open(CORPUS / "perfetto-counts.tsv") as file:
            rows = [row for row in csv.DictReader(file, delimiter="\t") if row["file"].startswith("perfetto/")]
        self.assertEqual(len(rows), 5)
        for row in rows:
            expected = [int(row[key]) for key in ("slices", "slice_dur", "counters", "flows")]
            if "chrome-page-loads" in row["file"]:
                # Chrome ends each phase of a navigation with an empty name. Perfetto ignores such an end, and stretches
                # 80 slices to the end of their parent: see the next test.
                expected[1] -= 9_846_735_157
                # It does not load legacy counter events.
                expected[2] += 4
                # It drops a whole chain of arrows whose first slice has both flow_in and flow_out.
                expected[3] += 44
            with self.subTest(row["file"]):
                self.assertEqual(query(CORPUS / row["file"], TOTALS), [tuple(expected)])

    def test_phases_of_a_navigation_follow_each_other(self):
        sql = "SELECT ts, dur FROM slice WHERE name IN ('Initializing', 'BeginNavigation') LIMIT 2"
        (start, length), (next_start, _) = query(CORPUS / "perfetto/chrome-page-loads.pftrace", sql)
        self.assertEqual(next_start - (start + length), 17448)

    def test_rocprofv3_fills_the_gpu_tables(self):
        self.path = CORPUS / "perfetto/rocprofv3-matmul.pftrace"
        self.check(
            "SELECT short_name, k.dur, device, stream, grid_x, block_x, l.name"
            " FROM gpu_kernel k JOIN slice l ON l.id = launch_id",
            [("mat_mult", 4513902, 1, 1, 536640 // 64, 64, "hsa_signal_store_screlease")],
        )
        self.check(
            "SELECT direction, device, count(*), sum(bytes), count(launch_id) FROM gpu_memcpy GROUP BY 1",
            [("DtoH", 1, 1, 2146560, 1), ("HtoD", 1, 2, 532480 + 1056768, 2)],
        )
        self.check(
            "SELECT tid, count(*) FROM api_call JOIN thread USING (itid) GROUP BY 1", [(11789, 718), (11801, 11)]
        )
        self.check("SELECT count(*) FROM gpu_counter", [(14 + 12,)])

    def test_rocprof_sys_fills_the_gpu_tables(self):
        self.path = CORPUS / "perfetto/rocprof-sys-matmul.pftrace"
        self.check("SELECT grid_x, grid_y, grid_z, block_x, block_y FROM gpu_kernel", [(129, 65, 1, 8, 8)])
        self.check(
            "SELECT w.correlation_id, c.correlation_id, c.name FROM gpu_slice w"
            " JOIN api_call c ON c.slice_id = launch_id ORDER BY w.id",
            [(19, 19, "hipMemcpy"), (20, 20, "hipMemcpy"), (26, 26, "hipLaunchKernel"), (32, 32, "hipMemcpy")],
        )
        self.check("SELECT gpu_id, unit FROM gpu_counter_object WHERE counter_name LIKE 'GPU Power%'", [(0, "watts")])


class TrackEvents(PerfettoCase):
    def test_the_committed_sample_is_this_one(self):
        sql = f"{SLICES}; {SAMPLES}"
        self.assertEqual(query(ROOT / "test/data/perfetto/sample.pftrace", sql), query(self.write("t", sample()), sql))

    def test_events_pair_in_order_of_time(self):
        self.load(
            event(40, END, 2) | {10: 2},
            event(5, END, 2),
            event(10, BEGIN, 2, "outer"),
            event(20, BEGIN, 2, "inner"),
            event(30, END, 2, more={4: {10: "result", 4: -1}}),
            event(50, BEGIN, 2, "open"),
            *MAIN,
        )
        self.check(
            "SELECT s.name, ts, dur, depth, tid, t.name, arg(s.id, 'result') FROM slice s JOIN thread t USING (itid)",
            [
                ("outer", 10, 30, 0, 11, "worker", None),
                ("inner", 20, 10, 1, 11, "worker", -1),
                ("open", 50, None, 0, 11, "worker", None),
            ],
        )
        self.check(ISSUES, [("unmatched_end", 1)])

    def test_a_copy_of_rocm_within_the_host_is_no_gpu_work(self):
        copy = {22: "memory_copy", 4: {10: "corr_id", 4: 1}}
        self.load(
            event(10, INSTANT, 2, "MEMORY_COPY_HOST_TO_HOST", more=copy),
            event(20, INSTANT, 2, "MEMORY_COPY_HOST_TO_DEVICE", more=copy),
            *MAIN,
        )
        self.check("SELECT kind FROM slice", [("other",), ("gpu",)])
        self.check("SELECT ts, direction FROM gpu_memcpy", [(20, "HtoD")])

    def test_interned_data_belongs_to_a_sequence_until_it_is_cleared(self):
        def named(ts, sequence, more=None):
            return {8: ts, 10: sequence, 13: NEEDS_STATE, 11: {9: INSTANT, 10: 1, 3: packed(1, 2)}} | (more or {})

        def state(name):
            categories = [{1: 1, 2: "a"}, {1: 2, 2: "b"}]
            return {13: CLEARED | NEEDS_STATE, 12: {2: {1: 1, 2: name}, 1: categories}, 59: {11: {11: 2}}}

        self.load(*MAIN, named(1, 1, state("one")), named(2, 2, state("two")), named(3, 1), named(4, 1, {41: 1}))
        self.check(
            "SELECT name, category, itid IS NOT NULL FROM slice",
            [("one", "a,b", 1), ("two", "a,b", 1), ("one", "a,b", 1), (None, None, 0)],
        )
        self.check(ISSUES, [("unknown_interned_id", 3)])

    def test_packets_that_need_lost_state_are_skipped(self):
        self.load(
            event(1, INSTANT, 2, "first") | {13: CLEARED, 42: 1},
            event(2, INSTANT, 2, "lost") | {13: NEEDS_STATE, 42: 1},
            event(3, INSTANT, 2, "whole"),
            event(4, INSTANT, 2, "lost") | {13: NEEDS_STATE},
            event(5, INSTANT, 2, "again") | {13: CLEARED | NEEDS_STATE},
            event(6, INSTANT, 2, "never cleared") | {13: NEEDS_STATE, 10: 2},
            *MAIN,
        )
        self.check("SELECT name FROM slice", [("first",), ("whole",), ("again",)])
        self.check(ISSUES, [("data_loss", 1), ("state_lost", 3)])

    def test_annotations(self):
        old_form = {1: 1, 2: ["x", "y"], 3: [{5: 1}, {1: 2, 4: [{8: "s"}, {7: 1}]}]}
        annotations = [
            {10: "flag", 2: 1},
            {10: "huge", 3: 2**64 - 1},
            {10: "real", 5: 2.0},
            {10: "pointer", 7: 0xBEEF},
            {10: "nothing"},
            {11: {10: "b", 12: [{4: -7}, {17: 1}]}, 1: 1},
            {10: "old", 8: old_form},
            {10: "json", 9: '{"k": [1.5, "v"]}'},
            {10: "broken", 9: "{oops"},
        ]
        interned = {12: {3: {1: 1, 2: "a"}, 29: {1: 1, 2: "text"}, 4: {1: 1, 2: "main.c", 4: 12}}}
        self.load(*MAIN, event(1, INSTANT, 2, "e", {4: annotations, 34: 1}) | interned)
        self.check(
            "SELECT key, value FROM slice_arg",
            [
                ("flag", 1),
                ("huge", "18446744073709551615"),
                ("real", 2.0),
                ("pointer", "0xbeef"),
                ("nothing", None),
                ("a.b[0]", -7),
                ("a.b[1]", "text"),
                ("old.x", 1),
                ("old.y[0]", "s"),
                ("old.y[1]", 1),
                ("json.k[0]", 1.5),
                ("json.k[1]", "v"),
                ("broken", "{oops"),
                ("source.file_name", "main.c"),
                ("source.line_number", 12),
            ],
        )

    def test_deep_annotations_end_at_the_limit(self):
        nested = message({4: 1})
        for _ in range(2000):
            nested = field(12, nested)
        self.load(*MAIN, event(1, INSTANT, 2, "e", {4: field(10, "deep") + nested}))
        self.check(f"{SLICES}; {ISSUES}", [(1, 0, "e"), ("too_deep", 1)])

    def test_tracks_form_a_tree_even_with_a_cycle(self):
        self.load(
            *MAIN,
            {60: {1: 3, 2: "group", 5: 1}},
            {60: {1: 4, 10: "leaf", 5: 3}},
            {60: {1: 5, 2: "egg", 5: 6}},
            {60: {1: 6, 2: "hen", 5: 5}},
            *(event(uuid, INSTANT, uuid, "e") for uuid in (4, 5, 9)),
        )
        self.check(
            "SELECT t.name, p.name, p.kind, t.ipid FROM slice s JOIN track t ON t.id = track_id"
            " LEFT JOIN track p ON p.id = t.parent_id ORDER BY s.id",
            [("leaf", "group", "group", 0), ("egg", "hen", "group", None), (None, None, None, None)],
        )
        self.check(ISSUES, [("unknown_track", 1), ("unknown_track:parent", 1)])

    def test_counters(self):
        self.load(
            *MAIN,
            {60: {1: 3, 2: "heap", 5: 1, 8: {3: 3, 4: 1024}}},
            {60: {1: 4, 5: 2, 8: {1: 1, 4: 1000, 5: 1}}},
            {13: CLEARED, 59: {11: {31: 4}}},
            event(1, COUNTER, 3, more={44: 1.5}),
            event(2, BEGIN, 2, "work", {12: 5}),
            event(3, END, 2, more={12: 2, 45: 3, 46: 2.0}),
        )
        self.check(
            SAMPLES,
            [
                ("heap", "bytes", 1, 1536),
                ("heap", "bytes", 3, 2048),
                ("thread_time", "ns", 2, 5000),
                ("thread_time", "ns", 3, 7000),
            ],
        )

    def test_flows_go_on_until_they_are_terminated(self):
        self.load(
            *MAIN,
            event(1, INSTANT, 2, "a", {47: Fixed(9)}),
            event(2, INSTANT, 2, "b", {36: 9}),
            event(3, INSTANT, 2, "c", {48: (9).to_bytes(8, "little")}),
            event(4, INSTANT, 2, "d", {47: Fixed(9)}),
        )
        self.check(ARROWS, [("a", "b"), ("b", "c")])

    def test_machines_keep_their_processes_apart(self):
        self.load(*MAIN, thread(3, 10, 11, "remote") | {98: 7}, event(1, INSTANT, 2, "a"), event(2, INSTANT, 3, "b"))
        self.check("SELECT count(DISTINCT ipid) FROM slice", [(2,)])


class LegacyEvents(PerfettoCase):
    def test_phases(self):
        self.load(
            *MAIN,
            legacy(1000, "X", "complete", {3: 5, 8: 3, 13: 2}),
            legacy(2000, "s", "arrow", {6: 1}),
            legacy(7000, "f", "arrow", {6: 1}),
            legacy(8000, "B", "next"),
            legacy(9000, "E", "next"),
            legacy(9500, "I", "bound", {8: 3, 13: 1, 19: 12}),
            legacy(9600, "C", "cache", more={4: [{10: "hits", 4: 5}, {10: "misses", 6: "2.5"}]}),
            legacy(9700, "M", "thread_name", {19: 12}, {4: {10: "name", 6: "other"}}),
            legacy(9800, "O", "object", {6: 1}),
        )
        self.check(
            "SELECT ts, dur, s.name, t.name FROM slice s JOIN thread t USING (itid)",
            [(1000, 5000, "complete", "worker"), (8000, 1000, "next", "worker"), (9500, 0, "bound", "other")],
        )
        self.check(ARROWS, [("complete", "next"), ("complete", "bound")])
        self.check(SAMPLES, [("cache hits", None, 9600, 5), ("cache misses", None, 9600, 2.5)])
        self.check(ISSUES, [("unsupported_event", 1)])

    def test_async_events_nest_within_their_id_alone(self):
        self.load(
            *MAIN,
            legacy(10, "b", "load", {6: 1}),
            legacy(20, "b", "load", {6: 2}),
            legacy(25, "b", "parse", {6: 1}),
            legacy(30, "e", "load", {6: 2}),
            legacy(35, "e", "", {6: 1}),
            legacy(40, "e", "load", {6: 1}),
            legacy(50, "b", "load", {6: 3}),
            legacy(60, "e", "load", {6: 3}),
        )
        self.check("SELECT ts, dur, depth FROM slice", [(10, 30, 0), (20, 10, 0), (25, 10, 1), (50, 10, 0)])
        self.check("SELECT count(*) FROM track WHERE kind = 'async'", [(1,)])

    def test_thread_descriptors_with_relative_times(self):
        self.load(
            {41: 1, 44: {1: 5, 2: 6, 6: 1000}, 12: {2: {1: 1, 2: "old"}}},
            {11: {1: 10, 6: {1: 1, 2: ord("B")}}},
            {11: {1: 5, 6: {2: ord("E")}}},
        )
        self.check("SELECT ts, dur, s.name, tid FROM slice s JOIN thread USING (itid)", [(1010000, 5000, "old", 6)])


class Clocks(PerfettoCase):
    def test_each_time_uses_the_latest_snapshot_before_it(self):
        self.load(
            *MAIN,
            *(event(ts, INSTANT, 2, "e") | {58: 3} for ts in (50, 150, 250)),
            snapshot((3, 100), (6, 1100), (1, 5000)),
            snapshot((3, 200), (6, 9200), (1, 13100)),
        )
        self.check("SELECT ts FROM slice; SELECT epoch_offset FROM trace", [(1050,), (1150,), (9250,), (3900,)])

    def test_incremental_clocks_are_private_to_their_sequences(self):
        def start(sequence, microseconds):
            clocks = snapshot({1: 64, 2: microseconds, 3: 1, 4: 1000}, (3, 5000))
            return clocks | {10: sequence, 13: CLEARED, 59: {58: 64}}

        self.load(
            snapshot((3, 0), (6, 100)),
            *MAIN,
            start(1, 7),
            start(2, 900),
            event(1, INSTANT, 2, "a"),
            event(2, INSTANT, 2, "b") | {10: 2},
            event(3, INSTANT, 2, "c"),
        )
        self.check("SELECT ts FROM slice", [(6100,), (7100,), (9100,)])

    def test_the_primary_clock_is_the_traces(self):
        self.load(snapshot((3, 100), (6, 1100), primary=3), *MAIN, event(1500, INSTANT, 2, "e") | {58: 6})
        self.check("SELECT ts FROM slice", [(500,)])

    def test_a_snapshot_holds_however_many_others_follow(self):
        private = [snapshot((3, 200), (64, 0)) | {10: sequence} for sequence in range(2, 3000)]
        marker = {1: 5000, 2: 1, 3: {2: "B|1|x"}}
        self.load(snapshot((3, 100), (6, 1100), (1, 10**18), primary=3), *private, {1: {1: 0, 2: marker}})
        self.check("SELECT ts, epoch_offset FROM slice, trace", [(4000, 10**18 - 100)])

    def test_a_clock_without_a_snapshot_is_reported_only_beside_others(self):
        stray = event(7, INSTANT, 2, "e") | {58: 3}
        self.load(*MAIN, stray)
        self.check(f"SELECT ts FROM slice; {ISSUES}", [(7,)])
        self.load(*MAIN, stray, event(8, INSTANT, 2, "e"), event(9, INSTANT, 2, "e") | {58: 6})
        self.check(ISSUES, [("unknown_clock", 1)])


class Gpu(PerfettoCase):
    COUNTERS = (
        "SELECT g.device, g.name, counter_name, unit, ts, value FROM gpu_counter"
        " JOIN gpu_counter_object USING (counter_id) JOIN gpu g ON g.id = gpu_id ORDER BY 1, 3, ts"
    )

    def test_counters(self):
        self.load(*GPU_COUNTERS, {8: 400, 52: {2: {1: 7, 2: 1}, 3: 0}}, {8: 500, 52: {2: {1: 9, 2: 2}, 3: 0}})
        self.check(
            self.COUNTERS,
            [
                (0, "Integrated", "Busy", "percent", 400, 1),
                (0, "Integrated", "counter 9", None, 500, 2),
                (1, "Discrete", "Busy", "percent", 200, 12.5),
                (1, "Discrete", "Busy", "percent", 300, 50),
                (1, "Discrete", "Read", "bytes/s", 200, 4096),
            ],
        )
        self.check(ISSUES, [("unknown_track:gpu_counter", 1)])

    def test_interned_counter_descriptors(self):
        def sample_of(sequence, name):
            interned = {47: {1: 1, 2: {1: {1: 7, 2: name}}, 3: 2}}
            return {8: sequence, 10: sequence, 13: CLEARED, 12: interned, 52: {4: 1, 2: {1: 7, 2: 5}}}

        self.load(sample_of(1, "a"), sample_of(2, "b"), {8: 3, 71: {1: 2, 3: 99}})
        self.check(
            self.COUNTERS,
            [(2, None, "a", None, 1, 5), (2, None, "b", None, 2, 5), (2, None, "gpu_mem_total", "bytes", 3, 99)],
        )

    def test_render_stages_and_kernels(self):
        self.load(*MAIN, *RENDER_STAGES)
        self.check(
            "SELECT w.kind, w.name, w.ts, w.dur, t.name, context, pid, arg(slice_id, 'width') FROM gpu_slice w"
            " JOIN slice s ON s.id = slice_id JOIN track t ON t.id = track_id"
            " JOIN process p ON p.id = w.ipid ORDER BY w.id",
            [
                ("render", "Binning", 1000, 100, "Queue A", 5, 10, "640"),
                ("kernel", "add(float*)", 1200, 300, "Queue A", 5, 10, None),
            ],
        )
        self.check(
            "SELECT grid_x, grid_y, grid_z, block_x, registers, c.name FROM gpu_kernel"
            " JOIN api_call c ON c.slice_id = launch_id",
            [(4, 2, 1, 128, 32, "cuLaunchKernel")],
        )
        self.check(
            ARROWS,
            [("cuLaunchKernel", "add(float*)"), ("Binning", "add(float*)"), ("add(float*)", "cuStreamSynchronize")],
        )

    def test_each_process_numbers_its_stages(self):
        packets = []
        for pid in (10, 20):
            packets += [
                thread(pid, pid, pid, "main") | {12: {23: {1: pid, 2: pid}}},
                event(pid, INSTANT, pid, f"launch {pid}", {3000: {1: 1}}),
                {8: 100 + pid, 53: {1: 1, 2: 5, 5: pid, 17: f"work {pid}"}},
                event(200 + pid, INSTANT, pid, f"wait {pid}", {3000: {2: 1}}),
            ]
        self.load(*packets)
        self.check(
            ARROWS + " ORDER BY 1",
            [("launch 10", "work 10"), ("launch 20", "work 20"), ("work 10", "wait 10"), ("work 20", "wait 20")],
        )

    def test_each_machine_numbers_its_gpus(self):
        stage = {8: 10, 53: {1: 1, 2: 5, 11: 3}}
        self.load(stage, stage | {98: 7})
        self.check("SELECT gpu_id, device FROM gpu_slice ORDER BY 1", [(0, 3), (1, 3)])

    def test_render_stages_in_their_old_form(self):
        names = {2: [{1: "q0"}, {1: "q1"}], 3: [{1: "Vertex"}, {1: "Fragment"}]}
        self.load({8: 0, 53: {7: names}}, {8: 10, 53: {1: 1, 2: 5, 3: 1, 4: 1}})
        self.check(
            "SELECT w.name, w.stream, t.name FROM gpu_slice w JOIN track t USING (gpu_id)", [("Fragment", 1, "q1")]
        )


class KernelEvents(PerfettoCase):
    def test_scheduling_markers_and_other_events(self):
        self.load(*KERNEL_EVENTS)
        self.check(
            "SELECT ts, dur, tid, end_state, s.priority FROM sched_slice s JOIN thread USING (itid) WHERE tid",
            [(1000, 500, 21, "S", 110), (1500, 500, 20, "D", 100)],
        )
        self.check("SELECT ts, dur FROM thread_state WHERE tid = 20 AND state = 'R'", [(1490, 10)])
        self.check(
            "SELECT ts, dur, s.name, t.name, p.name FROM slice s JOIN thread t USING (itid)"
            " JOIN process p ON p.id = t.ipid",
            [(1100, 300, "draw", "render", "/bin/game")],
        )
        self.check("SELECT ts, value FROM measure; SELECT ts FROM gpu_counter", [(1450, 1800000), (1460,)])
        self.check(
            "SELECT name, fields FROM ftrace_event",
            [("my_event", '{"count":3,"who":"me"}'), ("event_999", '{"2":5}')],
        )
        self.check(ISSUES, [])

    def test_fields_that_are_left_out_are_counted(self):
        fields = [{1: f"f{number}", 4: number} for number in range(40)]
        events = [{1: 1, 999: dict.fromkeys(range(1, 41), 1)}, {1: 2, 327: {1: "wide", 2: fields}}]
        self.load({1: {1: 0, 2: events}})
        self.check(f"SELECT count(*) FROM ftrace_event; {ISSUES}", [(2,), ("unsupported_field", 2)])

    def test_bundles_move_onto_the_traces_clock(self):
        marker = {1: 5000, 2: 1, 3: {2: "B|1|x"}}
        self.load(snapshot((3, 100), (6, 1100), primary=3), {1: {1: 0, 2: marker, 3: 1}})
        self.check(f"SELECT ts FROM slice; {ISSUES} LIMIT 1", [(4000,), ("data_loss:ftrace", 1)])


class Damage(PerfettoCase):
    BEFORE = trace(*MAIN, event(1, INSTANT, 2, "before"))
    AFTER = trace(event(3, INSTANT, 2, "after"), event(4, INSTANT, 2, "after"))
    POSITIONS = "SELECT severity, kind, count, first_offset FROM load_issue"

    def test_damage_costs_one_packet(self):
        whole = trace(event(2, INSTANT, 2, "lost"))
        cases = {
            "inside an event": field(1, {8: 2, 11: b"\x48\x03\x0f"}),
            "inside the envelope": field(1, b"\x40\x02\x07"),
            "a time past any clock": trace(event(2, INSTANT, 2, "lost", {16: 2**62})),
            "no packet": b"\xff" * 700,
            "zeros": bytes(600_000),
            "too long": whole[:1] + b"\xff\xff\x03" + whole[2:],
            "too short": whole[:1] + b"\x05" + whole[2:],
            "not zlib": field(1, {50: b"garbage"}),
            "not zstd": field(1, {133: b"garbage"}),
        }
        for name, damage in cases.items():
            with self.subTest(name):
                self.load(self.BEFORE, damage, self.AFTER)
                self.check("SELECT ts FROM slice", [(1,), (3,), (4,)])
                self.check(self.POSITIONS, [("warning", "damaged_packet", 1, len(self.BEFORE))])

    def test_a_cut_keeps_what_came_before(self):
        self.load(self.BEFORE, self.AFTER[:7])
        self.check(f"SELECT ts FROM slice; {self.POSITIONS}", [(1,), ("error", "truncated", 1, len(self.BEFORE))])
        self.assertIn("cut off", run(self.path, "--strict", "-e", "SELECT 1", status=1).stderr)

    def test_a_cut_inside_compressed_packets_keeps_what_came_before(self):
        many = trace(*(event(ts, INSTANT, 2, f"event {ts}") for ts in range(10, 2000)))
        whole = trace({50: zlib.compress(many)})
        self.load(self.BEFORE, whole[: len(whole) // 2])
        self.check("SELECT count(*) > 500, max(ts) - count(*) FROM slice", [(1, 8)])
        self.check(self.POSITIONS, [("error", "truncated", 1, len(self.BEFORE))])

    def test_a_corrupt_code_at_the_end_of_a_packed_packet(self):
        """ISA-L says that it read two bytes more of this than there are."""
        packed = bytes.fromhex(
            "789ce3d20f6074b8c01fa5e1c118c1b48b91ad2031393b35e527133b030428f107b116672416a4263129300131"
            "33173750c3168128160fa608262e79206786609484077304f32e46f63c62a2ccb2d4e24666987600e88013d0"
        )
        self.load(self.BEFORE, {50: packed}, self.AFTER)
        self.check("SELECT count(*) FROM load_issue WHERE kind = 'damaged_packet'", [(1,)])
        self.assertIn("corrupt", run(self.write("packed", packed), "-e", "SELECT 1").stderr)

    def test_both_inflaters_save_the_same_of_a_damaged_packet(self):
        packer = zlib.compressobj()
        many = trace(*(event(ts, INSTANT, 2, f"event {ts}") for ts in range(10, 2000)))
        flushed = packer.compress(many) + packer.flush(zlib.Z_SYNC_FLUSH)
        sql = f"SELECT count(*) FROM slice; {ISSUES}"
        self.load(self.BEFORE, {50: flushed})
        self.check(sql, [(1991,)])
        self.load(self.BEFORE, {50: b"\x88\x1c" + flushed[2:]})  # a window of 64 KiB, which the format has not
        self.check(sql, [(1,), ("damaged_packet", 1)])
        for at in range(1, len(flushed), 500):
            for content in (flushed[:at], flushed[:at] + b"\xff\xff" + flushed[at:] + packer.copy().flush()):
                self.load(self.BEFORE, {50: content})
                self.assertEqual(query(self.path, sql), query(self.path, sql, "--no-fast-paths"))

    def test_compressed_and_padded_packets(self):
        body = message({10: 1} | event(2, INSTANT, 2, "padded"))
        padded = b"\x0a" + bytes([len(body) | 0x80, 0x80, 0x80, 0]) + body
        self.path = self.write("t", gzip.compress(trace({50: zlib.compress(self.BEFORE)}, padded, self.AFTER)))
        self.check(f"SELECT ts FROM slice; {ISSUES}", [(1,), (2,), (3,), (4,)])

    @unittest.skipUnless(shutil.which("zstd"), "there is no zstd program")
    def test_zstd_packets(self):
        self.load({133: subprocess.run(["zstd"], input=self.BEFORE, capture_output=True, check=True).stdout})
        self.check(f"SELECT ts FROM slice; {ISSUES}", [(1,)])

    def test_packets_that_unpack_to_far_more_take_little_memory(self):
        bomb = field(1, {50: zlib.compress(bytes(70 << 20))})
        self.load(self.BEFORE, bomb * 8, self.AFTER)
        rows = query(self.path, f"SELECT count(*) FROM slice; {ISSUES}", "--max-memory", "250M", "--threads", 1)
        self.assertEqual(rows, [(3,), ("damaged_packet", 8)])

    def test_a_deep_tree_of_tracks_and_of_slices(self):
        depth = 50_000
        tracks = ({60: {1: uuid, 2: "t", 5: uuid - 1}} for uuid in range(2, depth + 2))
        self.load(MAIN[0], *tracks, *(event(ts, BEGIN, depth + 1, "s") for ts in range(depth)))
        exported = self.folder / "out.pftrace"
        run("export", self.path, "-o", exported)
        for path in (self.path, exported):
            self.assertEqual(
                query(path, "SELECT max(depth) + 1, (SELECT count(*) FROM track) FROM slice"), [(depth, depth)]
            )

    def test_other_packets_are_counted_by_name(self):
        self.load(self.BEFORE, {39: b""}, {39: b""}, {33: b""}, {1999: b""})
        self.check(ISSUES, [("unsupported_packet:android_log", 2), ("unsupported_packet:other", 1)])

    def test_a_name_that_holds_ftrace_text_does_not_decide_the_format(self):
        self.load(*MAIN, event(1, INSTANT, 2, "log:\na-1 [000] 1.0: tracing_mark_write: B|1|a\n"))
        self.check("SELECT format, ts FROM trace, slice", [("perfetto", 1)])

    def test_text_that_begins_with_a_line_feed_is_no_trace(self):
        for text in ("\n" * 100 + "x", "\n" + " " * 200 + "x", "\nPlain words, P@ and more. " * 5000):
            self.assertIn("no trace", run(self.write("t", text), "-e", "SELECT 1", status=1).stderr)
