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
SELECT ts, dur, correlation_id, grid_x, grid_y, grid_z, block_x, block_y, block_z, registers,
       static_smem / 1e6, dynamic_smem / 1e6, bytes / 1e6, bytes * (1000000000 / dur) / 1e6, src_kind, dst_kind,
       device, nullif(context, 0), green_context, nullif(stream, 0),
       CASE kind
           WHEN 'kernel' THEN name
           WHEN 'memset' THEN '[CUDA memset]'
           ELSE nsys_copy_name(direction, unified)
       END
FROM tl_gpu_work
ORDER BY id
