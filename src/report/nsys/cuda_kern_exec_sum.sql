-- Launch, queue and run times of kernels, the longest mean total first.
--
-- A launch has the time of its call (A), then the time in the queue (Q) from the call's end to the kernel's start, and
-- then the kernel's time (K). The total (T) runs from the call's start until both have ended. A kernel that starts
-- before its call returns has no queue time. Kernels whose launch was not recorded are left out.
--
-- @report
-- @column PID INTEGER: The launching process.
-- @column TID INTEGER: The launching thread.
-- @column DevId INTEGER: The GPU that ran the kernel.
-- @column Count INTEGER: How many launches there were.
-- @column QCount INTEGER: How many of them had a queue time.
-- @column "TAvg (ns)" REAL ns: The mean total time.
-- @column "TMed (ns)" REAL ns: The median total time.
-- @column "TMin (ns)" INTEGER ns: The least total time.
-- @column "TMax (ns)" INTEGER ns: The greatest total time.
-- @column "TStdDev (ns)" REAL ns: The sample standard deviation of the total time; 0 for a single one.
-- @column "AAvg (ns)" REAL ns: The mean time of the call.
-- @column "AMed (ns)" REAL ns: The median time of the call.
-- @column "AMin (ns)" INTEGER ns: The least time of the call.
-- @column "AMax (ns)" INTEGER ns: The greatest time of the call.
-- @column "AStdDev (ns)" REAL ns: The sample standard deviation of the time of the call; 0 for a single one.
-- @column "QAvg (ns)" REAL ns: The mean queue time.
-- @column "QMed (ns)" REAL ns: The median queue time.
-- @column "QMin (ns)" INTEGER ns: The least queue time.
-- @column "QMax (ns)" INTEGER ns: The greatest queue time.
-- @column "QStdDev (ns)" REAL ns: The sample standard deviation of the queue time; 0 for a single one.
-- @column "KAvg (ns)" REAL ns: The mean time of the kernel.
-- @column "KMed (ns)" REAL ns: The median time of the kernel.
-- @column "KMin (ns)" INTEGER ns: The least time of the kernel.
-- @column "KMax (ns)" INTEGER ns: The greatest time of the kernel.
-- @column "KStdDev (ns)" REAL ns: The sample standard deviation of the time of the kernel; 0 for a single one.
-- @column "API Name" TEXT: The launching function.
-- @column "Kernel Name" TEXT: The kernel.
-- @decimals 1: TAvg (ns), TMed (ns), TStdDev (ns), AAvg (ns), AMed (ns), AStdDev (ns), QAvg (ns), QMed (ns)
-- @decimals 1: QStdDev (ns), KAvg (ns), KMed (ns), KStdDev (ns)
-- @needs selected_gpu_kernel WHERE launch_id IS NOT NULL | kernels together with the calls that launched them; record
--     with `nsys profile -t cuda`, PyTorch's ProfilerActivity.CPU and CUDA, or `rocprofv3 --hip-trace --kernel-trace`
-- @note SELECT * FROM nsys_graph_note
SELECT pid, tid, device, whole_count, queue_count,
       nsys_round(1.0 * whole_total / whole_count), nsys_round(whole_median), whole_min, whole_max,
       nsys_round(whole_deviation),
       nsys_round(1.0 * call_total / call_count), nsys_round(call_median), call_min, call_max,
       nsys_round(call_deviation),
       nsys_round(1.0 * queue_total / queue_count), nsys_round(queue_median), queue_min, queue_max,
       nsys_round(queue_deviation),
       nsys_round(1.0 * kernel_total / kernel_count), nsys_round(kernel_median), kernel_min, kernel_max,
       nsys_round(kernel_deviation),
       api_name(call), kernel
FROM nsys_launch_times
ORDER BY 1.0 * whole_total / whole_count DESC, pid, tid, device, kernel, call
