/* The tables of system traces: kernel events, scheduling and frames. All but ftrace_event are trace_streamer's, under
 * its names. What `slice` and `counter` hold already, they follow rather than store. */
#ifndef TL_CACHE_SCHEMA_SYSTEM_H
#define TL_CACHE_SCHEMA_SYSTEM_H

#define TL_SYSTEM_TABLES(X)                           \
    X(FTRACE_EVENT, ftrace_event)                     \
    X(DATA_DICT, data_dict)                           \
    X(ARG_SET, arg_set)                               \
    X(ARGS, args)                                     \
    X(MARKER_DETAIL, marker_detail)                   \
    X(CALLSTACK, callstack)                           \
    X(IRQ, irq)                                       \
    X(SCHED_SLICE, sched_slice)                       \
    X(THREAD_STATE, thread_state)                     \
    X(INSTANT, instant)                               \
    X(MEASURE_FILTER, measure_filter)                 \
    X(CPU_MEASURE_FILTER, cpu_measure_filter)         \
    X(PROCESS_MEASURE_FILTER, process_measure_filter) \
    X(CLOCK_EVENT_FILTER, clock_event_filter)         \
    X(CLK_EVENT_FILTER, clk_event_filter)             \
    X(MEASURE, measure)                               \
    X(PROCESS_MEASURE, process_measure)               \
    X(FRAME_SLICE, frame_slice)                       \
    X(FRAME_MAPS, frame_maps)                         \
    X(TRACE_RANGE, trace_range)                       \
    X(STAT, stat)                                     \
    X(META, meta)

typedef enum tl_thread_state {
    TL_STATE_RUNNING = 1,
    TL_STATE_RUNNABLE,
    TL_STATE_PREEMPTED,
    TL_STATE_BINDER,
    TL_STATE_SLEEPING,
    TL_STATE_BLOCKED,
    TL_STATE_BLOCKED_IO,
    TL_STATE_BLOCKED_NO_IO,
    TL_STATE_KILLABLE,
    TL_STATE_KILLABLE_IO,
    TL_STATE_KILLABLE_NO_IO,
    TL_STATE_STOPPED,
    TL_STATE_TRACED,
    TL_STATE_TRACED_KILLABLE,
    TL_STATE_DEAD,
    TL_STATE_ZOMBIE,
    TL_STATE_PARKED,
    TL_STATE_IDLE,
    TL_STATE_UNKNOWN
} tl_thread_state;

typedef enum tl_instant_name { TL_INSTANT_WAKEUP = 1, TL_INSTANT_WAKING } tl_instant_name;

typedef enum tl_filter_type {
    TL_FILTER_CPU = 1,
    TL_FILTER_PROCESS,
    TL_FILTER_CLOCK_RATE,
    TL_FILTER_CLOCK_ENABLE,
    TL_FILTER_CLOCK_DISABLE,
    TL_FILTER_CLK_RATE,
    TL_FILTER_CLK_ENABLE,
    TL_FILTER_CLK_DISABLE
} tl_filter_type;

typedef enum tl_frame_type { TL_FRAME_ACTUAL = 1, TL_FRAME_EXPECTED } tl_frame_type;

typedef enum tl_stat_type {
    TL_FATE_RECEIVED = 1,
    TL_FATE_DATA_LOST,
    TL_FATE_NOT_MATCH,
    TL_FATE_NOT_SUPPORTED,
    TL_FATE_INVALID_DATA
} tl_stat_type;

typedef enum tl_stat_severity { TL_GRADE_INFO = 1, TL_GRADE_WARN, TL_GRADE_ERROR } tl_stat_severity;

/* args.datatype */
typedef enum tl_datatype { TL_DATATYPE_INTEGER, TL_DATATYPE_TEXT, TL_DATATYPE_REAL, TL_DATATYPE_BOOLEAN } tl_datatype;

/* frame_slice.flag */
typedef enum tl_frame_flag { TL_FRAME_ON_TIME, TL_FRAME_LATE, TL_FRAME_INVALID, TL_FRAME_GAP } tl_frame_flag;

enum {
    TL_FTRACE_EVENT_ID,
    TL_FTRACE_EVENT_TS,
    TL_FTRACE_EVENT_CPU,
    TL_FTRACE_EVENT_ITID,
    TL_FTRACE_EVENT_NAME,
    TL_FTRACE_EVENT_FIELDS
};

enum { TL_DATA_DICT_ID, TL_DATA_DICT_DATA };

enum { TL_ARG_SET_ID };

enum { TL_ARGS_ID, TL_ARGS_KEY, TL_ARGS_DATATYPE, TL_ARGS_VALUE, TL_ARGS_ARGSET, TL_ARGS_TEXT, TL_ARGS_SLICE };

enum {
    TL_MARKER_DETAIL_CHAIN,
    TL_MARKER_DETAIL_SPAN,
    TL_MARKER_DETAIL_PARENT_SPAN,
    TL_MARKER_DETAIL_FLAG,
    TL_MARKER_DETAIL_LEVEL,
    TL_MARKER_DETAIL_TAG,
    TL_MARKER_DETAIL_CATEGORY,
    TL_MARKER_DETAIL_ARGS
};

enum {
    TL_CALLSTACK_ID,
    TL_CALLSTACK_TS,
    TL_CALLSTACK_DUR,
    TL_CALLSTACK_CALLID,
    TL_CALLSTACK_CAT,
    TL_CALLSTACK_NAME,
    TL_CALLSTACK_DEPTH,
    TL_CALLSTACK_COOKIE,
    TL_CALLSTACK_PARENT_ID,
    TL_CALLSTACK_ARGSETID,
    TL_CALLSTACK_CHAIN_ID,
    TL_CALLSTACK_SPAN_ID,
    TL_CALLSTACK_PARENT_SPAN_ID,
    TL_CALLSTACK_FLAG,
    TL_CALLSTACK_TRACE_LEVEL,
    TL_CALLSTACK_TRACE_TAG,
    TL_CALLSTACK_CUSTOM_CATEGORY,
    TL_CALLSTACK_CUSTOM_ARGS,
    TL_CALLSTACK_CHILD_CALLID,
    TL_CALLSTACK_DETAIL
};

enum {
    TL_IRQ_ID,
    TL_IRQ_TS,
    TL_IRQ_DUR,
    TL_IRQ_CALLID,
    TL_IRQ_CAT,
    TL_IRQ_NAME,
    TL_IRQ_DEPTH,
    TL_IRQ_COOKIE,
    TL_IRQ_PARENT_ID,
    TL_IRQ_ARGSETID,
    TL_IRQ_FLAG,
    TL_IRQ_SLICE_ID
};

enum {
    TL_SCHED_SLICE_ID,
    TL_SCHED_SLICE_TS,
    TL_SCHED_SLICE_DUR,
    TL_SCHED_SLICE_TS_END,
    TL_SCHED_SLICE_CPU,
    TL_SCHED_SLICE_ITID,
    TL_SCHED_SLICE_IPID,
    TL_SCHED_SLICE_END_STATE,
    TL_SCHED_SLICE_PRIORITY,
    TL_SCHED_SLICE_ARG_SETID,
    TL_SCHED_SLICE_TRACK_ID
};

enum {
    TL_THREAD_STATE_ID,
    TL_THREAD_STATE_TS,
    TL_THREAD_STATE_DUR,
    TL_THREAD_STATE_CPU,
    TL_THREAD_STATE_ITID,
    TL_THREAD_STATE_TID,
    TL_THREAD_STATE_PID,
    TL_THREAD_STATE_STATE,
    TL_THREAD_STATE_ARG_SETID,
    TL_THREAD_STATE_IPID
};

enum { TL_INSTANT_TS, TL_INSTANT_NAME, TL_INSTANT_REF, TL_INSTANT_WAKEUP_FROM, TL_INSTANT_REF_TYPE, TL_INSTANT_VALUE };

enum { TL_MEASURE_FILTER_ID, TL_MEASURE_FILTER_TYPE, TL_MEASURE_FILTER_NAME, TL_MEASURE_FILTER_SOURCE_ARG_SET_ID };

enum { TL_CPU_MEASURE_FILTER_ID, TL_CPU_MEASURE_FILTER_NAME, TL_CPU_MEASURE_FILTER_CPU };

enum { TL_PROCESS_MEASURE_FILTER_ID, TL_PROCESS_MEASURE_FILTER_NAME, TL_PROCESS_MEASURE_FILTER_IPID };

/* Also the columns of clk_event_filter. */
enum { TL_CLOCK_EVENT_FILTER_ID, TL_CLOCK_EVENT_FILTER_TYPE, TL_CLOCK_EVENT_FILTER_NAME, TL_CLOCK_EVENT_FILTER_CPU };

/* Also the columns of process_measure. */
enum { TL_MEASURE_TYPE, TL_MEASURE_TS, TL_MEASURE_DUR, TL_MEASURE_VALUE, TL_MEASURE_TRACK_ID, TL_MEASURE_ROW };

enum {
    TL_FRAME_SLICE_ID,
    TL_FRAME_SLICE_TS,
    TL_FRAME_SLICE_VSYNC,
    TL_FRAME_SLICE_IPID,
    TL_FRAME_SLICE_ITID,
    TL_FRAME_SLICE_CALLSTACK_ID,
    TL_FRAME_SLICE_DUR,
    TL_FRAME_SLICE_SRC,
    TL_FRAME_SLICE_DST,
    TL_FRAME_SLICE_TYPE,
    TL_FRAME_SLICE_TYPE_DESC,
    TL_FRAME_SLICE_FLAG,
    TL_FRAME_SLICE_DEPTH,
    TL_FRAME_SLICE_FRAME_NO,
    TL_FRAME_SLICE_TRACK_ID,
    TL_FRAME_SLICE_IS_RENDER_SERVICE,
    TL_FRAME_SLICE_FIRST_MAP,
    TL_FRAME_SLICE_MAP_COUNT
};

enum { TL_FRAME_MAPS_ID, TL_FRAME_MAPS_SRC_ROW, TL_FRAME_MAPS_DST_ROW };

enum { TL_TRACE_RANGE_START_TS, TL_TRACE_RANGE_END_TS };

enum { TL_STAT_EVENT_NAME, TL_STAT_STAT_TYPE, TL_STAT_COUNT, TL_STAT_SERVERITY, TL_STAT_SOURCE };

enum { TL_META_NAME, TL_META_VALUE };

#endif
