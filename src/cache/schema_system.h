/* The tables of system traces: kernel events, scheduling and frames. */
#ifndef TL_CACHE_SCHEMA_SYSTEM_H
#define TL_CACHE_SCHEMA_SYSTEM_H

#define TL_SYSTEM_TABLES(X)       \
    X(FTRACE_EVENT, ftrace_event) \
    X(FRAME_SLICE, frame_slice)

enum {
    TL_FTRACE_EVENT_ID,
    TL_FTRACE_EVENT_TS,
    TL_FTRACE_EVENT_CPU,
    TL_FTRACE_EVENT_ITID,
    TL_FTRACE_EVENT_NAME,
    TL_FTRACE_EVENT_FIELDS
};

enum {
    TL_FRAME_SLICE_ID,
    TL_FRAME_SLICE_TS,
    TL_FRAME_SLICE_VSYNC,
    TL_FRAME_SLICE_IPID,
    TL_FRAME_SLICE_ITID,
    TL_FRAME_SLICE_CALLSTACK_ID,
    TL_FRAME_SLICE_DUR
};

#endif
