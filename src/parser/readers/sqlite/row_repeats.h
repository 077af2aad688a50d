/*
 * Finds the rows of a page that are repeats (trackers/draft/repeats.h), without decoding them.
 *
 * A model's key is its record's bytes, less those of its times, its id and the fields that nobody wants. Programs loop,
 * so a row is first compared with the two patterns that last followed the same few rows: a loop goes on, or it
 * ends. Only then is a key hashed.
 */
#ifndef TL_READERS_SQLITE_ROW_REPEATS_H
#define TL_READERS_SQLITE_ROW_REPEATS_H

#include "parser/readers/sqlite/record.h"
#include "parser/trackers/draft/repeats.h"

enum { TL_PATTERN_BITS = 13 };

/* One thread's recent patterns. All zero is empty. */
typedef struct tl_row_predictor {
    uint32_t history;                           /* a hash of the last few */
    struct tl_row_pattern *guesses[1 << 12][2]; /* by history */
    struct tl_row_pattern *patterns[1 << TL_PATTERN_BITS];
    tl_arena arena;
} tl_row_predictor;

void tl_row_predictor_free(tl_row_predictor *predictor);

/* Moves `rest->pointer` over the cells that are repeats. The one that it stops at will be item `others` of the piece.
 */
tl_status tl_take_repeated_rows(tl_row_predictor *predictor, tl_record_reader *reader, tl_leaf *rest,
                                tl_repeats *repeats, size_t others);

#endif
