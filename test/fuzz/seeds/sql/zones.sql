SELECT (SELECT count(*) FROM slice WHERE parent_id > t.id * 200 AND dur != 5), (SELECT max(id) FROM (SELECT id FROM slice WHERE depth <= t.id ORDER BY dur DESC)) FROM track t;
