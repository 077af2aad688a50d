/*
 * The rows of a relation, arranged so that those which match an outer row cost log n, and then only themselves.
 *
 * Data. An entry is a row that passed the relation's own filters. Entries with equal keys lie together, as a partition.
 * Within it they ascend by `sorted`, on which a join may have a bound at either end. For an overlap that is the start,
 * and a second bound asks that the end reach far enough. So each entry also has its `reach`, and points to the next one
 * that reaches further. Values are complemented where needed, so that `sorted` ascends and `reach` is bounded below.
 *
 * Algorithm. A hash table, or for small numbers a subtraction, gives the partition, and two binary searches a stretch
 * of it. Entries that fall short are passed by following the pointers. Those form a tree, in which a second pointer per
 * entry skips ahead (Myers's skew-binary jumps), so no arrangement of long and short intervals makes that slow.
 */
#ifndef TL_QUERY_OPERATORS_JOIN_INDEX_H
#define TL_QUERY_OPERATORS_JOIN_INDEX_H

#include "query/groups.h"
#include "query/operators/evaluate.h"

/* How the two sides of an equality are made comparable. */
typedef struct tl_key_matching {
    bool mixes;
    tl_classes allowed; /* SQLite would convert the others */
    tl_domain inner;
    tl_domain outer;
} tl_key_matching;

typedef struct tl_reach {
    int64_t value;
    uint32_t next;
    uint32_t jump;
} tl_reach;

struct tl_join_index {
    const tl_join *join;
    tl_key_matching keys[TL_MAX_JOIN_KEYS];
    bool is_sorted;
    bool has_bound[TL_BOUNDS];
    tl_conditions residual; /* with the bounds that it cannot test exactly */

    size_t partition_count;
    bool is_dense; /* a partition is its key less `least` */
    int64_t least;
    tl_groups partitions;
    uint32_t *starts; /* per partition, and one more */

    uint32_t *rows; /* per entry, as the next two */
    int64_t *sorted;
    tl_reach *reaches; /* the one after the last is the greatest of all */

    size_t row_count;     /* of a FULL JOIN: all rows of the relation, whether they are entries or not, ... */
    atomic_bool *matched; /* ... and which of them have been paired */

    int64_t *values;  /* per partition, of a subquery that has one per key; and last its value without rows */
    int64_t *running; /* of a running subquery: its value without rows, and then that up to each entry */
};

/* The caller frees the index in any case. */
tl_status tl_join_index_build(tl_bound_plan *bound, unsigned relation, tl_join_index **index);
void tl_join_index_free(tl_join_index *index);

/* The entries from `at` up to `end` whose reach is at least `least`. */
typedef struct tl_stretch {
    uint32_t at;
    uint32_t end;
    int64_t least;
} tl_stretch;

/* For each of the evaluator's rows: its partition, or TL_NONE; and the entries that may match it. */
void tl_join_index_find_partitions(const tl_join_index *index, tl_evaluator *outer, uint32_t *partitions);
void tl_join_index_find(const tl_join_index *index, tl_evaluator *outer, tl_stretch *stretches);

/* The first entry from `at` on that reaches far enough; not below `end` if there is none before it. */
TL_INLINE uint32_t tl_join_index_skip(const tl_reach *reaches, uint32_t at, uint32_t end, int64_t least) {
    while (at < end && reaches[at].value < least) {
        at = reaches[reaches[at].jump].value < least ? reaches[at].jump : reaches[at].next;
    }
    return at;
}

#endif
