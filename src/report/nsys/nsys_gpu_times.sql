-- Durations of kernels by name, of copies by direction, and of memsets.
--
-- @hidden
SELECT 'CUDA_KERNEL' AS category, * FROM nsys_kernel_times
UNION ALL
SELECT 'MEMORY_OPER', * FROM nsys_memory_times
