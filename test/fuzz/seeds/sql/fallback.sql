SELECT CASE WHEN dur < depth THEN 1 WHEN dur < 900 THEN 2.5 END, max(arg(id, 'Input type[0]')) FROM slice WHERE id IN (SELECT launch_id - 1 FROM gpu_slice) OR name NOT IN ('a', 7, NULL) GROUP BY 1;
