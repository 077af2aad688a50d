-- Each frame that drew something, with the time that the app, the render service and the GPU took for it.
--
-- An app's frame and the render service's frame that shows it each have a row, and share the three times. A frame is
-- late if it ended after its deadline. Where a text trace comes from a device that has slept, the deadlines are on
-- another clock than the events; a frame that begins more than a second from its vsync is therefore given its period
-- from its own start.
--
-- @report
-- @needs selected_frame_slice WHERE type = 0 AND flag <> 2 | frames; record with hitrace's tags graphic and ace
-- @column frame_id INTEGER: Its row of frame_slice.
-- @column ts INTEGER ns: When it began.
-- @column dur INTEGER ns: How long it took.
-- @column process TEXT: The name of its process.
-- @column ipid INTEGER: That process's row.
-- @column role TEXT: app or render service.
-- @column vsync INTEGER: The number of its vsync.
-- @column period INTEGER ns: The time from its vsync to its deadline.
-- @column app_dur INTEGER ns: The app's time; of several apps, the longest.
-- @column service_dur INTEGER ns: The render service's time on the CPU.
-- @column gpu_dur INTEGER ns: The GPU's time.
-- @column late_by TEXT: NULL if it was on time; else app, render service, or gpu if only the GPU missed the deadline.
WITH
gpu_time AS MATERIALIZED (
    SELECT frame_row, sum(dur) AS dur FROM gpu_slice WHERE frame_row IS NOT NULL GROUP BY frame_row
),
app_time AS MATERIALIZED (
    SELECT dst, max(dur) AS dur FROM frame_slice WHERE type = 0 AND dst IS NOT NULL GROUP BY dst
),
frame AS (
    SELECT
        actual.id, actual.ts, actual.dur, actual.ipid, actual.vsync, actual.flag, actual.is_render_service,
        expected.dur AS period,
        iif(abs(actual.ts - expected.ts) > 1000000000, actual.ts, expected.ts) + expected.dur AS deadline,
        iif(actual.is_render_service, actual.id, actual.dst) AS service_id
    FROM selected_frame_slice AS actual
    LEFT JOIN frame_slice AS expected ON expected.id = actual.id + 1 AND expected.type = 1
    WHERE actual.type = 0 AND actual.flag <> 2 AND actual.dur IS NOT NULL
)
SELECT
    frame.id, frame.ts, frame.dur, (SELECT name FROM process WHERE id = frame.ipid), frame.ipid,
    iif(frame.is_render_service, 'render service', 'app'), frame.vsync,
    frame.period, iif(frame.is_render_service, app_time.dur, frame.dur), service_slice.dur, gpu_time.dur,
    CASE
        WHEN NOT coalesce(frame.ts + frame.dur > frame.deadline, frame.flag = 1) THEN NULL
        WHEN NOT frame.is_render_service THEN 'app'
        WHEN gpu_time.dur IS NOT NULL AND frame.ts + service_slice.dur <= frame.deadline THEN 'gpu'
        ELSE 'render service'
    END
FROM frame
LEFT JOIN frame_slice AS service ON service.id = frame.service_id
LEFT JOIN slice AS service_slice ON service_slice.id = service.callstack_id
LEFT JOIN gpu_time ON gpu_time.frame_row = frame.service_id
LEFT JOIN app_time ON app_time.dst = frame.service_id
ORDER BY frame.ts, frame.id
