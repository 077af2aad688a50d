/* What Chrome's and PyTorch's events become. */
#include "harness/query.h"

static tl_test_trace open_sample(const char *name) {
    return tl_test_open(tl_test_source(tl_test_printf("test/data/json/%s", name)));
}

/* Loads a list of events, written with ' for ", and checks one query. */
static void check_events(const char *events, const char *sql, const char *rows) {
    char *text = (char *)tl_test_printf("[%s]", events);
    for (char *quote = text; (quote = strchr(quote, '\''));) {
        *quote = '"';
    }
    tl_test_context("%s", text);
    tl_test_trace trace = tl_test_open_text(text);
    CHECK_QUERY(trace, sql, rows);
    tl_test_close(trace);
}

TL_TEST(every_phase_makes_its_rows)
{
    tl_test_trace trace = open_sample("chrome.json");
    CHECK_QUERY(trace,
                "SELECT s.name, ts, dur, depth, t.name FROM slice s JOIN track t ON t.id = track_id ORDER BY s.id",
                "parent \"é\"|10000|10000|0|main\n"
                "outer|11000|5000|0|thread 2\n"
                "inner|11000|3000|1|thread 2\n"
                "child|12000|3000|1|main\n"
                "read|18000|250|0|io\n"
                "tick|19000|0|1|main\n"
                "tock|21000|0|0|instants\n"
                "request|22000|4000|0|request\n"
                "dns|23000|2000|1|request\n"
                "retry|24000|0|2|request\n"
                "old|27000|2000|0|old\n"
                "draw|40000|5000|0|cat");
    CHECK_QUERY(trace, "SELECT slice_out, slice_in FROM flow", "0|4\n1|4\n3|1");
    CHECK_QUERY(trace, "SELECT name, ts, value FROM counter JOIN track t ON t.id = track_id ORDER BY ts, name",
                "heap free|30000|8\nheap used|30000|1.5\nheap 3 used|31000|2");
    CHECK_QUERY(trace, "SELECT pid, name FROM process WHERE name IN ('browser', 'helper')", "1|browser\nNULL|helper");
    CHECK_QUERY(trace, "SELECT format, epoch_offset FROM trace", "chrome_json|1700000000000000000");
    CHECK_QUERY(trace, "SELECT severity, kind, count FROM load_issue", "info|unsupported_phase:N|1");
    tl_test_close(trace);
}

TL_TEST(arguments_are_flattened_and_typed)
{
    tl_test_trace trace = open_sample("chrome.json");
    CHECK_QUERY(
        trace, "SELECT slice_id, key, typeof(value), value FROM slice_arg WHERE slice_id < 4",
        "0|thread_ts|integer|4000\n0|thread_dur|integer|2000\n"
        "1|from|text|begin\n1|to|text|end\n"
        "3|n|integer|-1\n3|big|real|1.84467440737096e+19\n3|deep.list[0]|real|1.5\n3|deep.list[1].ok|integer|1");
    tl_test_close(trace);
}

TL_TEST(pytorch_fills_the_gpu_tables)
{
    tl_test_trace trace = open_sample("pytorch.json");
    CHECK_QUERY(trace, "SELECT format, rank, start_ts FROM trace", "pytorch|3|1750000090000100000");
    CHECK_QUERY(trace, "SELECT device, name, sm_count, memory_bytes, rank FROM gpu", "1|Large GPU|132|85899345920|3");
    CHECK_QUERY(trace, "SELECT pid, name, rank FROM process", "50|python|3");
    CHECK_QUERY(trace,
                "SELECT short_name, grid_y, block_x, registers, shared_memory, static_smem, is_comm FROM gpu_kernel",
                "gemm|16|128|122|12544|NULL|0\nncclDevKernel_Generic|NULL|NULL|NULL|NULL|NULL|1");
    CHECK_QUERY(trace, "SELECT bytes, direction, src_kind, dst_kind FROM gpu_memcpy", "5000000000|DtoH|Device|Pinned");
    CHECK_QUERY(trace, "SELECT bytes, value, dst_kind FROM gpu_memset", "512|NULL|Device");
    CHECK_QUERY(trace, "SELECT name, bytes, group_name, group_size, seq FROM collective", "allreduce|2000|0|2|0");
    CHECK_QUERY(trace, "SELECT counter_name, unit, value FROM gpu_counter JOIN gpu_counter_object USING (counter_id)",
                "memory allocated|bytes|1024\nmemory reserved|bytes|2048\nSM clock|NULL|1410.5");
    CHECK_QUERY(trace,
                "SELECT arg(id, 'Input Dims[2][1]'), arg(id, 'Input type[0]') FROM slice WHERE name = 'aten::mm'",
                "8|c10::Half");
    tl_test_close(trace);
}

/* `forward` only overlaps aten::mm in part, so it is no ancestor of the launch. The collective comes from another
 * thread than the step's, and the copy after the step. */
TL_TEST(gpu_work_knows_its_launch_operator_annotation_and_step)
{
    tl_test_trace trace = open_sample("pytorch.json");
    CHECK_QUERY(trace,
                "SELECT g.kind, g.stream, g.ipid, l.name, o.name, a.name, step.number FROM gpu_slice g "
                "JOIN slice l ON l.id = launch_id LEFT JOIN slice o ON o.id = op_id "
                "LEFT JOIN slice a ON a.id = annotation_id LEFT JOIN step ON step.id = step_id ORDER BY g.id",
                "kernel|7|0|cudaGraphLaunch|aten::mm|forward|7\n"
                "memset|7|0|cudaGraphLaunch|aten::mm|forward|7\n"
                "memcpy|7|0|cudaMemcpyAsync|NULL|NULL|NULL\n"
                "kernel|20|0|cuLaunchKernelEx|record_param_comms|NULL|7");
    CHECK_QUERY(
        trace,
        "SELECT a.name, b.kind FROM flow JOIN slice a ON a.id = slice_out JOIN slice b ON b.id = slice_in ORDER BY "
        "flow.id",
        "aten::mm|operator\ncudaGraphLaunch|gpu\ncudaGraphLaunch|gpu\ncuLaunchKernelEx|gpu\ncudaMemcpyAsync|gpu\n"
        "cudaStreamSynchronize|sync");
    tl_test_close(trace);
}

TL_TEST(the_layout_of_2021_loads)
{
    check_events(
        "{'ph':'X','cat':'Operator','name':'ProfilerStep#2','pid':5,'tid':'5','ts':1,'dur':9},"
        "{'ph':'X','cat':'Runtime','name':'cudaLaunchKernel','pid':5,'tid':'5','ts':2,'dur':1,'args':{'correlation':4}}"
        ","
        "{'ph':'X','cat':'Kernel','name':'k','pid':0,'tid':'stream 7','ts':3,'dur':1,'args':{'correlation':4}},"
        "{'ph':'i','name':'[memory]','pid':5,'tid':5,'ts':6,'args':{'Device Type':1,'Device Id':0,'Bytes':-3}},"
        "{'ph':'i','name':'[memory]','pid':5,'tid':5,'ts':4,'args':{'Device Type':1,'Device Id':0,'Bytes':10}}",
        "SELECT device, stream, step_id FROM gpu_kernel; SELECT value FROM gpu_counter; SELECT count(*) FROM thread",
        "0|7|0\n10\n7\n1");
}

TL_TEST(rocm_takes_shapes_and_sizes_from_the_call)
{
    check_events(
        "{'ph':'X','cat':'kernel','name':'k','pid':2,'tid':0,'ts':3,'dur':1,'args':{'device':2,'stream':0,'correlation'"
        ":1}},"
        "{'ph':'X','cat':'cuda_runtime','name':'hipLaunchKernel','pid':5,'tid':5,'ts':1,'dur':1,"
        "'args':{'stream':'0x0','correlation':1,'grid':[4,1,1],'block':[64,1,1]}},"
        "{'ph':'X','cat':'cuda_runtime','name':'hipMemcpy','pid':5,'tid':5,'ts':4,'dur':1,'args':{'correlation':2,'"
        "size':'2560'}},"
        "{'ph':'X','cat':'gpu_memcpy','name':'Memcpy HtoD (Host -> "
        "Device)','pid':2,'tid':0,'ts':5,'dur':1,'args':{'correlation':2}}",
        "SELECT stream, grid_x, block_x FROM gpu_kernel; SELECT device, bytes, direction, src_kind FROM gpu_memcpy",
        "0|4|64\n2|2560|HtoD|NULL");
}

TL_TEST(ranks_in_one_file_share_no_process_gpu_or_correlation)
{
    check_events(
        "{'ph':'X','cat':'cuda_runtime','name':'a','pid':5,'tid':5,'ts':1,'dur':1,'args':{'correlation':1,'rank':1}},"
        "{'ph':'X','cat':'cuda_runtime','name':'b','pid':5,'tid':5,'ts':2,'dur':1,'args':{'correlation':1,'rank':0}},"
        "{'ph':'X','cat':'kernel','name':'k','pid':0,'tid':7,'ts':3,'dur':1,'args':{'correlation':1,'rank':1}},"
        "{'ph':'X','cat':'kernel','name':'k','pid':0,'tid':7,'ts':4,'dur':1,'args':{'correlation':1,'rank':0}}",
        "SELECT rank, gpu_id, ipid, launch_id FROM gpu_kernel; SELECT rank FROM trace", "1|1|1|0\n0|0|0|1\nNULL");
    check_events("{'ph':'X','name':'reshape','pid':5,'ts':1,'dur':1,'args':{'rank':4}}", "SELECT rank FROM slice",
                 "NULL");
}

TL_TEST(a_correlation_id_that_is_used_again_links_to_the_latest_call)
{
    check_events("{'ph':'X','cat':'cuda_runtime','name':'b','pid':5,'ts':5,'dur':1,'args':{'correlation':1}},"
                 "{'ph':'X','cat':'cuda_runtime','name':'a','pid':5,'ts':1,'dur':1,'args':{'correlation':1}},"
                 "{'ph':'X','cat':'kernel','name':'k','pid':0,'ts':3,'dur':1,'args':{'correlation':1}},"
                 "{'ph':'X','cat':'kernel','name':'k','pid':0,'ts':7,'dur':1,'args':{'correlation':1}}",
                 "SELECT launch_id FROM gpu_kernel", "0\n2");
}

TL_TEST(beginnings_and_ends_pair_by_time)
{
    check_events("{'ph':'E','ts':9},{'ph':'E','ts':1},{'ph':'B','name':'a','ts':2},{'ph':'B','name':'open','ts':10}",
                 "SELECT name, dur FROM slice; SELECT kind, first_offset FROM load_issue",
                 "a|7000\nopen|NULL\nunmatched_end|19");
}

TL_TEST(an_async_child_written_first_keeps_its_own_end)
{
    check_events(
        "{'ph':'b','name':'Source','id':0,'ts':1,'args':{'file':'child'}},{'ph':'e','name':'Source','id':0,'ts':2},"
        "{'ph':'b','name':'Source','id':0,'ts':1,'args':{'file':'parent'}},{'ph':'e','name':'Source','id':0,'ts':5}",
        "SELECT arg(id, 'file'), dur, depth FROM slice", "parent|4000|0\nchild|1000|1");
}

TL_TEST(touching_and_overlapping_slices_are_no_children)
{
    check_events("{'ph':'X','name':'a','ts':1,'dur':4},{'ph':'X','name':'b','ts':3,'dur':4},{'ph':'X','name':'c','ts':"
                 "4,'dur':1},"
                 "{'ph':'i','name':'d','ts':7},{'ph':'i','name':'e','ts':7}",
                 "SELECT name, parent_id FROM slice", "a|NULL\nb|NULL\nc|1\nd|NULL\ne|NULL");
}

TL_TEST(events_without_sense_are_counted)
{
    check_events(
        "{'ph':'X','name':'a','ts':1,'dur':-5},{'ph':'X','name':'b','ts':2},{'ph':'X','name':'c','ts':3,'dur':-1},"
        "{'ph':'X','name':'lost','ts':1e40,'dur':1},{'name':'lost','ts':4},{'ph':'C','ts':5,'args':{'v':'high'}}",
        "SELECT name, dur FROM slice; SELECT kind FROM load_issue",
        "a|0\nb|0\nc|NULL\nnegative_duration\nmissing_duration\nmissing_time\nunknown_phase\nbad_counter_value");
}

TL_TEST(on_rocm_the_memory_and_the_work_of_one_gpu_stay_together)
{
    const char *format =
        "{'ph':'i','name':'[memory]','pid':5,'ts':1,'args':{'Device Type':1,'Device Id':0,'Total Allocated':8}},"
        "{'ph':'X','cat':'cuda_runtime','name':'%sLaunchKernel','pid':5,'ts':2,'dur':1},"
        "{'ph':'X','cat':'kernel','name':'k','pid':2,'ts':3,'dur':1,'args':{'device':2}}";
    const char *sql = "SELECT device FROM gpu; SELECT gpu_id FROM gpu_counter_object; SELECT gpu_id FROM gpu_kernel";
    check_events(tl_test_printf(format, "hip"), sql, "2\n0\n0");
    check_events(tl_test_printf(format, "cuda"), sql, "0\n2\n0\n1");
}

/* Chains are numbered in ranges on many threads, and this one is longer than several. */
TL_TEST(one_flow_id_may_be_used_over_and_over)
{
    enum { ARROWS = 20000 };
    tl_buffer text = {0};
    for (unsigned i = 0; i < 2 * ARROWS; i++) {
        CHECK_OK(
            tl_buffer_printf(tl_test_memory(), &text,
                             "%c{\"ph\":\"X\",\"ts\":%u,\"dur\":1},{\"ph\":\"%c\",\"bp\":\"e\",\"id\":7,\"ts\":%u}",
                             i ? ',' : '[', 2 * i, i % 2 ? 'f' : 's', 2 * i));
        CHECK_OK(i ? TL_OK : tl_buffer_printf(tl_test_memory(), &text, ",{\"ph\":\"t\",\"id\":1,\"ts\":0}"));
    }
    tl_test_trace trace = tl_test_open_text(text.items);
    CHECK_QUERY(trace, "SELECT count(*), sum(slice_in = slice_out + 1 AND slice_out % 2 = 0) FROM flow", "20000|20000");
    tl_test_close(trace);
    TL_VECTOR_FREE(&text);
}

TL_TEST(a_flow_event_on_a_thread_without_slices_is_counted_and_changes_nothing)
{
    const char *events = "{'ph':'X','ts':0,'dur':1},{'ph':'X','ts':4,'dur':1},{'ph':'s','id':1,'ts':0},"
                         "{'ph':'f','id':1,'ts':2,'tid':9},{'ph':'f','bp':'e','id':1,'ts':4}";
    check_events(events, "SELECT slice_out, slice_in FROM flow", "0|1");
    check_events(events, "SELECT kind, count FROM load_issue", "flow_without_track|1");
}
