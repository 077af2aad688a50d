-- Every kernel, copy and memset in order of start, with nvprof's columns. What does not apply to a row is NULL.
--
-- @column StartNanosec INTEGER ns: When it began.
-- @column DurNanosec INTEGER ns: How long it took.
-- @column Grid TEXT: A kernel's grid, as (x y z).
-- @column GridX INTEGER: Blocks along x.
-- @column GridY INTEGER: Blocks along y.
-- @column GridZ INTEGER: Blocks along z.
-- @column Block TEXT: A kernel's block, as (x y z).
-- @column BlockX INTEGER: Threads per block along x.
-- @column BlockY INTEGER: Threads per block along y.
-- @column BlockZ INTEGER: Threads per block along z.
-- @column RegsPerThread INTEGER: Registers per thread.
-- @column SSMemBytes INTEGER bytes: Static shared memory per block; the total where the trace gives only that.
-- @column DSMemBytes INTEGER bytes: Dynamic shared memory per block.
-- @column SizeBytes INTEGER bytes: How much was copied or filled.
-- @column ThroughputBPS REAL bytes/s: That size divided by the duration.
-- @column SrcMemKind TEXT: The kind of memory that a copy read, or that a memset filled.
-- @column DstMemKind TEXT: The kind of memory that a copy wrote.
-- @column MemsetValue INTEGER: What a memset filled with.
-- @column Device TEXT: The GPU, as name (number).
-- @column Context INTEGER: Its context.
-- @column Stream INTEGER: Its stream.
-- @column Name TEXT: A kernel's name, [CUDA memset], or [CUDA memcpy HtoD] and the like.
-- @column CorID INTEGER: The profiler's number that ties it to its launch.
SELECT w.ts, w.dur,
       '(' || k.grid_x || ' ' || k.grid_y || ' ' || k.grid_z || ')', k.grid_x, k.grid_y, k.grid_z,
       '(' || k.block_x || ' ' || k.block_y || ' ' || k.block_z || ')', k.block_x, k.block_y, k.block_z,
       k.registers, coalesce(k.static_smem, k.shared_memory - coalesce(k.dynamic_smem, 0)), k.dynamic_smem,
       coalesce(c.bytes, s.bytes), coalesce(c.bytes, s.bytes) * 1e9 / w.dur,
       coalesce(c.src_kind, s.dst_kind), c.dst_kind, s.value,
       coalesce(g.name, 'Unknown GPU') || coalesce(' (' || w.device || ')', ''), w.context, w.stream,
       CASE w.kind
           WHEN 'kernel' THEN w.name
           WHEN 'memset' THEN '[CUDA memset]'
           ELSE '[CUDA ' || iif(c.unified, 'Unified Memory ', '') || 'memcpy ' || coalesce(c.direction, 'Unknown') || ']'
       END,
       w.correlation_id
FROM selected_gpu_slice w
LEFT JOIN gpu_kernel k ON k.id = w.id
LEFT JOIN gpu_memcpy c ON c.id = w.id
LEFT JOIN gpu_memset s ON s.id = w.id
LEFT JOIN gpu g ON g.id = w.gpu_id
WHERE w.kind IN ('kernel', 'memcpy', 'memset')
ORDER BY w.id
