-- Every kernel with its launch and its time in the queue, in order of launch.
--
-- A launch has the time of its call, then the time in the queue from the call's end to the kernel's start, and then the
-- kernel's time. The total runs from the call's start until both have ended. A kernel that starts before its call
-- returns has no queue time. Kernels whose launch was not recorded are left out.
--
-- @report
-- @column "API Start (ns)" INTEGER ns: When the call began.
-- @column "API Dur (ns)" INTEGER ns: How long the call took.
-- @column "Queue Start (ns)" INTEGER ns: When the call returned, if the kernel had not begun by then.
-- @column "Queue Dur (ns)" INTEGER ns: From then to the kernel's start.
-- @column "Kernel Start (ns)" INTEGER ns: When the kernel began.
-- @column "Kernel Dur (ns)" INTEGER ns: How long the kernel took.
-- @column "Total Dur (ns)" INTEGER ns: From the call's start until both have ended.
-- @column PID INTEGER: The launching process.
-- @column TID INTEGER: The launching thread.
-- @column DevId INTEGER: The GPU that ran the kernel.
-- @column "API Function" TEXT: The launching function.
-- @column GridXYZ TEXT: Blocks along x, y and z.
-- @column BlockXYZ TEXT: Threads per block along x, y and z.
-- @column "Kernel Name" TEXT: The kernel.
-- @needs selected_gpu_kernel WHERE launch_id IS NOT NULL | kernels together with the calls that launched them; record
--     with `nsys profile -t cuda`, PyTorch's ProfilerActivity.CPU and CUDA, or `rocprofv3 --hip-trace --kernel-trace`
-- @note SELECT * FROM nsys_graph_note
SELECT c.ts, c.dur,
       iif(k.ts >= c.ts + c.dur, c.ts + c.dur, NULL), iif(k.ts >= c.ts + c.dur, k.ts - c.ts - c.dur, NULL),
       k.ts, k.dur, max(c.dur, k.ts + k.dur - c.ts), p.pid, t.tid, k.device, api_name(c.name),
       iif(grid_x IS NULL, NULL, printf('%4d %4d %4d', grid_x, grid_y, grid_z)),
       iif(block_x IS NULL, NULL, printf('%4d %4d %4d', block_x, block_y, block_z)),
       k.name
FROM selected_gpu_kernel k
CROSS JOIN slice c ON c.id = k.launch_id
LEFT JOIN thread t ON t.id = c.itid
LEFT JOIN process p ON p.id = t.ipid
ORDER BY k.launch_id, k.id
