/* Events as they wait to be sorted: 32 bytes each, with all that recurs interned. */
#ifndef TL_PARSER_SYSTEM_EVENT_H
#define TL_PARSER_SYSTEM_EVENT_H

#include "cache/pool.h"

/* An interned (tid, tgid, comm). */
typedef uint32_t tl_task_id;
enum { TL_UNKNOWN_TASK = 0, TL_NO_PID = -1, TL_MAX_CPU = 0xffff };

/* When and where an event happened, and who was running. `cpu` is at most TL_MAX_CPU. */
typedef struct tl_origin {
    int64_t ts;
    tl_task_id task;
    uint32_t cpu;
} tl_origin;

typedef enum tl_event_kind { TL_EVENT_WAKEUP, TL_EVENT_WAKEUP_NEW, TL_EVENT_WAKING } tl_event_kind;

typedef struct tl_system_batch {
    tl_buffer events;
} tl_system_batch;

#endif
