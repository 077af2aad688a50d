/* A cursor works only as far ahead as SQLite has read, so LIMIT, EXISTS and min() stop it early without being told:
 * it filters in blocks that grow, and sorts the first few rows before it sorts more. */
#include "cache/end_index.h"
#include "tables/module.h"
#include "tables/value.h"

enum { FIRST_BLOCK = 64, FIRST_SORTED = 128, SORTED_GROWTH = 128, SPARE_ROWS = 1 << 14 };

typedef struct table_cursor {
    sqlite3_vtab_cursor base;
    tl_vtab *table;
    tl_table_plan plan;
    tl_rows block; /* rows that passed */
    uint32_t left; /* of the block, with the current one */
    uint32_t row;
    uint32_t done; /* when sorting, the rows delivered before this block */
    size_t reach;  /* the size of the next block; 0 after the last */
    tl_scan scan;  /* unless sorting, its candidates are those that are left */
    tl_arg_walker filtering;
    tl_arg_walker reading;
    int64_t arguments[TL_MAX_ROW_ARGUMENTS];
    tl_u32_vector found;
    tl_u32_vector sorted;
    tl_predicate predicates[TL_MAX_FILTERS];
    tl_column loose_columns[TL_MAX_FILTERS];
    uint32_t lasting[TL_BLOCK];
    uint32_t buffer[TL_BLOCK];
} table_cursor;

int tl_cursor_open(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor) {
    tl_vtab *owner = (tl_vtab *)table;
    *cursor = owner->spare ? owner->spare : tl_alloc_zero(owner->engine->memory, 1, sizeof(table_cursor));
    owner->spare = NULL;
    if (!*cursor) {
        return SQLITE_NOMEM;
    }
    ((table_cursor *)*cursor)->table = owner;
    return SQLITE_OK;
}

void tl_cursor_free(sqlite3_vtab_cursor *cursor) {
    table_cursor *self = (table_cursor *)cursor;
    if (self) {
        for (size_t i = 0; i < TL_MAX_FILTERS; i++) {
            tl_predicate_free(&self->predicates[i]);
        }
        tl_scan_free(&self->scan);
        TL_VECTOR_FREE(&self->found);
        TL_VECTOR_FREE(&self->sorted);
        tl_free(self);
    }
}

int tl_cursor_close(sqlite3_vtab_cursor *cursor) {
    table_cursor *self = (table_cursor *)cursor;
    size_t held =
        self->found.capacity + self->sorted.capacity + self->scan.gathered.capacity + self->scan.lasting.capacity;
    for (size_t i = 0; i < TL_MAX_FILTERS; i++) {
        held += self->predicates[i].set.capacity;
    }
    if (self->table->spare || held > SPARE_ROWS) {
        tl_cursor_free(cursor);
    } else {
        self->table->spare = cursor;
    }
    return SQLITE_OK;
}

static tl_status sort_further(table_cursor *self) {
    tl_order_term terms[TL_MAX_ORDER_TERMS];
    for (size_t i = 0; i < self->plan.term_count; i++) {
        tl_column *column = &self->table->columns[self->plan.terms[i].column];
        TL_TRY(tl_sql_column_fill(self->table->engine, column));
        terms[i] = (tl_order_term){column, self->plan.terms[i].descending};
    }
    size_t limit = self->reach < self->scan.candidates.count / 8 ? self->reach : SIZE_MAX;
    TL_TRY(tl_order_scan(&self->scan, terms, self->plan.term_count, limit, &self->sorted));
    self->block = tl_rows_part(tl_rows_of(&self->sorted), self->done, SIZE_MAX);
    self->done = (uint32_t)self->sorted.count;
    self->reach = self->sorted.count < limit ? 0 : limit == FIRST_SORTED ? limit * SORTED_GROWTH : SIZE_MAX;
    return TL_OK;
}

static void filter_further(table_cursor *self) {
    tl_rows *left = &self->scan.candidates;
    bool backwards = self->plan.delivery == TL_DELIVER_DESCENDING;
    if (self->scan.ends) {
        self->block =
            tl_take_lasting(self->scan.ends, self->scan.least_end, backwards, left, self->lasting, self->reach);
    } else {
        size_t size = self->scan.filter_count ? TL_MIN(self->reach, (size_t)left->count) : left->count;
        self->block = tl_rows_part(*left, backwards ? left->count - size : 0, size);
        *left = tl_rows_part(*left, backwards ? 0 : size, left->count - size);
    }
    if (self->scan.filter_count) {
        self->block = tl_scan_block(&self->scan, self->block, &self->filtering, self->buffer);
    }
    self->reach = left->count ? TL_MIN(self->reach * 2, (size_t)TL_BLOCK) : 0;
}

/* Moves to the first row that is left, in this block or a later one. */
TL_INLINE tl_status settle(table_cursor *self) {
    while (!self->left && self->reach) {
        TL_TRY(tl_engine_check(self->table->engine));
        if (self->plan.delivery == TL_DELIVER_SORTED) {
            TL_TRY(sort_further(self));
        } else {
            filter_further(self);
        }
        self->left = self->block.count;
    }
    if (self->left) {
        bool backwards = self->plan.delivery == TL_DELIVER_DESCENDING;
        self->row = tl_row_at(self->block, backwards ? self->left - 1 : self->block.count - self->left);
    }
    return TL_OK;
}

static tl_status begin_scan(table_cursor *self, sqlite3_value **arguments) {
    tl_vtab *table = self->table;
    tl_rows rows = {.count = table->rows};
    if (table->function) {
        for (size_t i = 0; i < self->plan.argument_count; i++) {
            self->arguments[i] = sqlite3_value_int64(arguments[i]);
        }
        self->found.count = 0;
        TL_TRY(table->function->find(table->engine, arguments, &self->found));
        TL_TRY(tl_rows_sort(table->engine, &self->found));
        rows = tl_rows_of(&self->found);
    }
    tl_scan_begin(&self->scan, table->engine, rows);
    for (size_t i = 0; i < self->plan.constraint_count; i++) {
        tl_column *column = &table->columns[self->plan.constraints[i].column];
        if (self->plan.constraints[i].is_loose) {
            self->loose_columns[i] = *column;
            column = &self->loose_columns[i];
            column->is_loose = true;
        }
        tl_comparison comparison = {tl_column_key_kind(column), column, self->plan.constraints[i].op,
                                    tl_operand_of(arguments[self->plan.argument_count + i])};
        TL_TRY(tl_sql_column_fill(table->engine, column));
        TL_TRY(tl_predicate_set(table->engine, &self->predicates[i], &comparison));
        tl_scan_add(&self->scan, column, &self->predicates[i]);
    }
    return tl_scan_narrow(&self->scan);
}

static tl_status bound_ends(table_cursor *self, sqlite3_value **bounds) {
    const tl_column *ts = &self->table->columns[self->table->ts];
    for (int is_least = 0; is_least < 2; is_least++) {
        if (self->plan.has_end_bound[is_least]) {
            TL_TRY(tl_scan_bound_ends(&self->scan, ts, tl_value_from_sqlite(*bounds++), is_least,
                                      self->scan.candidates.count));
        }
    }
    return self->plan.delivery == TL_DELIVER_SORTED ? tl_scan_list_lasting(&self->scan, SIZE_MAX) : TL_OK;
}

/* `id = ?` and nothing else: the commonest join. */
static bool finds_row_by_id(table_cursor *self, sqlite3_value **argv) {
    const struct tl_planned_constraint *only = &self->plan.constraints[0];
    if (self->plan.constraint_count != 1 || self->table->function || only->op != TL_OP_EQ ||
        self->table->columns[only->column].def->storage != TL_ROW_ID || sqlite3_value_type(argv[0]) != SQLITE_INTEGER) {
        return false;
    }
    uint64_t id = (uint64_t)sqlite3_value_int64(argv[0]);
    self->row = (uint32_t)id;
    self->left = id < self->table->rows;
    return true;
}

int tl_cursor_filter(sqlite3_vtab_cursor *cursor, int offset, const char *text, int argc, sqlite3_value **argv) {
    (void)argc;
    table_cursor *self = (table_cursor *)cursor;
    const tl_row_function *function = self->table->function;
    memcpy(&self->plan, text + offset, sizeof self->plan);
    self->left = self->done = 0;
    self->reach = 0;
    if (function && self->plan.argument_count < function->argument_count) {
        tl_error error;
        tl_error_set(&error, TL_ERROR_SQL, "too few arguments: write %s", function->usage);
        return tl_table_fail(cursor->pVtab, error.status, error.message);
    }
    if (finds_row_by_id(self, argv)) {
        return SQLITE_OK;
    }
    self->table->engine->paths[TL_PATH_NATURAL_ORDER] += self->plan.is_ordered && !self->plan.term_count;
    tl_status status = begin_scan(self, argv);
    status = status == TL_OK && self->table->has_end ? bound_ends(self, argv + self->plan.constraint_count) : status;
    self->reach = self->plan.delivery == TL_DELIVER_SORTED ? FIRST_SORTED : FIRST_BLOCK;
    return tl_status_to_sqlite(status == TL_OK ? settle(self) : status);
}

int tl_cursor_next(sqlite3_vtab_cursor *cursor) {
    table_cursor *self = (table_cursor *)cursor;
    self->left--;
    tl_status status = settle(self);
    return status == TL_OK ? SQLITE_OK : tl_status_to_sqlite(status);
}

int tl_cursor_is_at_end(sqlite3_vtab_cursor *cursor) {
    return !((const table_cursor *)cursor)->left;
}

/* As SQLite adds. */
static tl_value end_of_row(const tl_vtab *table, uint32_t row) {
    tl_value ts = tl_column_value(&table->columns[table->ts], row);
    tl_value dur = tl_column_value(&table->columns[table->dur], row);
    int64_t end;
    if (ts.type == TL_NULL || dur.type == TL_NULL) {
        return tl_null_value();
    }
    return __builtin_add_overflow(ts.integer, dur.integer, &end)
               ? tl_real_value((double)ts.integer + (double)dur.integer)
               : tl_integer_value(end);
}

int tl_cursor_cell(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column) {
    table_cursor *self = (table_cursor *)cursor;
    tl_vtab *table = self->table;
    unsigned number = (unsigned)column;
    tl_value value;
    if (number >= table->column_count && table->has_end) {
        value = end_of_row(table, self->row);
    } else if (number >= table->column_count) {
        value = tl_integer_value(self->arguments[number - table->column_count]);
    } else if (table->table == TL_TABLE_SLICE_ARG) {
        value = tl_arg_walker_value(&self->reading, table->engine->cache, number, self->row);
    } else {
        tl_column *cells = &table->columns[number];
        tl_status status = tl_sql_column_is_ready(cells) ? TL_OK : tl_sql_column_fill(table->engine, cells);
        if (status != TL_OK) {
            return tl_status_to_sqlite(status);
        }
        value = tl_column_value(cells, self->row);
    }
    tl_value_to_sqlite(context, value, SQLITE_STATIC);
    return SQLITE_OK;
}

int tl_cursor_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid) {
    *rowid = ((const table_cursor *)cursor)->row;
    return SQLITE_OK;
}
