-- Every push/pop range with its place in the stack, in order of start.
--
-- Ranges nest across domains. A range that never ended lasts until the last annotation of its file. In a PyTorch trace,
-- record_function ranges are push/pop ranges.
--
-- @report
-- @column "Start (ns)" INTEGER ns: When it began.
-- @column "End (ns)" INTEGER ns: When it ended.
-- @column "Duration (ns)" INTEGER ns: How long it took.
-- @column "DurChild (ns)" INTEGER ns: The time of the ranges directly within it.
-- @column "DurNonChild (ns)" INTEGER ns: The rest of its time.
-- @column Name TEXT: The range, as domain:name. The default domain has no name.
-- @column PID INTEGER: Its process.
-- @column TID INTEGER: Its thread.
-- @column Lvl INTEGER: How many ranges it is nested in.
-- @column NumChild INTEGER: How many ranges lie directly within it.
-- @column RangeId INTEGER: Its rowid in the export's NVTX_EVENTS; in other formats, the id of its slice.
-- @column ParentId INTEGER: The RangeId of the range directly around it.
-- @column RangeStack TEXT: The RangeIds from the outermost range to itself, each after a colon.
-- @column NameTree TEXT: Its name, after two dashes per level.
-- @needs selected_annotation WHERE style = 'PushPop' | push/pop ranges; mark ranges with NVTX and record with `nsys
--     profile -t nvtx`, or with torch.profiler.record_function
SELECT ts, ts + dur, dur, children_time, dur - children_time, name, pid, tid, level, children, id, parent_id, stack,
       iif(level, printf('%.*c', 2 * level, '-') || name, name)
FROM nsys_range_stacks
