SELECT replace(name, 'a', 'ä→') AS "größe", count(*), max('µs'), sum(name LIKE '%é%') FROM slice WHERE category <> 'ß' GROUP BY 1;
