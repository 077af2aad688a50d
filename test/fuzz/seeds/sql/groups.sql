SELECT name, count(*), sum(dur) / 1e3, median(dur) AS m FROM slice s WHERE dur BETWEEN 10 AND 1e6 AND s.kind IN ('api', 'gpu') GROUP BY 1 HAVING m > 5 ORDER BY 3 DESC;
