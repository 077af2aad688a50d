-- MPI calls by their total time.
--
-- An MPI_Sendrecv whose two messages differ counts once for each.
--
-- @report
-- @column "Time (%)" REAL percent: The row's share of the time of all rows.
-- @column "Total Time (ns)" INTEGER ns: The sum of the durations. Time in which two overlap counts twice.
-- @column Instances INTEGER: How often it was called.
-- @column "Avg (ns)" REAL ns: The mean duration.
-- @column "Med (ns)" REAL ns: The median duration.
-- @column "Min (ns)" INTEGER ns: The least duration.
-- @column "Max (ns)" INTEGER ns: The greatest duration.
-- @column "StdDev (ns)" REAL ns: The sample standard deviation of the duration; 0 for a single one.
-- @column Source TEXT: p2p, collectives, start-wait or other; nvtx in exports that record MPI calls as ranges.
-- @column Name TEXT: The function.
-- @decimals 1: Time (%), Avg (ns), Med (ns), StdDev (ns)
-- @needs selected_mpi_event
SELECT nsys_round(100.0 * total / sum(total) OVER ()), total, count,
       nsys_round(1.0 * total / count), nsys_round(median), min, max, nsys_round(coalesce(deviation, 0)),
       source, name
FROM (
    SELECT source, name,
           count(dur) AS count, sum(dur) AS total, median(dur) AS median, min(dur) AS min, max(dur) AS max,
           stddev(dur) AS deviation
    FROM selected_mpi_event
    GROUP BY source, name
)
ORDER BY total DESC, name, source
