/* The cells that a timeline's events have no place for, which Tracelith needs to load it with the same tables. */
#ifndef TL_EXPORT_FACTS_H
#define TL_EXPORT_FACTS_H

#include "cache/args.h"
#include "cache/column.h"
#include "export/timeline.h"

typedef struct tl_fact {
    const char *column;
    tl_value value; /* never NULL, and never an infinite real */
} tl_fact;

/* One row of a table. */
typedef struct tl_facts {
    const char *table;
    unsigned count;
    tl_fact items[TL_MAX_COLUMNS];
} tl_facts;

/* The columns of a table that are written. */
typedef struct tl_fact_source {
    tl_table_id table;
    tl_column slice; /* for a table whose rows each describe one slice: which */
    unsigned count;
    tl_column columns[TL_MAX_COLUMNS];
} tl_fact_source;

typedef struct tl_fact_plan {
    const tl_timeline *timeline;
    TL_VECTOR(tl_fact_source) on_slices; /* the first is slice itself */
    TL_VECTOR(tl_fact_source) records;
    size_t record_count;
} tl_fact_plan;

/* Free it even if this fails. */
tl_status tl_facts_plan(const tl_timeline *timeline, tl_fact_plan *plan);
void tl_facts_free(tl_fact_plan *plan);

/* Records count from 0, which is the header, up to record_count. */
void tl_facts_of_record(const tl_fact_plan *plan, size_t record, tl_facts *facts);

/* Whether a sample needs a record: in place of its event, if its value is no finite number, and after its event, if
 * it describes a slice. */
bool tl_facts_of_odd_sample(const tl_fact_plan *plan, uint32_t sample, tl_facts *facts);
bool tl_facts_of_sample_slice(const tl_fact_plan *plan, uint32_t sample, tl_facts *facts);

/* Goes through the slices in order. */
typedef struct tl_fact_cursor {
    const tl_fact_plan *plan;
    uint32_t rows[TL_TABLE_COUNT]; /* by place in on_slices */
} tl_fact_cursor;

tl_fact_cursor tl_facts_from_slice(const tl_fact_plan *plan, uint32_t slice);

/* The row of on_slices[source] that describes the slice, if there is one. */
bool tl_facts_of_slice(tl_fact_cursor *cursor, uint32_t slice, size_t source, tl_facts *facts);

/* As tl_arg_next, but passes over the keys that are kept for facts. */
bool tl_next_own_arg(tl_arg_reader *reader, tl_arg *arg);

/* The first row whose cell is at least `value`, in a sorted column of `rows` references. */
uint32_t tl_first_row_from(const tl_column *column, uint32_t rows, uint32_t value);

#endif
