-- Copies and memsets by their total size.
--
-- A MB is 1,000,000 bytes.
--
-- @report
-- @column "Total (MB)" REAL: The sum of the sizes.
-- @column Count INTEGER: How many there were, with a recorded size or without.
-- @column "Avg (MB)" REAL: The mean size.
-- @column "Med (MB)" REAL: The median size.
-- @column "Min (MB)" REAL: The least size.
-- @column "Max (MB)" REAL: The greatest size.
-- @column "StdDev (MB)" REAL: The sample standard deviation of the size; 0 for a single one.
-- @column Operation TEXT: The kind of copy, or [CUDA memset].
-- @decimals 3: Total (MB), Avg (MB), Med (MB), Min (MB), Max (MB), StdDev (MB)
-- @needs selected_gpu_slice WHERE kind IN ('memcpy', 'memset') | GPU copies or memsets; record with `nsys profile -t
--     cuda`, PyTorch's ProfilerActivity.CUDA, or `rocprofv3 --memory-copy-trace`
-- @note SELECT * FROM nsys_graph_note
-- @note SELECT 'copies and memsets that have no recorded size, and are in no total: ' || unsized
--     FROM (SELECT sum(operations - count) AS unsized FROM nsys_memory_sizes) WHERE unsized > 0
SELECT total / 1e6, operations, nsys_round(1.0 * total / count) / 1e6, nsys_round(median) / 1e6, min / 1e6, max / 1e6,
       nsys_round(iif(count = 1, 0, deviation)) / 1e6, name
FROM nsys_memory_sizes
ORDER BY total DESC, name
