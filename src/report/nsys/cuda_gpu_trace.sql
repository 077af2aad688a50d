-- Every kernel, copy and memset, in order of start.
--
-- A MB is 1,000,000 bytes. With --format nvprof, nvprofcsv or pretty it has the layouts of the 2020 report script.
--
-- @report
-- @column "Start (ns)" INTEGER ns: When it began.
-- @column "Duration (ns)" INTEGER ns: How long it took.
-- @column CorrId INTEGER: The profiler's number that ties it to its launch.
-- @column GrdX INTEGER: Blocks along x.
-- @column GrdY INTEGER: Blocks along y.
-- @column GrdZ INTEGER: Blocks along z.
-- @column BlkX INTEGER: Threads per block along x.
-- @column BlkY INTEGER: Threads per block along y.
-- @column BlkZ INTEGER: Threads per block along z.
-- @column "Reg/Trd" INTEGER: Registers per thread.
-- @column "StcSMem (MB)" REAL: Static shared memory per block; the total where the trace gives only that.
-- @column "DymSMem (MB)" REAL: Dynamic shared memory per block.
-- @column "Bytes (MB)" REAL: How much was copied or filled.
-- @column "Throughput (MB/s)" REAL: That size times the number of such operations that fit wholly in a second.
-- @column SrcMemKd TEXT: The kind of memory that a copy read, or that a memset filled.
-- @column DstMemKd TEXT: The kind of memory that a copy wrote.
-- @column Device TEXT: The GPU, as name (number).
-- @column Ctx INTEGER: Its context; NULL for 0.
-- @column GreenCtx INTEGER: Its green context.
-- @column Strm INTEGER: Its stream; NULL for 0.
-- @column Name TEXT: The kernel, or the kind of copy or memset.
-- @decimals 3: StcSMem (MB), DymSMem (MB), Bytes (MB), Throughput (MB/s)
-- @needs selected_gpu_slice WHERE kind IN ('kernel', 'memcpy', 'memset') | kernels, copies or memsets; record with
--     `nsys profile -t cuda` (and `--cuda-graph-trace=node` for those in graphs), PyTorch's ProfilerActivity.CUDA, or
--     `rocprofv3 --kernel-trace`
-- @note SELECT * FROM nsys_graph_note
SELECT w.ts, w.dur, w.correlation_id, k.grid_x, k.grid_y, k.grid_z, k.block_x, k.block_y, k.block_z, k.registers,
       coalesce(k.static_smem, k.shared_memory - coalesce(k.dynamic_smem, 0)) / 1e6, k.dynamic_smem / 1e6,
       coalesce(c.bytes, s.bytes) / 1e6, coalesce(c.bytes, s.bytes) * (1000000000 / w.dur) / 1e6,
       coalesce(c.src_kind, s.dst_kind), c.dst_kind,
       coalesce(g.name, 'Unknown GPU') || coalesce(' (' || w.device || ')', ''),
       nullif(w.context, 0), w.green_context, nullif(w.stream, 0),
       CASE w.kind
           WHEN 'kernel' THEN w.name
           WHEN 'memset' THEN '[CUDA memset]'
           ELSE nsys_copy_name(c.direction, c.unified)
       END
FROM selected_gpu_slice w
LEFT JOIN gpu_kernel k ON k.id = w.id
LEFT JOIN gpu_memcpy c ON c.id = w.id
LEFT JOIN gpu_memset s ON s.id = w.id
LEFT JOIN gpu g ON g.id = w.gpu_id
WHERE w.kind IN ('kernel', 'memcpy', 'memset')
ORDER BY w.id
