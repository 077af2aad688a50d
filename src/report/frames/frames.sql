-- Frames per process: how many were late, how long they took, and whether the app, the render service or the GPU
-- took the time.
--
-- The report frame_times has the single frames.
--
-- @report
-- @needs selected_frame_slice WHERE type = 0 AND flag <> 2 | frames; record with hitrace's tags graphic and ace
-- @decimals 1: late_pct
-- @column process TEXT: The process's name.
-- @column pid INTEGER: Its number.
-- @column role TEXT: app or render service.
-- @column frames INTEGER: How many frames it drew.
-- @column late INTEGER: How many of them ended after their deadline.
-- @column late_pct REAL percent: Their share.
-- @column p50 INTEGER ns: The median duration of its frames.
-- @column p90 INTEGER ns: The 90th percentile.
-- @column p99 INTEGER ns: The 99th percentile.
-- @column max INTEGER ns: The longest.
-- @column avg_app_dur INTEGER ns: The mean time that the app took for one of them.
-- @column avg_service_dur INTEGER ns: Likewise the render service, on the CPU.
-- @column avg_gpu_dur INTEGER ns: Likewise the GPU.
-- @column late_app INTEGER: How many were late because of the app.
-- @column late_service INTEGER: Because of the render service.
-- @column late_gpu INTEGER: Because of the GPU.
SELECT
    process.name, process.pid, role, count(*), count(late_by), 100.0 * count(late_by) / count(*),
    CAST(round(median(dur)) AS INTEGER),
    CAST(round(percentile(dur, 90)) AS INTEGER),
    CAST(round(percentile(dur, 99)) AS INTEGER),
    max(dur),
    CAST(round(avg(app_dur)) AS INTEGER),
    CAST(round(avg(service_dur)) AS INTEGER),
    CAST(round(avg(gpu_dur)) AS INTEGER),
    sum(late_by IS 'app'), sum(late_by IS 'render service'), sum(late_by IS 'gpu')
FROM frame_times
JOIN process USING (ipid)
GROUP BY ipid, role
ORDER BY count(late_by) DESC, count(*) DESC, ipid, role
