/*
 * Reads the tables of an SQLite input. Nothing is written to the file or beside it, and none of its views, triggers,
 * virtual tables or computed columns is ever run: they count as absent. Names match in any letter case.
 *
 * Rows come from our own decoder of table pages or, as its plain twin and for what it cannot take, from SQLite. What
 * is cut off or corrupt is skipped and counted as an issue. One thread at a time uses a database.
 */
#ifndef TL_READERS_SQLITE_DATABASE_H
#define TL_READERS_SQLITE_DATABASE_H

#include "parser/readers/input/input.h"
#include "parser/trackers/draft/builder.h"

typedef struct tl_database tl_database;

/* ---- Tables ---- */

bool tl_database_has_table(const tl_database *database, const char *table);

/* The names, counted from 0 in the file's order; NULL past the last. They live as long as the database. */
const char *tl_database_table(const tl_database *database, size_t place);

tl_status tl_database_count(tl_database *database, const char *table, uint64_t *rows);

/* PRAGMA user_version. */
uint32_t tl_database_user_version(const tl_database *database);

/* ---- Rows ---- */

enum { TL_MAX_SCAN_COLUMNS = 64 };

/* Read it with the functions below, where `column` is a place in the scan's list. Alive during the visit alone. */
typedef struct tl_row {
    int64_t rowid;        /* in a table WITHOUT ROWID, the row's number from 1 */
    const uint8_t *types; /* tl_type */
    const int64_t *cells; /* an integer, TL_NULL_I64, a real's bits, or `length << 32 | offset` in `bytes` */
    const char *bytes;
} tl_row;

typedef tl_status (*tl_row_visitor)(void *context, const tl_row *row);

/* Visits each row in order of rowid. An absent table has no rows, and an absent column is NULL; so is one whose name
 * is NULL. Visits come one at a time but on any thread; they may use the builder, but not the database. */
tl_status tl_database_scan(tl_database *database, const char *table, const char *const *columns, size_t column_count,
                           tl_row_visitor visit, void *context);

/* The columns that a table of slices is scanned with first. The third is only for TL_REPEATS_BY_ID_CELL. */
enum { TL_START_CELL, TL_END_CELL, TL_ID_CELL };

/* How the rows of a table may repeat each other (trackers/draft/repeats.h): those whose other cells are equal give
 * slices that differ only in their times and their id. */
typedef enum tl_row_repeats {
    TL_NO_REPEATS,
    TL_REPEATS_BY_ROWID,
    TL_REPEATS_BY_ID_CELL,
} tl_row_repeats;

/* Which rows a scan need not visit. It still may. One of the two at most. */
typedef struct tl_scan_shortcuts {
    tl_row_repeats repeats;               /* those that repeat an earlier one */
    bool (*is_wanted)(const tl_row *row); /* those that this refuses, on any thread */
} tl_scan_shortcuts;

tl_status tl_database_scan_with(tl_database *database, const char *table, const char *const *columns,
                                size_t column_count, tl_row_visitor visit, tl_scan_shortcuts shortcuts, void *context);

TL_INLINE tl_type tl_row_type(const tl_row *row, size_t column) {
    return (tl_type)row->types[column];
}

/* Text is not checked to be UTF-8 (tl_build_string does that), and no NUL follows it. */
tl_value tl_row_value(const tl_row *row, size_t column);

int64_t tl_row_convert_to_integer(const tl_row *row, size_t column);

/* A real is rounded, and a text is parsed. TL_NULL_I64 for NULL, and for what is no number that fits. */
TL_INLINE int64_t tl_row_integer(const tl_row *row, size_t column) {
    return TL_LIKELY(row->types[column] <= TL_INTEGER) ? row->cells[column] : tl_row_convert_to_integer(row, column);
}

/* Likewise, with TL_NONE. */
TL_INLINE uint32_t tl_row_u32(const tl_row *row, size_t column) {
    return (uint32_t)TL_MIN((uint64_t)tl_row_integer(row, column), TL_NONE);
}

/* Likewise, with NaN. */
double tl_row_real(const tl_row *row, size_t column);

/* The bytes of a text or a blob. For anything else, `data` is NULL and the length 0. */
TL_INLINE tl_text tl_row_text(const tl_row *row, size_t column) {
    uint64_t cell = (uint64_t)row->cells[column];
    return row->types[column] >= TL_TEXT ? (tl_text){row->bytes + (uint32_t)cell, cell >> 32} : (tl_text){NULL, 0};
}

/* Interns a text; anything else is TL_NO_STRING. */
TL_INLINE tl_status tl_row_string(tl_builder *builder, const tl_row *row, size_t column, tl_string *id) {
    *id = TL_NO_STRING;
    return row->types[column] == TL_TEXT ? tl_build_string(builder, tl_row_text(row, column), id) : TL_OK;
}

/* ---- For the format that dispatches ---- */

/* `input` begins with SQLite's magic bytes. It and the builder must outlive the database. */
tl_status tl_database_open(tl_builder *builder, tl_input *input, tl_database **database);
void tl_database_close(tl_database *database);

#endif
