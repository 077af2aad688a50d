-- What a report that counts kernels, copies and memsets misses.
--
-- @hidden
SELECT printf('leaves out %s of GPU time in %d %s of CUDA graphs that were traced as a whole; record with ',
              format_dur(total), count, iif(count = 1, 'launch', 'launches'))
       || '`nsys profile --cuda-graph-trace=node` to see their kernels' AS note
FROM (SELECT count(dur) AS count, sum(dur) AS total FROM selected_gpu_slice WHERE kind = 'graph')
WHERE count > 0
