-- Threads and instructions of each static kernel in an LLFI-GPU profile, the busiest first.
--
-- @report llfi_kernels:static
-- @column static_kernel INTEGER: The label of the launch site.
-- @column launches INTEGER: How many launches it has.
-- @column threads INTEGER: How many of their threads executed instructions.
-- @column instructions INTEGER: How many they executed.
-- @column share_pct REAL percent: Its share of the profile's instructions: the chance that `tracelith faults` picks it.
-- @column launch_share_pct REAL percent: Its share of the launches: the chance that LLFI-GPU's own choice picks it.
-- @column trace_id INTEGER: The profile.
-- @decimals 2: share_pct, launch_share_pct
-- @needs profiling | LLFI-GPU profile; give the bamboo.profile.txt that LLFI-GPU's profiling run writes
-- @note SELECT * FROM tl_llfi_note
SELECT static_kernel, count(*), sum(threads), sum(instructions),
       100.0 * sum(instructions) / sum(sum(instructions)) OVER profile, 100.0 * count(*) / sum(count(*)) OVER profile,
       trace_id
FROM tl_llfi_launch
GROUP BY trace_id, static_kernel
WINDOW profile AS (PARTITION BY trace_id)
ORDER BY trace_id, 4 DESC, static_kernel
