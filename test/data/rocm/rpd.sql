-- A made-up rpd database, with only the columns that matter. `sqlite3 small.rpd < rpd.sql` makes the file.
PRAGMA page_size = 512;
CREATE TABLE rocpd_string(id INTEGER PRIMARY KEY, string TEXT);
INSERT INTO rocpd_string VALUES (1, ''), (2, 'hipLaunchKernel'), (3, 'hipExtModuleLaunchKernel'), (4, 'hipMemcpy2D'),
    (5, 'hipMemset'), (6, 'UserMarker'), (7, 'forward'), (8, 'KernelExecution'), (9, 'CopyHostToDevice'), (10, 'FillBuffer'),
    (11, 'void scale<float>(float*)'), (12, '_Z4gemmPf.kd'), (13, 'Barrier'), (14, 'hipStreamWaitEvent'), (15, 'size=0x40');
CREATE TABLE rocpd_api(id INTEGER PRIMARY KEY, pid INT, tid INT, start INT, end INT, apiName_id INT, args_id INT);
INSERT INTO rocpd_api VALUES (1, 10, 10, 1100, 1110, 2, 1), (2, 10, 10, 1120, 1130, 3, 1), (3, 10, 10, 1000, 1050, 4, 1),
    (4, 10, 11, 1300, 1310, 5, 15), (5, 10, 10, 1090, 1140, 6, 7), (6, 10, 10, 1400, 1410, 14, 1);
CREATE TABLE rocpd_op(id INTEGER PRIMARY KEY, gpuId INT, queueId INT, start INT, end INT, description_id INT, opType_id INT);
INSERT INTO rocpd_op VALUES (1, 2, 0, 1010, 1040, 1, 9), (2, 2, 0, 1150, 1200, 11, 8), (3, 3, 1, 1160, 1290, 1, 8),
    (4, 2, 0, 1320, 1330, 1, 10), (5, 2, 0, 1420, 1430, 1, 13);
CREATE TABLE rocpd_api_ops(id INTEGER PRIMARY KEY, api_id INT, op_id INT);
INSERT INTO rocpd_api_ops VALUES (1, 1, 2), (2, 2, 3), (3, 3, 1), (4, 4, 4), (5, 6, 5);
CREATE TABLE rocpd_kernelapi(api_ptr_id INTEGER PRIMARY KEY, gridX INT, gridY INT, gridZ INT, workgroupX INT, workgroupY INT,
    workgroupZ INT, groupSegmentSize INT, privateSegmentSize INT, kernelName_id INT);
INSERT INTO rocpd_kernelapi VALUES (1, 8, 2, 1, 128, 1, 1, 0, 0, 11), (2, 1024, 3, 1, 256, 1, 1, 4096, 0, 12);
CREATE TABLE rocpd_copyapi(api_ptr_id INTEGER PRIMARY KEY, size INT, width INT, height INT, kind INT);
INSERT INTO rocpd_copyapi VALUES (3, '', 512, 4, 1);
CREATE TABLE rocpd_monitor(id INTEGER PRIMARY KEY, deviceType TEXT, deviceId INT, monitorType TEXT, start INT, end INT, value TEXT);
INSERT INTO rocpd_monitor VALUES (1, 'gpu', 0, 'sclk', 1000, 1200, '800'), (2, 'gpu', 1, 'sclk', 1001, 1400, '1700.5');
