/* Nsight Systems exports: small ones made here. */
#include <unistd.h>

#include "api/handles.h"
#include "harness/query.h"
#include "parser/databases.h"

static tl_test_trace open_changed(const char *changes) {
    return tl_test_open(tl_test_nsys_export("export.sqlite", changes));
}

TL_TEST(the_sample_is_what_its_script_makes)
{
    tl_test_trace made = open_changed("");
    const char *path = tl_test_source("test/data/nsys/two-ranks.sqlite");
    tl_test_trace kept = tl_test_open_with(&path, 1, &(tl_open_options){sizeof(tl_open_options), .plain = true});
    tl_test_check_same(made, kept, "trace.path");
    tl_test_close(made);
    tl_test_close(kept);
}

TL_TEST(gpu_work_is_linked_within_its_process)
{
    tl_test_trace trace = open_changed("");
    CHECK_QUERY(trace, "SELECT format, rank, epoch_offset FROM trace", "nsys|NULL|1750000000000000000");
    CHECK_QUERY(trace, "SELECT device, rank, name, sm_count, memory_bytes FROM gpu ORDER BY 1",
                "0|0|Small GPU|20|8000000000\n1|1|Large GPU|132|80000000000");
    CHECK_QUERY(trace,
                "SELECT k.ts, k.short_name, k.rank, k.stream, k.green_context, k.shared_memory, l.dur, a.name "
                "FROM gpu_kernel k LEFT JOIN slice l ON l.id = k.launch_id LEFT JOIN slice a ON a.id = k.annotation_id "
                "WHERE k.ts < 3000 ORDER BY k.id",
                "500|gemm|1|7|NULL|0|NULL|NULL\n2100|scale|0|7|NULL|0|100|forward\n2300|gemm|1|7|NULL|0|200|forward\n"
                "2550|gemm|0|8|NULL|49152|100|NULL\n2600|scale|0|7|NULL|0|100|forward");
    CHECK_QUERY(trace,
                "SELECT count(DISTINCT launch_id), sum(arg(slice_id, 'graphNodeId')) FROM gpu_kernel WHERE ts > 12000",
                "1|17179869185");
    CHECK_QUERY(trace, "SELECT name, bytes, src_kind, launch_id IS NULL, arg(slice_id, 'dstDeviceId') FROM gpu_memcpy",
                "[CUDA memcpy HtoD]|1234500|Pageable|0|NULL\n[CUDA Unified Memory memcpy DtoH]|4096|Unknown|1|NULL\n"
                "[CUDA memcpy PtoP]|2500|Device|1|1");
    CHECK_QUERY(trace, "SELECT bytes, value, dst_kind FROM gpu_memset", "8000|255|Device");
    CHECK_QUERY(trace,
                "SELECT g.name, g.dur, l.name FROM gpu_slice g JOIN slice l ON l.id = launch_id WHERE g.kind = 'graph'",
                "[CUDA graph 3]|4500|cudaGraphLaunch_v10000");
    CHECK_QUERY(trace,
                "SELECT s.name, t.stream, arg(s.id, 'eventId') FROM slice s JOIN track t ON t.id = track_id "
                "WHERE s.kind = 'sync' ORDER BY s.id",
                "cudaStreamSynchronize_v3020|7|NULL\n[CUDA synchronization]|NULL|5");
    tl_test_close(trace);
}

TL_TEST(nvtx_has_domains_styles_and_payloads)
{
    tl_test_trace trace = open_changed(
        "INSERT INTO NVTX_EVENTS(start, eventType, text, globalTid) VALUES (30, 39, 'named by NVTX', 3355443400)");
    CHECK_QUERY(trace, "SELECT range_id, name, domain, style, dur, end_itid IS NOT NULL FROM annotation ORDER BY 1",
                "1|step|NULL|PushPop|8500|0\n2|forward|model|PushPop|1000|0\n3|forward|model|PushPop|200|0\n"
                "4|backward|NULL|PushPop|600|0\n5|replay|NULL|PushPop|240|0\n6|NULL|NULL|PushPop|100|0\n"
                "7|load|NULL|StartEnd|2620|0\n8|handover|NULL|StartEnd|1900|1\n9|forward|other|PushPop|1000|0\n"
                "10|open|NULL|PushPop|NULL|0\n11|nodes|NULL|PushPop|250|0\n12|tick|NULL|Mark|0|0");
    CHECK_QUERY(trace, "SELECT range_id, key, value FROM annotation JOIN slice_arg USING (slice_id) ORDER BY 1, 2",
                "1|payload|-3\n2|category|math\n2|color|4278255360\n3|payload|2.5\n4|json|{\"layer\":2}\n12|payload|7");
    CHECK_QUERY(trace,
                "SELECT tid, t.name, priority, p.name, rank FROM thread t JOIN process p USING (ipid) ORDER BY 1",
                "100|main|20|train|0\n101|worker|10|train|0\n200|named by NVTX|NULL|train|1");
    tl_test_close(trace);
}

/* The first blob is as Nsight Systems 2026.1 wrote it for such a struct. */
TL_TEST(structured_payloads_become_arguments)
{
    tl_test_trace trace = open_changed(
        "ALTER TABLE NVTX_EVENTS ADD binaryData TEXT;"
        "CREATE TABLE NVTX_PAYLOAD_SCHEMAS(domainId, schemaId, type, alignTo);"
        "INSERT INTO NVTX_PAYLOAD_SCHEMAS VALUES (1, 4294967296, 1, NULL), (1, 4294967296, 1, NULL);"
        "CREATE TABLE NVTX_PAYLOAD_SCHEMA_ENTRIES(domainId DEFAULT 1, schemaId DEFAULT 4294967296, idx, flags, type,"
        "  name, arrayOrUnionDetail, offset);"
        "INSERT INTO NVTX_PAYLOAD_SCHEMA_ENTRIES(idx, type, name, arrayOrUnionDetail, offset) VALUES"
        "  (0, 18, 'comm', NULL, NULL), (1, 22, 'size', NULL, 8), (2, 5, 'peer', NULL, NULL), (3, 20, 'd', NULL, NULL),"
        "  (4, 75, 's', 8, NULL), (5, 19, 'f', NULL, NULL), (0, 18, 'comm', NULL, NULL);"
        "UPDATE NVTX_EVENTS SET binaryData = x'0100000000000000000000000100000030000000000000002000000000000000"
        "22110000000000000010000000000000FDFFFFFFF4050000000000000000044061626300000000000000C03FF4050000' WHERE rowid "
        "= 9;"
        "UPDATE NVTX_EVENTS SET binaryData = x'0100000000000000000000000100000030000000000000002000000000000000'"
        "  WHERE rowid = 2;"
        "UPDATE NVTX_EVENTS SET binaryData = x'FF' WHERE rowid = 3");
    CHECK_QUERY(trace, "SELECT key, value FROM annotation JOIN slice_arg USING (slice_id) WHERE range_id = 9",
                "comm|4386\nsize|4096\npeer|-3\nd|2.5\ns|abc\nf|1.5");
    CHECK_QUERY(trace, "SELECT count FROM load_issue WHERE kind = 'nvtx_payload_not_loaded'", "2");
    tl_test_close(trace);
}

TL_TEST(mpi_calls_and_ranks)
{
    tl_test_trace trace = open_changed("");
    CHECK_QUERY(trace, "SELECT name, source, tag, peer, root, bytes, recv_bytes FROM mpi_event WHERE rank = 0",
                "MPI_Init|other|NULL|NULL|NULL|NULL|NULL\nMPI_Sendrecv|p2p|1|1|NULL|3000|NULL\n"
                "MPI_Sendrecv|p2p|2|1|NULL|5000|NULL\nMPI_Bcast|collectives|NULL|NULL|0|4096|0\n"
                "MPI_Waitall|start-wait|NULL|NULL|NULL|NULL|NULL");
    tl_test_close(trace);
    trace = tl_test_open(tl_test_nsys_export("one.sqlite", "DELETE FROM MPI_RANKS WHERE rank = 0"));
    CHECK_QUERY(trace, "SELECT rank FROM trace; SELECT DISTINCT rank FROM gpu", "1\n1");
    tl_test_close(trace);
}

TL_TEST(metrics_and_memory_are_gpu_counters)
{
    tl_test_trace trace = open_changed("");
    CHECK_QUERY(trace,
                "SELECT device, counter_name, unit, ts, CAST(value AS INTEGER) FROM gpu_counter "
                "JOIN gpu_counter_object USING (counter_id) JOIN gpu ON gpu.id = gpu_id ORDER BY 1, 2, 4",
                "0|Device memory|bytes|600|1000\n0|Device memory|bytes|700|1500\n0|Device memory|bytes|9000|500\n"
                "0|Pinned memory|bytes|650|64\n1|GPC Clock Frequency [MHz]|MHz|2000|1400\n"
                "1|GPC Clock Frequency [MHz]|MHz|3000|1410\n1|SMs Active [Throughput %]|percent|2000|10\n"
                "1|SMs Active [Throughput %]|percent|3000|90");
    tl_test_close(trace);
}

static void check_gpus(const char *name, const char *changes, const char *gpus) {
    tl_test_trace trace = tl_test_open(
        tl_test_nsys_export(name, tl_test_printf("DROP TABLE MPI_RANKS; DROP TABLE GPU_METRICS; %s", changes)));
    CHECK_QUERY(trace,
                "SELECT DISTINCT pid, g.device, g.name FROM gpu_slice w JOIN gpu g ON g.id = gpu_id "
                "JOIN process USING (ipid) ORDER BY 1",
                gpus);
    CHECK_EQ(tl_test_integer(trace, "SELECT count(*) FROM gpu"), 2);
    tl_test_close(trace);
}

TL_TEST(a_device_number_is_that_of_its_process)
{
    check_gpus("each-sees-one.sqlite",
               "UPDATE TARGET_INFO_CUDA_DEVICE SET cudaId = 0; UPDATE CUPTI_ACTIVITY_KIND_KERNEL SET deviceId = 0",
               "100|0|Small GPU\n200|0|Large GPU");
    check_gpus("permuted.sqlite",
               "DROP TABLE TARGET_INFO_CUDA_DEVICE; DELETE FROM TARGET_INFO_GPU; INSERT INTO TARGET_INFO_GPU VALUES"
               "(0, 2, 'Display', 0, 0, 0), (0, 0, 'First', 1, 1, 1), (0, 1, 'Second', 1, 1, 0)",
               "100|0|Second\n200|1|First");
    check_gpus("old.sqlite",
               "DROP TABLE TARGET_INFO_CUDA_DEVICE; DROP TABLE TARGET_INFO_GPU;"
               "CREATE TABLE TARGET_INFO_CUDA_GPU(name, deviceId, pid);"
               "INSERT INTO TARGET_INFO_CUDA_GPU VALUES ('Old', 0, 100), ('Old', 0, 200)",
               "100|0|Old\n200|1|NULL");
}

TL_TEST(a_wait_lies_on_the_gpu_of_its_context)
{
    tl_test_trace trace = open_changed(
        "INSERT INTO CUPTI_ACTIVITY_KIND_SYNCHRONIZATION SELECT 20000, 20001, 0, contextId, streamId, NULL, globalPid, "
        "2, NULL FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE deviceId = 1 LIMIT 1");
    CHECK_QUERY(trace,
                "SELECT g.device, g.name FROM slice s JOIN track t ON t.id = track_id JOIN gpu g ON g.id = gpu_id "
                "WHERE s.kind = 'sync' ORDER BY s.id; SELECT count(*) FROM gpu",
                "0|Small GPU\n0|Small GPU\n1|Large GPU\n2");
    tl_test_close(trace);
}

TL_TEST(nothing_private_is_loaded)
{
    tl_test_trace trace = open_changed("");
    const tl_pool *strings = &trace.dataset->cache.pools->strings;
    CHECK(strings->count > 30);
    for (tl_string id = 1; id < strings->count; id++) {
        CHECK(!tl_text_find(tl_pool_get(strings, id), "secret") &&
              !tl_text_find(tl_pool_get(strings, id), "bystander"));
    }
    tl_test_close(trace);
}

TL_TEST(what_is_left_out_is_counted)
{
    const char *path = tl_test_nsys_export(
        "export.sqlite", "INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (1990, 2110, 67, 1677721700, 2, 10, 0)");
    tl_test_trace trace = tl_test_open_with(&path, 1, &(tl_open_options){sizeof(tl_open_options), .strict = true});
    CHECK_QUERY(trace, "SELECT DISTINCT severity FROM load_issue; SELECT count(*) FROM api_call", "info\n10");
    CHECK_QUERY(trace, "SELECT kind, count FROM load_issue WHERE kind LIKE '%not_loaded:%' ORDER BY 1",
                "rows_not_loaded:CUPTI_ACTIVITY_KIND_RUNTIME|1\nrows_not_loaded:MPI_START_WAIT_EVENTS|1\n"
                "rows_not_loaded:NVTX_EVENTS|3\nrows_not_loaded:OSRT_API|1");
    tl_test_close(trace);
}

TL_TEST(bad_rows_are_repaired_or_skipped)
{
    tl_test_trace trace = open_changed(
        "DELETE FROM CUPTI_ACTIVITY_KIND_KERNEL; ALTER TABLE CUPTI_ACTIVITY_KIND_KERNEL RENAME TO "
        "CUPTI_ACTIVITY_KIND_KERNEL_V2;"
        "INSERT INTO StringIds VALUES (1 << 40, 'far');"
        "INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL_V2(start, end, demangledName) VALUES (NULL, 5, 4), ('soon', 5, 4),"
        "  (10, 5, 4), (20, NULL, 777), (30.2, 40, 1 << 40), (-9223372036854775807, 9223372036854775807, 4);"
        "UPDATE CUPTI_ACTIVITY_KIND_MEMCPY SET copyKind = 99, srcKind = -5; UPDATE OSRT_API SET globalTid = NULL");
    CHECK_QUERY(
        trace, "SELECT ts, dur, name, device, grid_x FROM gpu_kernel",
        "-9223372036854775807|0|gemm|NULL|NULL\n10|0|gemm|NULL|NULL\n20|NULL|NULL|NULL|NULL\n30|10|far|NULL|NULL");
    CHECK_QUERY(trace, "SELECT DISTINCT direction, src_kind FROM gpu_memcpy", "Unknown|Unknown");
    CHECK_QUERY(trace, "SELECT count(*), count(itid) FROM slice WHERE kind = 'osrt'", "3|0");
    CHECK_QUERY(
        trace, "SELECT kind, count FROM load_issue WHERE kind GLOB 'missing_[st]*' OR kind GLOB 'negative*' ORDER BY 1",
        "missing_string|1\nmissing_time:CUPTI_ACTIVITY_KIND_KERNEL|2\nnegative_duration:CUPTI_ACTIVITY_KIND_KERNEL|2");
    tl_test_close(trace);
}

/* Each cell is now and then of a kind that a run of rows leaves to the plain visitor. */
TL_TEST(any_column_may_be_absent)
{
    const char *whole = tl_test_nsys_export("whole.sqlite", "");
    const char *drops = tl_test_database_query(
        whole, "SELECT 'ALTER TABLE ' || t.name || ' RENAME \"' || c.name || '\" TO gone' FROM sqlite_master t, "
               "pragma_table_info(t.name) c");
    tl_text file = tl_test_read(whole);
    for (const char *drop = drops; *drop; drop += strcspn(drop, "\n"), drop += *drop != '\0') {
        const char *change = tl_test_printf("%.*s", (int)strcspn(drop, "\n"), drop);
        tl_test_context("%s", change);
        tl_test_write("changed.sqlite", file);
        tl_test_trace trace = tl_test_open(tl_test_database("changed.sqlite", change));
        CHECK(tl_test_integer(trace, "SELECT count(*) FROM slice") > 30);
        tl_test_close(trace);
    }
}

TL_TEST(two_exports_meet_on_the_epoch_clock)
{
    const char *paths[] = {
        tl_test_nsys_export("a.sqlite", ""),
        tl_test_nsys_export("b.sqlite", "UPDATE TARGET_INFO_SESSION_START_TIME SET utcEpochNs = utcEpochNs + 1000000"),
    };
    tl_test_trace trace = tl_test_open_with(paths, 2, NULL);
    CHECK_QUERY(trace, "SELECT max(ts) - min(ts) FROM gpu_memset", "1000000");
    CHECK_QUERY(trace,
                "SELECT count(*), sum(l.trace_id = w.trace_id) FROM gpu_slice w JOIN slice l ON l.id = launch_id",
                "20|20");
    tl_test_close(trace);
}

TL_TEST(views_and_triggers_are_never_run)
{
    const char *path = tl_test_nsys_export(
        "export.sqlite",
        "DROP TABLE OSRT_API; CREATE VIEW OSRT_API AS WITH RECURSIVE n(start) AS (SELECT 1 UNION ALL "
        "SELECT start + 1 FROM n) SELECT start FROM n;"
        "PRAGMA writable_schema = ON; INSERT INTO sqlite_master SELECT 'table', 'CUBLAS_EVENTS', "
        "'CUBLAS_EVENTS', rootpage, 'CREATE TABLE CUBLAS_EVENTS AS WITH RECURSIVE n(start) AS (SELECT 1 "
        "UNION ALL SELECT start + 1 FROM n) SELECT max(start) FROM n' FROM sqlite_master WHERE name = 'SCHED_EVENTS'");
    for (int plain = 0; plain < 2; plain++) {
        tl_test_trace trace = tl_test_open_with(&path, 1, &(tl_open_options){sizeof(tl_open_options), .plain = plain});
        CHECK_QUERY(trace, "SELECT count(*), sum(kind IN ('osrt', 'operator')) FROM slice", "48|0");
        CHECK_QUERY(trace, "SELECT kind FROM load_issue WHERE severity = 'error'", "damaged_table:CUBLAS_EVENTS");
        tl_test_close(trace);
    }
}

TL_TEST(tables_that_share_their_pages_are_not_counted_without_end)
{
    tl_test_trace trace = open_changed(
        "CREATE TABLE large AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000) SELECT "
        "i FROM n;"
        "PRAGMA writable_schema = ON; INSERT INTO sqlite_master SELECT 'table', 't' || i, 't' || i, rootpage, "
        "'CREATE TABLE t' || i || '(i)' FROM large, sqlite_master WHERE name = 'large' AND i <= 1000");
    CHECK(tl_test_integer(trace, "SELECT count(*) FROM load_issue WHERE kind LIKE 'table_not_loaded:t%'") < 5);
    tl_test_close(trace);
}

static bool cut_file(void *path, uint64_t done, uint64_t total) {
    (void)total;
    /* The loader reads this much before it knows the format. */
    return done <= 100000 || truncate(path, 4096) == 0;
}

TL_TEST(a_file_that_shrinks_while_it_is_read)
{
    const char *path = tl_test_nsys_export(
        "export.sqlite", "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100000) "
                         "INSERT INTO OSRT_API SELECT i, i, 27, 1, 20, 0, 0 FROM n");
    tl_open_options options = {sizeof options, 1, .progress = cut_file, .progress_context = (void *)path};
    CHECK_CONTAINS(tl_test_open_error(path, &options),
                   "export.sqlite: cannot read all of this database; did it shrink");
}

TL_TEST(other_databases_and_raw_reports_get_advice)
{
    CHECK_CONTAINS(
        tl_test_open_error(tl_test_database("a.db", "CREATE TABLE t(a); CREATE VIEW StringIds AS SELECT 1"), NULL),
        "a.db: this SQLite database holds no trace");
    const char *raw = tl_test_write("run.nsys-rep", TL_LITERAL("NVIDIA Tegra Profiler Report 2024@6@2@225\n\1\2"));
    CHECK_CONTAINS(tl_test_open_error(raw, NULL), tl_test_printf("`nsys export --type sqlite %s`", raw));
}
