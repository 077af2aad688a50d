SELECT key, busy_time(ts, dur) FROM interval_difference('SELECT ts, dur, stream FROM gpu_slice', 'SELECT min(ts), sum(dur) FROM api_call GROUP BY name') GROUP BY key;
