/* What each thread that feeds a GPU was doing at every moment: its nested slices, flattened. */
#ifndef TL_REPORT_OWN_HOST_TIMELINE_H
#define TL_REPORT_OWN_HOST_TIMELINE_H

#include "report/own/timetable.h"

/* A stretch of a thread's time with one innermost slice. It is never empty, and ends where the next begins. */
typedef struct tl_stretch {
    int64_t start;
    uint32_t slice;    /* TL_NONE where none was open */
    uint32_t previous; /* on its thread, or TL_NONE */
} tl_stretch;

typedef struct tl_host_timeline {
    tl_stretch *stretches;
    uint32_t *threads; /* per stretch */
    bool *is_active;   /* per stretch: it lies in an operator or a call, not just in annotations */
    uint32_t count;
    tl_timetable by_thread;  /* all stretches, by start */
    tl_timetable by_process; /* those that follow an active one and are not active, by start */
} tl_host_timeline;

/* Covers the threads that launched the analysis's work or have steps. The memory is the analysis's. */
tl_status tl_host_timeline_build(tl_analysis *analysis, tl_host_timeline *timeline);

#endif
