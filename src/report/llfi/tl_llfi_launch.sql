-- The sums of each launch in an LLFI-GPU profile. A count of -1 stands for a missing number, and is left out.
--
-- @hidden
SELECT trace_id, StaticKernelIndex AS static_kernel, DynamicKernelIndex AS launch, count(*) AS threads,
       sum(InstructionCount) AS instructions
FROM profiling
WHERE InstructionCount >= 0
GROUP BY trace_id, StaticKernelIndex, DynamicKernelIndex
