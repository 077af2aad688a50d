-- Per kernel, copy and graph: how long its launch took, and how long it then waited to start.
--
-- The delay runs from the end of the launching call to the start on the GPU, and is 0 if the work started sooner.
-- A long delay behind a full queue is healthy: the host is ahead. idle_delay_avg is the latency itself.
--
-- @report
-- @needs selected_gpu_slice
-- @needs selected_gpu_slice WHERE launch_id IS NOT NULL | launch for its GPU work; record the runtime's calls too, with
--     `nsys profile -t cuda`, PyTorch's ProfilerActivity.CUDA, or `rocprofv3 --hip-trace`
-- @decimals 1: call_avg, gpu_avg, delay_avg, delay_median, idle_delay_avg
-- @column launches INTEGER: How often it ran with a known launch.
-- @column call_avg REAL ns: The mean duration of the launching call.
-- @column gpu_avg REAL ns: Its mean duration on the GPU.
-- @column delay_avg REAL ns: The mean delay.
-- @column delay_median REAL ns: The median delay.
-- @column delay_max INTEGER ns: The longest delay.
-- @column idle_delay_avg REAL ns: The mean delay of the launches that found their stream idle.
-- @column shorter_than_call INTEGER: How often it took less time on the GPU than its launch did on the host.
-- @column name TEXT: Its name.
SELECT launches, call_avg, gpu_avg, delay_avg, delay_median, delay_max, idle_delay_avg, shorter_than_call, name
FROM tl_launch_delays
ORDER BY launches * call_avg DESC, name
