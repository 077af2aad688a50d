-- Threads and instructions of each launch in an LLFI-GPU profile, and of its static kernel.
--
-- A share is of the profile's instructions, and so the chance that `tracelith faults` puts a fault there.
--
-- @report
-- @column static_kernel INTEGER: The label of the launch site.
-- @column launch INTEGER: The number of the launch.
-- @column threads INTEGER: How many of its threads executed instructions.
-- @column instructions INTEGER: How many they executed.
-- @column share_pct REAL percent: The launch's share.
-- @column kernel_launches INTEGER: How many launches the static kernel has.
-- @column kernel_threads INTEGER: Their threads.
-- @column kernel_instructions INTEGER: Their instructions.
-- @column kernel_share_pct REAL percent: The static kernel's share.
-- @column trace_id INTEGER: The profile.
-- @decimals 2: share_pct, kernel_share_pct
-- @needs profiling | LLFI-GPU profile; give the bamboo.profile.txt that LLFI-GPU's profiling run writes
-- @note SELECT * FROM tl_llfi_note
SELECT static_kernel, launch, threads, instructions, 100.0 * instructions / sum(instructions) OVER profile,
       count(*) OVER kernel, sum(threads) OVER kernel, sum(instructions) OVER kernel,
       100.0 * sum(instructions) OVER kernel / sum(instructions) OVER profile, trace_id
FROM tl_llfi_launch
WINDOW profile AS (PARTITION BY trace_id), kernel AS (PARTITION BY trace_id, static_kernel)
ORDER BY trace_id, launch, static_kernel
