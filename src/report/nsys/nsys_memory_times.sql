-- Durations of copies by direction, and of memsets.
--
-- @hidden
SELECT nsys_copy_name(direction, unified) AS name, count, total, median, min, max, deviation
FROM (
    SELECT direction, unified,
           count(dur) AS count, sum(dur) AS total, median(dur) AS median, min(dur) AS min, max(dur) AS max,
           stddev(dur) AS deviation
    FROM selected_gpu_memcpy
    GROUP BY direction, unified
)
UNION ALL
SELECT '[CUDA memset]', *
FROM (
    SELECT count(dur) AS count, sum(dur) AS total, median(dur) AS median, min(dur) AS min, max(dur) AS max,
           stddev(dur) AS deviation
    FROM selected_gpu_memset
)
WHERE count > 0
