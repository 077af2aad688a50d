-- Annotated ranges by the GPU time that they span.
--
-- A range's projection runs from the start of the first kernel, copy or memset that it launched to the end of the last,
-- gaps included. Work belongs to a range when the call that launched it lies wholly within the range, on its thread.
-- Ranges that end on another thread are left out. Levels and children count only the ranges that launched work.
--
-- @report
-- @column Range TEXT: The range, as domain:name. The default domain has no name.
-- @column Style TEXT: PushPop or StartEnd.
-- @column "Total Proj Time (ns)" INTEGER ns: The sum of the projections. Those of children are not taken out.
-- @column "Total Range Time (ns)" INTEGER ns: The time of these ranges on the host.
-- @column "Range Instances" INTEGER: How many ranges of this name launched work.
-- @column "Proj Avg (ns)" REAL ns: The mean projection.
-- @column "Proj Med (ns)" REAL ns: The median projection.
-- @column "Proj Min (ns)" INTEGER ns: The least projection.
-- @column "Proj Max (ns)" INTEGER ns: The greatest projection.
-- @column "Proj StdDev (ns)" REAL ns: The sample standard deviation of the projection; 0 for a single one.
-- @column "Total GPU Ops" INTEGER: How many calls launched that work.
-- @column "Avg GPU Ops" REAL: The same per range.
-- @column "Avg Range Lvl" REAL: How many ranges one is nested in, on average.
-- @column "Avg Num Child" REAL: How many ranges lie directly within one, on average.
-- @decimals 1: Proj Avg (ns), Proj Med (ns), Proj StdDev (ns), Avg GPU Ops, Avg Range Lvl, Avg Num Child
-- @needs selected_annotation WHERE style != 'Mark' | annotated ranges; mark ranges with NVTX and record with `nsys
--     profile -t nvtx`, or with torch.profiler.record_function
-- @needs selected_gpu_slice WHERE launch_id IS NOT NULL AND kind != 'graph' | GPU work together with the calls that
--     launched it; record with `nsys profile -t cuda,nvtx` (and `--cuda-graph-trace=node` for graphs), or PyTorch's
--     ProfilerActivity.CPU and CUDA
-- @note SELECT * FROM nsys_graph_note
SELECT name, style, total, host_time, count,
       nsys_round(1.0 * total / count), nsys_round(median), min, max, nsys_round(deviation),
       calls, nsys_round(1.0 * calls / count), nsys_round(1.0 * levels / count), nsys_round(1.0 * children / count)
FROM nsys_projection_times
ORDER BY total DESC, name, style
