/* Real Nsight Systems exports, against plain SQL over each, and between both back ends. */
#include <glob.h>

#include "harness/query.h"
#include "parser/databases.h"

#define PID "(globalTid >> 24) & 0xffffff"
#define GPU_COLUMNS "start, end - start, deviceId, contextId, streamId, correlationId, (globalPid >> 24) & 0xffffff"
#define OUR_GPU_COLUMNS "w.ts, w.dur, w.device, w.context, w.stream, w.correlation_id, p.pid"
#define STRING(column) "(SELECT value FROM StringIds WHERE id = " column ")"
#define OUR_THREAD " JOIN thread t USING (itid) JOIN process p ON p.ipid = t.ipid"

/* Both queries give the same rows, once they are ordered by all their `columns`. */
static const struct comparison {
    const char *table;
    unsigned columns;
    const char *theirs;
    const char *ours;
} comparisons[] = {
    {"CUPTI_ACTIVITY_KIND_KERNEL", 18,
     "SELECT " GPU_COLUMNS
     ", " STRING("demangledName") ", " STRING("shortName") ", gridX, gridY, gridZ, blockX, blockY,"
                                                           " blockZ, registersPerThread, staticSharedMemory, "
                                                           "dynamicSharedMemory FROM CUPTI_ACTIVITY_KIND_KERNEL",
     "SELECT " OUR_GPU_COLUMNS ", w.name, short_name, grid_x, grid_y, grid_z, block_x, block_y, block_z, registers,"
     " static_smem, dynamic_smem FROM gpu_kernel w JOIN process p USING (ipid)"},
    {"CUPTI_ACTIVITY_KIND_KERNEL", 3,
     "SELECT k.start, r.start, r.globalTid & 0xffffff FROM CUPTI_ACTIVITY_KIND_KERNEL k JOIN "
     "CUPTI_ACTIVITY_KIND_RUNTIME r"
     " ON r.correlationId = k.correlationId AND r.globalTid >> 24 = k.globalPid >> 24 AND r.eventClass != 67",
     "SELECT k.ts, l.ts, tid FROM gpu_kernel k JOIN slice l ON l.id = k.launch_id JOIN thread USING (itid)"},
    {"CUPTI_ACTIVITY_KIND_MEMCPY", 11,
     "SELECT " GPU_COLUMNS
     ", bytes, copyKind > 10, CASE copyKind WHEN 1 THEN 'HtoD' WHEN 11 THEN 'HtoD' WHEN 2 THEN 'DtoH'"
     " WHEN 12 THEN 'DtoH' WHEN 8 THEN 'DtoD' END, CASE srcKind WHEN 0 THEN 'Pageable' WHEN 1 THEN 'Pinned'"
     " WHEN 2 THEN 'Device' WHEN 7 THEN 'Unknown' END FROM CUPTI_ACTIVITY_KIND_MEMCPY",
     "SELECT " OUR_GPU_COLUMNS ", bytes, unified, direction, src_kind FROM gpu_memcpy w JOIN process p USING (ipid)"},
    {"CUPTI_ACTIVITY_KIND_MEMSET", 9, "SELECT " GPU_COLUMNS ", bytes, value FROM CUPTI_ACTIVITY_KIND_MEMSET",
     "SELECT " OUR_GPU_COLUMNS ", bytes, value FROM gpu_memset w JOIN process p USING (ipid)"},
    {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE", 8, "SELECT " GPU_COLUMNS ", graphId FROM CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
     "SELECT " OUR_GPU_COLUMNS
     ", arg(slice_id, 'graphId') FROM gpu_slice w JOIN process p USING (ipid) WHERE kind = 'graph'"},
    {"CUPTI_ACTIVITY_KIND_SYNCHRONIZATION", 3,
     "SELECT s.start, s.end - s.start, coalesce(" STRING(
         "nameId") ", '[CUDA synchronization]')"
                   " FROM CUPTI_ACTIVITY_KIND_SYNCHRONIZATION s LEFT JOIN CUPTI_ACTIVITY_KIND_RUNTIME r"
                   " ON r.correlationId = s.correlationId AND r.globalTid >> 24 = s.globalPid >> 24 AND r.eventClass "
                   "!= 67",
     "SELECT ts, dur, name FROM slice WHERE kind = 'sync'"},
    {"CUPTI_ACTIVITY_KIND_RUNTIME", 7,
     "SELECT start, end - start, " STRING("nameId") ", correlationId, returnValue, " PID ", globalTid & 0xffffff"
                                                    " FROM CUPTI_ACTIVITY_KIND_RUNTIME WHERE eventClass != 67",
     "SELECT ts, dur, c.name, correlation_id, result, pid, tid FROM api_call c" OUR_THREAD},
    {"NVTX_EVENTS", 7,
     "SELECT rowid, start, coalesce(end - start, 0), coalesce(" STRING(
         "textId") ", text), globalTid & 0xffffff,"
                   " CASE eventType WHEN 34 THEN 'Mark' WHEN 59 THEN 'PushPop' ELSE 'StartEnd' END,"
                   " (SELECT text FROM domains WHERE domainId = e.domainId AND globalTid >> 24 = e.globalTid >> 24)"
                   " FROM NVTX_EVENTS e WHERE eventType IN (34, 59, 60)",
     "SELECT range_id, ts, dur, a.name, tid, style, domain FROM annotation a" OUR_THREAD},
    {"OSRT_API", 4,
     "SELECT start, end - start, " STRING("nameId") ", globalTid & 0xffffff FROM OSRT_API WHERE eventClass = 27",
     "SELECT ts, dur, s.name, tid FROM slice s" OUR_THREAD " WHERE kind = 'osrt'"},
    {"PROFILER_OVERHEAD", 3, "SELECT start, end - start, " STRING("nameId") " FROM PROFILER_OVERHEAD",
     "SELECT ts, dur, name FROM slice WHERE kind = 'overhead' AND category = 'PROFILER_OVERHEAD'"},
    {"MPI_P2P_EVENTS", 6,
     "SELECT start, " STRING(
         "textId") ", rank, tag, remoteRank, size FROM MPI_P2P_EVENTS JOIN MPI_RANKS USING (globalTid)",
     "SELECT ts, name, rank, tag, peer, bytes FROM mpi_event WHERE source = 'p2p'"},
    {"CUDA_GPU_MEMORY_USAGE_EVENTS", 2,
     "SELECT start, sum(iif(memoryOperationType, -bytes, bytes)) OVER (PARTITION BY deviceId, memKind ORDER BY start)"
     " FROM CUDA_GPU_MEMORY_USAGE_EVENTS",
     "SELECT ts, CAST(value AS INTEGER) FROM gpu_counter JOIN gpu_counter_object USING (counter_id)"
     " WHERE counter_name LIKE '% memory'"},
    {"GPU_MEMORY_USAGE_EVENTS", 2, "SELECT timestamp, newUsage FROM GPU_MEMORY_USAGE_EVENTS",
     "SELECT ts, CAST(value AS INTEGER) FROM gpu_counter JOIN gpu_counter_object USING (counter_id)"
     " WHERE counter_name LIKE '% of pid %'"},
};

static bool compare(const char *path, tl_test_trace trace, const struct comparison *comparison) {
    tl_test_context("%s in %s", comparison->table, path);
    const char *order = " ORDER BY 1";
    for (unsigned column = 2; column <= comparison->columns; column++) {
        order = tl_test_printf("%s, %u", order, column);
    }
    const char *expected = "";
    if (*tl_test_database_query(path,
                                tl_test_printf("SELECT 1 FROM sqlite_master WHERE name = '%s'", comparison->table))) {
        expected = tl_test_database_query(
            path, tl_test_printf("WITH domains AS MATERIALIZED (SELECT * FROM NVTX_EVENTS WHERE eventType = 75) %s%s",
                                 comparison->theirs, order));
    }
    CHECK_QUERY(trace, tl_test_printf("%s%s", comparison->ours, order), expected);
    return *expected;
}

TL_TEST(every_export_equals_plain_sql_over_it)
{
    glob_t found;
    CHECK_EQ(glob(tl_test_printf("%s/*.sqlite", tl_test_corpus("nsys")), 0, NULL, &found), 0);
    bool had_rows[TL_COUNT(comparisons)] = {0};
    for (size_t file = 0; file < found.gl_pathc; file++) {
        const char *path = found.gl_pathv[file];
        tl_test_context("%s", path);
        tl_test_trace fast =
            tl_test_open_with(&path, 1, &(tl_open_options){sizeof(tl_open_options), 3, .strict = true});
        tl_test_trace plain =
            tl_test_open_with(&path, 1, &(tl_open_options){sizeof(tl_open_options), 1, .plain = true});
        tl_test_check_same(fast, plain, "");
        for (size_t place = 0; place < TL_COUNT(comparisons); place++) {
            had_rows[place] |= compare(path, fast, &comparisons[place]);
        }
        tl_test_close(fast);
        tl_test_close(plain);
    }
    globfree(&found);
    CHECK(!memchr(had_rows, false, sizeof had_rows));
}

static void check_export(const char *name, const char *sql, const char *rows) {
    tl_test_trace trace = tl_test_open(tl_test_corpus(tl_test_printf("nsys/%s.sqlite", name)));
    CHECK_QUERY(trace, sql, rows);
    tl_test_close(trace);
}

TL_TEST(gpus_and_ranks_of_real_exports)
{
    const char *gpus = "SELECT device, name, sm_count FROM gpu";
    check_export("2022.1-windows-10streams", gpus, "0|GeForce GTX 1060 with Max-Q Design|10");
    check_export("old-a100x4-callchains", gpus, "0|A100-PCIE-40GB|108");
    check_export("2026.2-h100x2-2proc", "SELECT device, name FROM gpu ORDER BY 1", "0|NULL\n1|NULL");
    check_export("2026.1-mpi-ring-no-gpu", "SELECT pid, name, rank FROM process ORDER BY 1",
                 "5779|NULL|NULL\n5793|ring|0\n5794|ring|1");
    check_export("2022.2-mpi-saxpy-all-tables", "SELECT count(*), min(name LIKE 'MPI%') FROM mpi_event", "17|1");
}

TL_TEST(raw_reports_are_refused)
{
    CHECK_CONTAINS(tl_test_open_error(tl_test_corpus("nsys/first-line-only.qdrep"), NULL), "nsys export --type sqlite");
    CHECK_CONTAINS(tl_test_open_error(tl_test_corpus("nsys/first-line-only.nsys-rep"), NULL),
                   "nsys export --type sqlite");
}
