-- What tl_llfi_launch leaves out.
--
-- @hidden
SELECT 'Lines without an instruction count are left out: ' || n || '.' AS note
FROM (SELECT (SELECT count(*) FROM profiling) - (SELECT count(*) FROM profiling WHERE InstructionCount >= 0) AS n)
WHERE n > 0
