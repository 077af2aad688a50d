SELECT kind, percentile(sum(dur), 90) OVER (ORDER BY count(*) ROWS 2 PRECEDING), rank() OVER w FROM slice GROUP BY kind WINDOW w AS (PARTITION BY max(depth)) LIMIT 3;
