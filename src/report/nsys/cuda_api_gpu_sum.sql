-- API calls, kernels, copies and memsets by their total time.
--
-- @report
-- @column "Time (%)" REAL percent: The row's share of the time of all rows.
-- @column "Total Time (ns)" INTEGER ns: The sum of the durations. Time in which two overlap counts twice.
-- @column Instances INTEGER: How often it ran.
-- @column "Avg (ns)" REAL ns: The mean duration.
-- @column "Med (ns)" REAL ns: The median duration.
-- @column "Min (ns)" INTEGER ns: The least duration.
-- @column "Max (ns)" INTEGER ns: The greatest duration.
-- @column "StdDev (ns)" REAL ns: The sample standard deviation of the duration; 0 for a single one.
-- @column Category TEXT: CUDA_API, CUDA_KERNEL or MEMORY_OPER.
-- @column Operation TEXT: The function, the kernel, or the kind of copy or memset.
-- @decimals 1: Time (%), Avg (ns), Med (ns), StdDev (ns)
-- @needs (SELECT 1 FROM selected_api_call UNION ALL SELECT 1 FROM selected_gpu_slice WHERE kind IN ('kernel', 'memcpy',
--     'memset')) | calls to a GPU runtime and no GPU work; record with `nsys profile -t cuda`, PyTorch's
--     ProfilerActivity.CUDA, or `rocprofv3 --hip-trace --kernel-trace`
-- @note SELECT * FROM nsys_graph_note
SELECT nsys_round(100.0 * total / sum(total) OVER ()), total, count,
       nsys_round(1.0 * total / count), nsys_round(median), min, max, nsys_round(coalesce(deviation, 0)),
       category, name
FROM (SELECT * FROM nsys_gpu_times UNION ALL SELECT 'CUDA_API', * FROM nsys_api_times)
ORDER BY total DESC, name, count
