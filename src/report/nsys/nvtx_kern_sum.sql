-- Kernels by the annotated ranges in which they were launched.
--
-- Work belongs to a range when the call that launched it lies wholly within the range, on its thread. Ranges that end
-- on another thread are left out. A kernel counts for every range around its launch, and twice where two of one name
-- nest. Those outside all ranges have a row without a range.
--
-- @report
-- @column "NVTX Range" TEXT: The range, as domain:name. The default domain has no name.
-- @column Style TEXT: PushPop or StartEnd.
-- @column PID INTEGER: The launching process.
-- @column TID INTEGER: The launching thread.
-- @column "NVTX Inst" INTEGER: How many such ranges launched this kernel.
-- @column "Kern Inst" INTEGER: How many runs of the kernel they launched.
-- @column "Total Time (ns)" INTEGER ns: The sum of the kernels' durations.
-- @column "Avg (ns)" REAL ns: The mean duration.
-- @column "Med (ns)" REAL ns: The median duration.
-- @column "Min (ns)" INTEGER ns: The least duration.
-- @column "Max (ns)" INTEGER ns: The greatest duration.
-- @column "StdDev (ns)" REAL ns: The sample standard deviation of the duration; 0 for a single one.
-- @column "Kernel Name" TEXT: The kernel.
-- @decimals 1: Avg (ns), Med (ns), StdDev (ns)
-- @needs annotation WHERE style != 'Mark' | annotated ranges; mark ranges with NVTX and record with `nsys profile -t
--     nvtx`, or with torch.profiler.record_function
-- @needs selected_gpu_kernel
-- @note SELECT * FROM nsys_graph_note
SELECT name, style, pid, tid, ranges, kernels, total,
       nsys_round(1.0 * total / count), nsys_round(median), min, max, nsys_round(deviation),
       kernel
FROM nsys_range_kernel_times
ORDER BY name, pid, tid, total DESC, style, kernel
