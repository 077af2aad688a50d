-- One screen that tells where the time went, and what to look at next.
--
-- The GPU's time is gpu_breakdown, added over all GPUs. Kernels are grouped by their short names, and CUTLASS's by what
-- they run. What to look at next is the top of advice, in its order. A trace without GPU work shows the host's slices with the most
-- time of their own.
--
-- @report
-- @needs selected_slice | slices; the SQL shell's `.tables` shows what it does have
-- @decimals 1: share_pct
-- @note SELECT note FROM tl_inferred_step_note
-- @note SELECT note FROM tl_doubt_note
-- @note SELECT 'the report memory_sum shows its allocations' FROM allocation WHERE NOT EXISTS (SELECT 1 FROM gpu_slice)
-- @note SELECT 'the report cpu_sum shows its CPU samples' FROM cpu_sample WHERE NOT EXISTS (SELECT 1 FROM gpu_slice)
-- @column section TEXT: trace, gpu time, kernels, families, host or next.
-- @column item TEXT: What the row is about; a long name loses its middle.
-- @column time INTEGER ns: Its time. For utilisation, what a step's matrix work would take at the GPU's peak.
-- @column share_pct REAL percent: That as a share of the GPUs' spans; for kernels, of all kernel time; for
--     families, of all GPU work; for the host, of all its slices' own time; for utilisation and idle in the steps,
--     of the steps.
-- @column bar TEXT: The share as a bar; 20 cells are all.
-- @column detail TEXT: A count, or the report that tells more.
WITH gpus AS MATERIALIZED (
    SELECT count(*) AS count, sum(span) AS span, sum(compute) AS compute, sum(exposed_comm) AS exposed_comm,
           sum(exposed_memcpy) AS exposed_memcpy, sum(idle) AS idle, sum(comm) AS comm, sum(launches) AS launches
    FROM tl_gpu_time
), kernels AS MATERIALIZED (
    SELECT tl_kernel_label(name, iif(short GLOB '_Z*', short_name(demangle(short)), short)) AS name,
           sum(calls) AS calls, sum(time) AS time
    FROM (SELECT name, short_name AS short, count(*) AS calls, sum(dur) AS time
          FROM selected_gpu_kernel GROUP BY name, short_name)
    GROUP BY 1
    UNION ALL
    SELECT '[whole graphs]', count(*), sum(dur) FROM selected_gpu_slice WHERE kind = 'graph' HAVING count(*) > 0
), families AS MATERIALIZED (
    SELECT family, sum(gpu_time) AS time, sum(launches) AS calls FROM tl_work_time GROUP BY family
), steps AS MATERIALIZED (
    SELECT step_id, s.ipid, step_time, is_uncut, s.inferred, iif(s.kind = 'train', NULL, s.kind) AS kind
    FROM tl_step_span JOIN selected_step s ON s.id = step_id WHERE is_whole
), host AS MATERIALIZED (
    SELECT name, count(*) AS calls, sum(self_dur(id)) AS time
    FROM gpus CROSS JOIN selected_slice
    -- PyTorch's profiler gives its own session a slice.
    WHERE gpus.count = 0 AND category IS NOT 'Trace'
    GROUP BY name
    HAVING time IS NOT NULL
), lines(part, section, item, time, whole, detail) AS (
    -- Advice comes first here, as it derives on several threads what other lines need too.
    SELECT 9 + row_number() OVER (), 'next', finding, time_at_stake, 100 * time_at_stake / share_pct,
           iif((SELECT count FROM gpus) > 1, coalesce('rank ' || rank || ', ', 'GPU ' || device || ', ', ''), '')
               || iif(predicted_step_time IS NULL, 'see advice',
                      printf('step → %.*f ms: advice', iif(predicted_step_time < 1e7, 3, 1),
                             predicted_step_time / 1e6))
    FROM (SELECT * FROM advice LIMIT 4)
    UNION ALL
    SELECT 1, 'trace', 'recorded', max(end_ts) - min(start_ts), NULL,
           printf('%,d file%s, %,d slices', count(*), iif(count(*) = 1, '', 's'), (SELECT count(*) FROM slice))
    FROM trace
    UNION ALL
    SELECT 2, 'trace', 'median step', CAST(median(step_time) AS INTEGER), NULL,
           printf('%,d %sstep%s: %s', count(*), iif(max(inferred), 'inferred ', ''), iif(count(*) = 1, '', 's'),
                  iif(count(DISTINCT kind) > 1, 'by kind in serving_sum', 'step_sum'))
    FROM steps HAVING count(*) > 0
    UNION ALL
    SELECT 2.2, 'trace', 'model FLOP utilisation', CAST(median(peak_time) AS INTEGER), median(step_time),
           printf('%.1f TFLOP/s: roofline', median(flops) / 1e3 / median(step_time))
    FROM tl_step_cost JOIN steps USING (step_id) WHERE is_uncut
    HAVING count(peak_time) = count(*) AND median(peak_time) > 0
    UNION ALL
    SELECT 2.5, 'trace', 'median frame', CAST(median(dur) AS INTEGER), NULL,
           printf('%,d of %,d late: frames', count(late_by), count(*))
    FROM frame_times HAVING count(*) > 0
    UNION ALL
    SELECT 3, 'gpu time', 'compute', compute, span, printf('%,d GPU%s: gpu_breakdown', count, iif(count = 1, '', 's'))
    FROM gpus WHERE count > 0
    UNION ALL
    SELECT 4, 'gpu time', 'exposed communication', exposed_comm, span,
           printf('%.0f%% hidden: collectives', 100.0 * (comm - exposed_comm) / comm)
    FROM gpus WHERE comm > 0
    UNION ALL
    SELECT 5, 'gpu time', 'exposed copies', exposed_memcpy, span, 'memcpy_bandwidth' FROM gpus WHERE exposed_memcpy > 0
    UNION ALL
    SELECT 6, 'gpu time', 'idle', idle, span, 'gpu_idle, gpu_gaps' FROM gpus WHERE count > 0
    UNION ALL
    -- A GPU's span lacks the time that the steps take before its first work and after its last.
    SELECT 2.1, 'trace', 'GPU idle in the steps', sum(p.idle), sum(p.step_time), 'also outside the GPU''s span'
    FROM (SELECT 1 FROM gpus WHERE 1.1 * span / count < (SELECT total(step_time) / count(DISTINCT ipid) FROM steps))
    CROSS JOIN tl_step_parts p
    WHERE p.idle < p.step_time
    HAVING count(*) > 0
    UNION ALL
    SELECT * FROM (SELECT 7, 'kernels', name, time, (SELECT total(time) FROM kernels),
                          printf('%,d call%s', calls, iif(calls = 1, '', 's'))
                   FROM kernels ORDER BY time DESC, name LIMIT 6)
    UNION ALL
    SELECT * FROM (SELECT 7.5, 'families', family, time, (SELECT total(time) FROM families),
                          printf('%,d call%s: family_sum', calls, iif(calls = 1, '', 's'))
                   FROM families ORDER BY time DESC, family LIMIT 5)
    UNION ALL
    SELECT * FROM (SELECT 8, 'host', name, time, (SELECT total(time) FROM host),
                          printf('%,d call%s', calls, iif(calls = 1, '', 's'))
                   FROM host ORDER BY time DESC, name LIMIT 12)
)
SELECT section, iif(length(item) > 40, substr(item, 1, 22) || '…' || substr(item, -17), item),
       time, 100.0 * time / whole,
       substr('████████████████████', 1, CAST(20.0 * time / whole + 0.25 AS INTEGER))
           || iif(CAST(40.0 * time / whole + 0.5 AS INTEGER) % 2 AND time < whole, '▌', ''),
       detail
FROM lines
ORDER BY part, time DESC, item
