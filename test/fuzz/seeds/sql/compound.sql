SELECT kind, count(*) AS n FROM slice GROUP BY 1 UNION SELECT name AS kind, "sum(dur)" FROM (SELECT name, sum(dur) FROM gpu_slice GROUP BY name) ORDER BY kind, n;
