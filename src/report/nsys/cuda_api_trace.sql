-- Every runtime and driver call, in order of start.
--
-- @report
-- @column "Start (ns)" INTEGER ns: When it began.
-- @column "Duration (ns)" INTEGER ns: How long it took.
-- @column Name TEXT: The function, without a version of four digits such as _v3020.
-- @column Result INTEGER: What it returned.
-- @column CorrID INTEGER: The profiler's number that ties it to the GPU work that it launched.
-- @column Pid INTEGER: Its process.
-- @column Tid INTEGER: Its thread.
-- @column "T-Pri" INTEGER: The thread's priority.
-- @column "Thread Name" TEXT: The thread's name.
-- @needs selected_api_call
SELECT c.ts, c.dur, api_name(c.name), c.result, c.correlation_id, p.pid, t.tid, t.priority, t.name
FROM selected_api_call c
LEFT JOIN thread t ON t.id = c.itid
LEFT JOIN process p ON p.id = t.ipid
ORDER BY c.slice_id
