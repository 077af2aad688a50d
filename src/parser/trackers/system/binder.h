/* What binder.c, which follows transactions, shares with binder_args.c, which writes their arguments at the end. */
#ifndef TL_TRACKERS_SYSTEM_BINDER_H
#define TL_TRACKERS_SYSTEM_BINDER_H

#include "parser/trackers/system/tracker.h"

enum { TL_BINDER_ONE_WAY = 0x01, TL_MOST_BINDER_ARGS = 12 };

/* One side of a transaction. */
typedef struct tl_binder_side {
    uint32_t slice;
    uint32_t row; /* of callstack */
    uint32_t itid;
    uint32_t peer;        /* the other side */
    tl_binder_send send;  /* if `has_send` */
    int32_t peer_tid;     /* if `has_peer_thread` */
    tl_string peer_name;  /* likewise */
    int64_t data_size;    /* TL_NULL_I64 if unknown */
    int64_t offsets_size; /* likewise */
    bool is_server;
    bool is_one_way;
    bool has_send;
    bool has_peer_thread;
} tl_binder_side;

typedef struct tl_binder {
    TL_VECTOR(tl_binder_side) sides;
    uint32_t matched_sides; /* how many there will be once all matched events are tracked */
    tl_map in_flight;       /* (transaction, whether it is a reply) to the side that sent it; for a reply, to 0 */
} tl_binder;

#endif
