-- API calls' durations by function. Two versions of a function stay apart.
--
-- @hidden
SELECT api_name(name) AS name, count, total, median, min, max, deviation
FROM (
    SELECT name,
           count(dur) AS count, sum(dur) AS total, median(dur) AS median, min(dur) AS min, max(dur) AS max,
           stddev(dur) AS deviation
    FROM selected_api_call
    GROUP BY name
)
