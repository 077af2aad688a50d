SELECT key, sum(value), count(DISTINCT slice_id), min(arg(slice_id, 'stream')) FROM slice_arg WHERE key GLOB '[bc]*' AND key REGEXP '^(by|co)\w{2,9}' GROUP BY key;
