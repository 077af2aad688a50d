SELECT (ts - (SELECT min(ts) FROM slice)) / 1000000 AS ms, avg(CASE WHEN name LIKE '%mm%' THEN dur ELSE -depth END), count(*) FILTER (WHERE NOT itid IS NULL OR depth % 2) FROM slice GROUP BY ms;
