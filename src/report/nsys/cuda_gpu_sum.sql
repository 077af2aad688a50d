-- Kernels, copies and memsets by their total time.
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
-- @column Category TEXT: CUDA_KERNEL or MEMORY_OPER.
-- @column Operation TEXT: The kernel, or the kind of copy or memset.
-- @decimals 1: Time (%), Avg (ns), Med (ns), StdDev (ns)
-- @needs selected_gpu_slice WHERE kind IN ('kernel', 'memcpy', 'memset') | kernels, copies or memsets; record with
--     `nsys profile -t cuda` (and `--cuda-graph-trace=node` for those in graphs), PyTorch's ProfilerActivity.CUDA, or
--     `rocprofv3 --kernel-trace`
-- @note SELECT * FROM nsys_graph_note
SELECT nsys_round(100.0 * total / sum(total) OVER ()), total, count,
       nsys_round(1.0 * total / count), nsys_round(median), min, max, nsys_round(coalesce(deviation, 0)),
       category, name
FROM nsys_gpu_times
ORDER BY total DESC, name
