-- A made-up rocpd database, with only the columns that matter. `sqlite3 small.db < rocpd.sql` makes the file.
-- Ids differ from the pids, tids and device numbers that they stand for.
PRAGMA page_size = 512;
CREATE TABLE rocpd_string_0a1b(id INTEGER PRIMARY KEY, string TEXT);
INSERT INTO rocpd_string_0a1b VALUES (1, 'HIP_RUNTIME_API_EXT'), (2, 'KERNEL_DISPATCH'), (3, 'MEMORY_COPY'),
    (4, 'MARKER_CORE_RANGE_API'), (5, 'MARKER_CORE_API'), (6, 'hipLaunchKernel'), (7, 'hipMemcpy'),
    (8, 'MEMORY_COPY_DEVICE_TO_HOST'), (9, 'roctxThreadRangeA'), (10, 'roctxProcessRangeA'), (11, 'roctxMarkA');
CREATE TABLE rocpd_info_process_0a1b(id INTEGER PRIMARY KEY, nid INT, pid INT, command TEXT, environment TEXT);
INSERT INTO rocpd_info_process_0a1b VALUES (1, 77, 500, './train --key SECRET', '{"TOKEN": "SECRET"}');
CREATE TABLE rocpd_info_thread_0a1b(id INTEGER PRIMARY KEY, pid INT, tid INT, name TEXT);
INSERT INTO rocpd_info_thread_0a1b VALUES (2, 1, 501, 'worker');
CREATE TABLE rocpd_info_agent_0a1b(id INTEGER PRIMARY KEY, type TEXT, type_index INT, name TEXT, product_name TEXT, extdata TEXT);
INSERT INTO rocpd_info_agent_0a1b VALUES (0, 'CPU', 0, 'cpu', 'A CPU', '{}'), (1, 'GPU', 0, 'gfx942', 'Idle GPU', '{}'),
    (2, 'GPU', 1, 'gfx942', 'AMD Instinct MI300X', '{"cu_count": 304, "mem_banks": [{"size_in_bytes": 206141652992}]}');
CREATE TABLE rocpd_info_kernel_symbol_0a1b(id INTEGER PRIMARY KEY, kernel_name TEXT, display_name TEXT,
    group_segment_size INT, arch_vgpr_count INT, accum_vgpr_count INT, sgpr_count INT);
INSERT INTO rocpd_info_kernel_symbol_0a1b VALUES (9, '_Z4gemmPf.kd', 'gemm(float*)', 1024, 64, 4, 32);
CREATE TABLE rocpd_event_0a1b(id INTEGER PRIMARY KEY, category_id INT, stack_id INT, correlation_id INT, extdata TEXT);
INSERT INTO rocpd_event_0a1b VALUES (1, 1, 11, 0, '{}'), (2, 1, 12, 0, '{}'), (3, 2, 11, 0, '{}'), (4, 3, 12, 0, '{}'),
    (5, 4, 10, 0, '{"message": "step \"1\""}'), (6, 4, 13, 0, '{"message": "load"}'), (8, 5, 14, 0, '{"message": "done"}');
CREATE TABLE rocpd_arg_0a1b(id INTEGER PRIMARY KEY, event_id INT, name TEXT, value TEXT);
INSERT INTO rocpd_arg_0a1b VALUES (1, 2, 'sizeBytes', '2048'), (2, 1, 'stream', '0x0'), (3, 2, 'kind', 'DeviceToHost');
CREATE TABLE rocpd_region_0a1b(id INTEGER PRIMARY KEY, pid INT, tid INT, start INT, end INT, name_id INT, event_id INT);
INSERT INTO rocpd_region_0a1b VALUES (1, 1, 2, 1100, 1110, 6, 1), (2, 1, 2, 1200, 1400, 7, 2), (3, 1, 2, 1050, 1150, 9, 5),
    (4, 1, 2, 1300, 1500, 10, 6);
CREATE TABLE rocpd_track_0a1b(id INTEGER PRIMARY KEY, pid INT, tid INT, name_id INT);
INSERT INTO rocpd_track_0a1b VALUES (1, 1, 2, 11);
CREATE TABLE rocpd_sample_0a1b(id INTEGER PRIMARY KEY, track_id INT, timestamp INT, event_id INT);
INSERT INTO rocpd_sample_0a1b VALUES (1, 1, 1600, 8);
CREATE TABLE rocpd_kernel_dispatch_0a1b(id INTEGER PRIMARY KEY, pid INT, tid INT, agent_id INT, kernel_id INT, dispatch_id INT,
    queue_id INT, stream_id INT, start INT, end INT, private_segment_size INT, group_segment_size INT, workgroup_size_x INT,
    workgroup_size_y INT, workgroup_size_z INT, grid_size_x INT, grid_size_y INT, grid_size_z INT, event_id INT);
INSERT INTO rocpd_kernel_dispatch_0a1b VALUES (1, 1, 2, 2, 9, 1, 16, 3, 1120, 1320, 0, 1536, 256, 2, 1, 1000, 8, 1, 3);
CREATE TABLE rocpd_memory_copy_0a1b(id INTEGER PRIMARY KEY, pid INT, tid INT, start INT, end INT, name_id INT,
    dst_agent_id INT, src_agent_id INT, size INT, stream_id INT, event_id INT);
INSERT INTO rocpd_memory_copy_0a1b VALUES (1, 1, 2, 1330, 1390, 8, 0, 2, 2048, 3, 4);
CREATE TABLE rocpd_info_pmc_0a1b(id INTEGER PRIMARY KEY, agent_id INT, name TEXT, units TEXT);
INSERT INTO rocpd_info_pmc_0a1b VALUES (1, 2, 'SQ_WAVES', '');
CREATE TABLE rocpd_pmc_event_0a1b(id INTEGER PRIMARY KEY, event_id INT, pmc_id INT, value REAL);
INSERT INTO rocpd_pmc_event_0a1b VALUES (1, 3, 1, 100), (2, 3, 1, 28.5);
CREATE VIEW rocpd_kernel_dispatch AS SELECT * FROM rocpd_kernel_dispatch_0a1b;
