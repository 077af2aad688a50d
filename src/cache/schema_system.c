#include "cache/schema.h"

static const tl_column_def ftrace_event_columns[] = {
    [TL_FTRACE_EVENT_ID] = TL_ID_COLUMN("id", "Its place in order of time."),
    [TL_FTRACE_EVENT_TS] = TL_TIME_COLUMN("ts", TL_SORTED, "When it happened."),
    [TL_FTRACE_EVENT_CPU] = {"cpu", TL_U32, TL_PLAIN, "On which CPU."},
    [TL_FTRACE_EVENT_ITID] = TL_REFERENCE_COLUMN("itid", TL_TABLE_THREAD, TL_PLAIN, "On which thread."),
    [TL_FTRACE_EVENT_NAME] = {"name", TL_STRING, TL_PLAIN, "The event."},
    [TL_FTRACE_EVENT_FIELDS] = {"fields", TL_STRING, TL_PLAIN, "Its fields, as a JSON object."},
};
const tl_table_def tl_ftrace_event_table = {"ftrace_event", "Kernel events that have no table of their own.",
                                            TL_COLUMNS(ftrace_event_columns)};

static const tl_column_def frame_slice_columns[] = {
    [TL_FRAME_SLICE_ID] = TL_ID_COLUMN("id", "The row's number."),
    [TL_FRAME_SLICE_TS] = TL_TIME_COLUMN("ts", TL_PLAIN, "When the frame began."),
    [TL_FRAME_SLICE_VSYNC] = {"vsync", TL_I64, TL_PLAIN, "The number of its vsync."},
    [TL_FRAME_SLICE_IPID] = TL_REFERENCE_COLUMN("ipid", TL_TABLE_PROCESS, TL_PLAIN, "Its process."),
    [TL_FRAME_SLICE_ITID] = TL_REFERENCE_COLUMN("itid", TL_TABLE_THREAD, TL_PLAIN, "Its thread."),
    [TL_FRAME_SLICE_CALLSTACK_ID] =
        TL_REFERENCE_COLUMN("callstack_id", TL_TABLE_SLICE, TL_PLAIN, "The slice that began it."),
    [TL_FRAME_SLICE_DUR] = {"dur", TL_I64, TL_PLAIN, "How long it took.", "ns"},
};
const tl_table_def tl_frame_slice_table = {"frame_slice", "Frames, each as it was and as it was expected.",
                                           TL_COLUMNS(frame_slice_columns)};
