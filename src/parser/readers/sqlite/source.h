/* What the files of this folder share: the open database, and the two back ends that scan it. */
#ifndef TL_READERS_SQLITE_SOURCE_H
#define TL_READERS_SQLITE_SOURCE_H

#include <sqlite3.h>

#include "parser/readers/sqlite/database.h"

enum { TL_DATABASE_HEADER_SIZE = 100 };

/* A row takes at least its pointer, its length and its header. */
enum { TL_MIN_ROW_SIZE = 4 };

typedef struct tl_source_column {
    const char *name;
    uint32_t field;   /* its place in a record */
    bool is_rowid;    /* INTEGER PRIMARY KEY: the record holds NULL in its place */
    bool is_real;     /* whole numbers are stored as integers, and read as reals */
    bool has_default; /* which stands in where a record is older than the column */
} tl_source_column;

typedef struct tl_source_table {
    const char *name;
    const char *definition; /* its CREATE TABLE */
    uint32_t root_page;
    uint32_t number; /* from 1; 0 for the list of tables itself */
    bool is_counted;
    uint64_t rows;
    /* Once described: */
    bool is_described;
    bool without_rowid;
    TL_VECTOR(tl_source_column) columns;
} tl_source_table;

/* The last walk of a table's tree that reached a page. */
typedef struct tl_page_claim {
    uint32_t walk; /* from 1 */
    uint32_t table;
} tl_page_claim;

struct tl_database {
    tl_builder *builder;
    tl_memory *memory;
    tl_input *input;
    int descriptor;  /* -1 where the database is in `bytes` */
    tl_buffer bytes; /* all of a stream, or of a file that SQLite cannot open by its name */
    uint64_t size;
    uint64_t log_size; /* of the write-ahead log beside it, which holds newer pages; 0 if there is none */
    /* Tables that share their pages could make thousands of scans each read the whole file. So the decoder gives a page
     * to one table alone, and SQLite may deliver only some times what the file can hold. */
    tl_page_claim *claims; /* by page; made by the first walk */
    uint32_t walks;
    uint64_t delivered_bytes;

    uint32_t page_size;
    uint32_t usable_size; /* of a page, less what extensions reserve at its end */
    uint32_t page_count;  /* whole pages that are there */
    uint32_t user_version;
    bool needs_sqlite; /* the decoder is of no use for any table */

    sqlite3 *connection; /* to the input; opened on first use */
    sqlite3 *scratch;    /* empty: it parses tables' definitions for the decoder */

    TL_VECTOR(tl_source_table) tables;
    tl_map places; /* in `tables`, by the hash of the name in lower case */
    uint64_t seed;
    tl_arena texts;
};

typedef struct tl_scan {
    tl_database *database;
    const tl_source_table *table;
    const tl_source_column *columns[TL_MAX_SCAN_COLUMNS]; /* NULL where absent */
    size_t column_count;
    tl_row_visitor visit;
    tl_scan_shortcuts shortcuts;
    void *context;
    /* Pages and rows that could not be read. */
    uint64_t losses;
    int64_t first_loss_offset;
} tl_scan;

/* ---- file.c ---- */

/* Checks the header, and fills all that follows from it. */
tl_status tl_database_read_header(tl_database *database);

/* The bytes lie within `size`. Any thread may call it; so it leaves `error` alone. */
tl_status tl_database_read(const tl_database *database, uint64_t offset, void *buffer, size_t count);

TL_INLINE uint32_t tl_big_endian_16(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 8 | bytes[1];
}

TL_INLINE uint32_t tl_big_endian_32(const uint8_t *bytes) {
    return tl_big_endian_16(bytes) << 16 | tl_big_endian_16(bytes + 2);
}

/* ---- columns.c ---- */

tl_status tl_database_describe(tl_database *database, tl_source_table *table);

/* ---- simple_columns.c ---- */

/* Leaves it without columns if it is not simple. */
tl_status tl_describe_simple_table(tl_database *database, tl_source_table *table);

/* ---- pages.c: the decoder ---- */

tl_status tl_pages_scan(tl_scan *scan);

tl_status tl_pages_count(tl_scan *scan, uint64_t *rows);

/* ---- connection.c: SQLite ---- */

tl_status tl_database_connect(tl_database *database);
tl_status tl_connection_scan(tl_scan *scan);

/* The failure that a result code of SQLite is, or TL_OK for one that only says that the input is damaged. */
tl_status tl_database_status(int code);

#endif
