-- Sizes of copies by direction, and of memsets.
--
-- @hidden
SELECT nsys_copy_name(direction, unified) AS name, operations, count, total, median, min, max, deviation
FROM (
    SELECT direction, unified, count(*) AS operations,
           count(bytes) AS count, sum(bytes) AS total, median(bytes) AS median, min(bytes) AS min, max(bytes) AS max,
           stddev(bytes) AS deviation
    FROM selected_gpu_memcpy
    GROUP BY direction, unified
)
UNION ALL
SELECT '[CUDA memset]', *
FROM (
    SELECT count(*) AS operations,
           count(bytes) AS count, sum(bytes) AS total, median(bytes) AS median, min(bytes) AS min, max(bytes) AS max,
           stddev(bytes) AS deviation
    FROM selected_gpu_memset
)
WHERE operations > 0
