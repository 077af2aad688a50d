/* `cell OP operand`, tested on keys as SQLite would test it on values. */
#ifndef TL_QUERY_PREDICATE_H
#define TL_QUERY_PREDICATE_H

#include "query/bitmap.h"
#include "query/engine.h"
#include "query/regexp.h"

typedef enum tl_op {
    TL_OP_EQ,
    TL_OP_NE,
    TL_OP_LT,
    TL_OP_LE,
    TL_OP_GT,
    TL_OP_GE,
    TL_OP_IS,
    TL_OP_IS_NOT,
    TL_OP_IN, /* the operand is a list */
    TL_OP_LIKE,
    TL_OP_GLOB,
    TL_OP_REGEXP,
    TL_OP_IS_NULL, /* these two have no operand */
    TL_OP_NOT_NULL,
} tl_op;

static inline bool tl_op_is_order(tl_op op) {
    return op >= TL_OP_LT && op <= TL_OP_GE;
}

/* As SQL writes it. */
const char *tl_op_name(tl_op op);

typedef enum tl_predicate_form {
    TL_MATCH_RANGE, /* keys from `low` to `high`, or if `negated` all others */
    TL_MATCH_SET,   /* the keys in `set` */
    TL_MATCH_TEXT,  /* each distinct text is tested once */
} tl_predicate_form;

/* All zero is a new one. Setting it again reuses what it knows, so a join does not test a string twice. */
typedef struct tl_predicate {
    tl_predicate_form form;
    bool negated;
    bool matches_null;
    bool is_exact;        /* otherwise it lets too much pass, and SQLite must test again */
    bool miss_is_unknown; /* where it fails, SQL gives NULL and not 0 */
    bool null_is_unknown; /* likewise, for a NULL cell */
    int64_t low;
    int64_t high;

    tl_i64_vector set;        /* ascending, distinct */
    TL_VECTOR(uint64_t) bits; /* where the set is dense, a bit per key from `low` on */

    const tl_dialect *dialect;
    const tl_column *column;
    tl_op op;
    bool passes_numerals;
    tl_buffer text;
    tl_regexp *regexp;
    _Atomic uint8_t *answers; /* per key; 0 until it is tested */
    size_t tested;
} tl_predicate;

typedef struct tl_comparison {
    tl_key_kind kind;
    const tl_column *column; /* its affinity applies to the operand; NULL for a computed number, which has none */
    tl_op op;
    tl_operand *operand;
    /* The operand is known to have the affinity TEXT, or none. Any other would change how text cells compare. */
    bool is_operand_plain;
    bool lacks_affinity; /* `column` only tells what the keys of a computed text stand for */
} tl_comparison;

/* The column must outlive the predicate. */
tl_status tl_predicate_set(tl_engine *engine, tl_predicate *predicate, const tl_comparison *comparison);
void tl_predicate_free(tl_predicate *predicate);

/* Says that about `rows` keys are to be tested. After that, several threads may test at once. */
tl_status tl_predicate_expect(tl_engine *engine, tl_predicate *predicate, size_t rows);

/* A bitmap of the keys that match, of at most TL_BLOCK. */
void tl_predicate_test(const tl_predicate *predicate, const int64_t *keys, size_t count, uint64_t *bitmap);

/* The same for codes. Not for TL_MATCH_SET. */
void tl_predicate_test_codes(const tl_predicate *predicate, const uint32_t *codes, uint32_t null_code, size_t count,
                             uint64_t *bitmap);

typedef enum tl_zone_match { TL_NONE_PASS, TL_SOME_MAY_PASS, TL_ALL_PASS } tl_zone_match;

/* For the keys of a zone, without reading them. Not for TL_MATCH_TEXT. */
tl_zone_match tl_predicate_test_zone(const tl_predicate *predicate, tl_zone zone);

#endif
