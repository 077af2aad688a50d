-- Kernels' durations by name.
--
-- @hidden
SELECT name,
       count(dur) AS count, sum(dur) AS total, median(dur) AS median, min(dur) AS min, max(dur) AS max,
       stddev(dur) AS deviation
FROM selected_gpu_kernel
GROUP BY name
