SELECT ts / 1000, id / 7, count(*), sum(dur / 3) FROM slice GROUP BY 1, 2 UNION ALL SELECT slice_id, 0, count(*), max(key) FROM slice_arg GROUP BY slice_id;
