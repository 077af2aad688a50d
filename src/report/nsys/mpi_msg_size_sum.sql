-- Sizes of MPI messages by function, the most frequent first.
--
-- @report
-- @column "Total Message Volume" INTEGER bytes: The sum of the sizes.
-- @column Instances INTEGER: How many messages there were.
-- @column Avg REAL bytes: The mean size.
-- @column Med REAL bytes: The median size.
-- @column Min INTEGER bytes: The least size.
-- @column Max INTEGER bytes: The greatest size.
-- @column StdDev REAL bytes: The sample standard deviation of the size; 0 for a single one.
-- @column Source TEXT: p2p; or, for a collective, coll_send or coll_recv.
-- @column Name TEXT: The function.
-- @decimals 1: Avg, Med, StdDev
-- @needs selected_mpi_event WHERE coalesce(bytes, recv_bytes) IS NOT NULL | MPI messages; record with `nsys profile -t
--     mpi`
SELECT total, count, nsys_round(1.0 * total / count), nsys_round(median), min, max,
       nsys_round(coalesce(deviation, 0)), source, name
FROM (
    SELECT iif(source = 'collectives', 'coll_send', source) AS source, name,
           count(bytes) AS count, sum(bytes) AS total, median(bytes) AS median, min(bytes) AS min, max(bytes) AS max,
           stddev(bytes) AS deviation
    FROM selected_mpi_event
    GROUP BY 1, name
    UNION ALL
    SELECT 'coll_recv', name,
           count(recv_bytes), sum(recv_bytes), median(recv_bytes), min(recv_bytes), max(recv_bytes), stddev(recv_bytes)
    FROM selected_mpi_event
    GROUP BY name
)
WHERE count > 0
ORDER BY count DESC, name, source
