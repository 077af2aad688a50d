-- Every annotated range that launched GPU work, with the GPU time that it spans.
--
-- A range's projection runs from the start of the first kernel, copy or memset that it launched to the end of the last,
-- gaps included. Work belongs to a range when the call that launched it lies wholly within the range, on its thread.
-- Ranges that end on another thread are left out. Levels and children count only the ranges that launched work.
--
-- @report
-- @column Name TEXT: The range, as domain:name. The default domain has no name.
-- @column "Projected Start (ns)" INTEGER ns: When its first work began.
-- @column "Projected Duration (ns)" INTEGER ns: From then until its last work ended.
-- @column "Orig Start (ns)" INTEGER ns: When it began on the host.
-- @column "Orig Duration (ns)" INTEGER ns: How long it took on the host.
-- @column Style TEXT: PushPop or StartEnd.
-- @column PID INTEGER: Its process.
-- @column TID INTEGER: Its thread.
-- @column NumGPUOps INTEGER: How many calls launched that work.
-- @column Lvl INTEGER: How many ranges it is nested in.
-- @column NumChild INTEGER: How many ranges lie directly within it.
-- @column RangeId INTEGER: Its rowid in the export's NVTX_EVENTS; in other formats, the id of its slice.
-- @column ParentId INTEGER: The RangeId of the range directly around it.
-- @column RangeStack TEXT: The RangeIds from the outermost range to itself, each after a colon.
-- @needs selected_annotation WHERE style != 'Mark' | annotated ranges; mark ranges with NVTX and record with `nsys
--     profile -t nvtx`, or with torch.profiler.record_function
-- @needs selected_gpu_slice WHERE launch_id IS NOT NULL AND kind != 'graph' | GPU work together with the calls that
--     launched it; record with `nsys profile -t cuda,nvtx` (and `--cuda-graph-trace=node` for graphs), or PyTorch's
--     ProfilerActivity.CPU and CUDA
-- @note SELECT * FROM nsys_graph_note
SELECT name, gpu_ts, gpu_dur, ts, dur, style, pid, tid, calls, level, children, id, parent_id, stack
FROM nsys_projections
ORDER BY trace_id, id
