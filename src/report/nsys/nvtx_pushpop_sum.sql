-- Push/pop ranges by their total time.
--
-- A range that never ended lasts until the last annotation of its file. In a PyTorch trace, record_function ranges are
-- push/pop ranges.
--
-- @report
-- @column "Time (%)" REAL percent: The row's share of the time of all rows.
-- @column "Total Time (ns)" INTEGER ns: The sum of the durations. Time in which two overlap counts twice.
-- @column Instances INTEGER: How many ranges had this name.
-- @column "Avg (ns)" REAL ns: The mean duration.
-- @column "Med (ns)" REAL ns: The median duration.
-- @column "Min (ns)" INTEGER ns: The least duration.
-- @column "Max (ns)" INTEGER ns: The greatest duration.
-- @column "StdDev (ns)" REAL ns: The sample standard deviation of the duration; 0 for a single one.
-- @column Range TEXT: The range, as domain:name. The default domain has no name.
-- @decimals 1: Time (%), Avg (ns), Med (ns), StdDev (ns)
-- @needs selected_annotation WHERE style = 'PushPop' | push/pop ranges; mark ranges with NVTX and record with `nsys
--     profile -t nvtx`, or with torch.profiler.record_function
SELECT nsys_round(100.0 * total / sum(total) OVER ()), total, count,
       nsys_round(1.0 * total / count), nsys_round(median), min, max, nsys_round(coalesce(deviation, 0)),
       name
FROM nsys_range_times
WHERE style = 'PushPop'
ORDER BY total DESC, name
