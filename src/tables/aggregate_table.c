#include "tables/aggregate_table.h"

#include "base/map.h"
#include "query/operators/execute.h"
#include "tables/aggregate_fallback.h"
#include "tables/plan_text.h"

/* Each output is a column without a type, and one of each affinity. Its value is the same in all. */
enum { AFFINITIES = TL_TEXT + 1, PLAN_COLUMN = AFFINITIES * TL_MAX_OUTPUTS };
enum { MOST_REMEMBERED_BYTES = 16 << 20, REMEMBERED_SHARE = 32 };

typedef struct shared_result {
    tl_plan_result *columns; /* or NULL, and then: */
    tl_plain_rows rows;
    size_t width;
    unsigned users;
} shared_result;

/* A correlated subquery asks for the same again and again, so results are remembered by their operands. */
struct tl_kept_plan {
    tl_kept_plan *next;
    uint64_t number;
    sqlite3_stmt *statement;
    tl_bound_tree bound;
    tl_buffer operands;
    tl_map known; /* from the hash and length of the operands to a place in `results` */
    TL_VECTOR(struct remembered) results;
    tl_arena known_operands;
    size_t bytes;
};

struct remembered {
    tl_text operands;
    shared_result *result;
};

typedef struct aggregate_table {
    sqlite3_vtab base;
    tl_host *host;
} aggregate_table;

typedef struct aggregate_cursor {
    sqlite3_vtab_cursor base;
    shared_result *result;
    size_t row;
} aggregate_cursor;

static void release(shared_result **result) {
    if (*result && !--(*result)->users) {
        tl_free((*result)->columns);
        TL_VECTOR_FREE(&(*result)->rows.cells);
        tl_arena_free(&(*result)->rows.text);
        tl_free(*result);
    }
    *result = NULL;
}

static size_t row_count(const shared_result *result) {
    return result->columns ? result->columns->count : result->rows.count;
}

static void forget_results(tl_kept_plan *kept) {
    for (size_t i = 0; i < kept->results.count; i++) {
        release(&kept->results.items[i].result);
    }
    TL_VECTOR_FREE(&kept->results);
    tl_map_free(&kept->known);
    tl_arena_free(&kept->known_operands);
    kept->bytes = 0;
}

/* ---- The connection's plans ---- */

tl_status tl_plans_add(tl_host *host, const tl_tree *tree, uint64_t *number) {
    TL_TRY(tl_check_in_sqlite(host, tree));
    tl_kept_plan *kept = tl_alloc_zero(host->engine.memory, 1, sizeof *kept);
    if (!kept) {
        return TL_ERROR_MEMORY;
    }
    kept->next = host->plans;
    kept->number = *number = ++host->last_plan;
    host->plans = kept;
    return tl_bound_tree_init(&kept->bound, &host->engine, tree);
}

void tl_plans_adopt(tl_host *host, sqlite3_stmt *statement) {
    for (tl_kept_plan *kept = host->plans; kept && !kept->statement; kept = kept->next) {
        kept->statement = statement;
    }
    tl_plans_sweep(host);
}

void tl_plans_sweep(tl_host *host) {
    for (tl_kept_plan **link = &host->plans; *link;) {
        tl_kept_plan *kept = *link;
        sqlite3_stmt *alive = host->db ? sqlite3_next_stmt(host->db, NULL) : NULL;
        for (; alive && alive != kept->statement; alive = sqlite3_next_stmt(host->db, alive)) {
        }
        if (alive) {
            link = &kept->next;
            continue;
        }
        *link = kept->next;
        forget_results(kept);
        tl_bound_tree_free(&kept->bound);
        TL_VECTOR_FREE(&kept->operands);
        tl_free(kept);
    }
}

static tl_kept_plan *find_plan(const tl_host *host, sqlite3_value *number) {
    tl_kept_plan *kept = host->plans;
    for (; kept && kept->number != (uint64_t)sqlite3_value_int64(number); kept = kept->next) {
    }
    return kept;
}

/* ---- The table ---- */

static int connect_table(sqlite3 *db, void *context, int argc, const char *const *argv, sqlite3_vtab **table,
                         char **message) {
    (void)argc, (void)argv, (void)message;
    sqlite3_str *text = sqlite3_str_new(db);
    sqlite3_str_appendall(text, "CREATE TABLE x(");
    for (int output = 0; output < TL_MAX_OUTPUTS; output++) {
        sqlite3_str_appendf(text, "tl_c%d,tl_i%d INTEGER,tl_r%d REAL,tl_s%d TEXT,", output, output, output, output);
    }
    sqlite3_str_appendall(text, "tl_plan");
    for (int operand = 0; operand < TL_MAX_OPERANDS; operand++) {
        sqlite3_str_appendf(text, ",tl_x%d,tl_t%d TEXT", operand, operand);
    }
    int code = tl_declare_table(db, text, SQLITE_VTAB_DIRECTONLY);
    aggregate_table *self =
        code == SQLITE_OK ? tl_alloc_zero(((tl_host *)context)->engine.memory, 1, sizeof *self) : NULL;
    if (!self) {
        return code == SQLITE_OK ? SQLITE_NOMEM : code;
    }
    self->host = context;
    *table = &self->base;
    return SQLITE_OK;
}

static int disconnect_table(sqlite3_vtab *table) {
    sqlite3_free(table->zErrMsg);
    tl_free(table);
    return SQLITE_OK;
}

/* xFilter gets the plan's number, then every operand. Any other use has no query plan. */
static int plan_table(sqlite3_vtab *table, sqlite3_index_info *info) {
    const tl_host *host = ((aggregate_table *)table)->host;
    const tl_kept_plan *kept = NULL;
    unsigned given = 0;
    unsigned lists = 0;
    for (int i = 0; i < info->nConstraint; i++) {
        const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
        int place = (constraint->iColumn - PLAN_COLUMN + 1) / 2;
        if (constraint->usable && constraint->op == SQLITE_INDEX_CONSTRAINT_EQ && constraint->iColumn >= PLAN_COLUMN &&
            !(given >> place & 1)) {
            sqlite3_value *number = NULL;
            kept = !place && sqlite3_vtab_rhs_value(info, i, &number) == SQLITE_OK ? find_plan(host, number) : kept;
            info->aConstraintUsage[i] = (struct sqlite3_index_constraint_usage){place + 1, true};
            given |= 1U << place;
            lists |= (unsigned)sqlite3_vtab_in(info, i, true) << place;
        }
    }
    const tl_tree *tree = kept ? &kept->bound.tree : NULL;
    if (!tree || given != (2U << tree->operand_count) - 1 || lists != (unsigned)tree->lists << 1) {
        return SQLITE_CONSTRAINT;
    }
    const tl_plan *plan = tree->plans[0];
    info->estimatedRows = plan->kind == TL_PLAN_ROWS ? (sqlite3_int64)plan->rows + 1 : plan->key_count ? 1000 : 1;
    info->estimatedCost = (double)info->estimatedRows;
    sqlite3_str *text = sqlite3_str_new(NULL);
    tl_tree_describe(&host->engine, tree, text);
    info->idxStr = sqlite3_str_finish(text);
    info->needToFreeIdxStr = true;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table, sqlite3_vtab_cursor **cursor) {
    *cursor = tl_alloc_zero(((aggregate_table *)table)->host->engine.memory, 1, sizeof(aggregate_cursor));
    return *cursor ? SQLITE_OK : SQLITE_NOMEM;
}

static int close_cursor(sqlite3_vtab_cursor *cursor) {
    release(&((aggregate_cursor *)cursor)->result);
    tl_free(cursor);
    return SQLITE_OK;
}

static tl_status run_plan(tl_host *host, tl_kept_plan *kept, sqlite3_value **operands, shared_result *result,
                          tl_error *error) {
    const tl_tree *tree = &kept->bound.tree;
    *result = (shared_result){.width = tl_plan_width(tree->plans[0]), .users = 1};
    for (size_t i = 0; i < tree->operand_count; i++) {
        kept->bound.operands[i] = tl_operand_of(operands[i]);
    }
    host->engine.has_risky_join |= tree->has_risky_join;
    tl_status status = tl_run_tree(&kept->bound, &result->columns);
    if (status == TL_ERROR_SQL) {
        return tl_fail(error, status,
                       "a join gives more rows than memory holds; aggregate them, or raise --max-memory");
    }
    if (status != TL_NEEDS_SQLITE) {
        return status;
    }
    tl_free(result->columns);
    result->columns = NULL;
    return tl_run_in_sqlite(host, tree, operands, &result->rows, error);
}

/* The latest result is kept whatever its size. */
static tl_status remember(tl_memory *memory, tl_kept_plan *kept, uint64_t hash, shared_result *result) {
    size_t length = kept->operands.count;
    size_t bytes = (row_count(result) * sizeof(tl_value) + sizeof(tl_output)) * result->width +
                   result->rows.text.total + length + 4 * sizeof *result;
    if (kept->bytes + bytes > (memory->limit ? TL_MIN(memory->limit / REMEMBERED_SHARE, (uint64_t)MOST_REMEMBERED_BYTES)
                                             : MOST_REMEMBERED_BYTES)) {
        forget_results(kept);
    }
    const char *copy = tl_arena_copy(memory, &kept->known_operands, kept->operands.items, length);
    TL_TRY(copy ? TL_PUSH(memory, &kept->results, (struct remembered){{copy, length}, result}) : TL_ERROR_MEMORY);
    result->users++;
    kept->bytes += bytes;
    return tl_map_put(memory, &kept->known, hash, length, (uint32_t)kept->results.count - 1);
}

/* The caller releases the result in any case. */
static tl_status find_result(tl_host *host, tl_kept_plan *kept, sqlite3_value **operands, shared_result **result,
                             tl_error *error) {
    tl_memory *memory = host->engine.memory;
    TL_TRY(tl_write_values(memory, &kept->operands, operands, kept->bound.tree.operand_count));
    tl_text asked = {kept->operands.items, kept->operands.count};
    uint64_t hash = tl_hash_bytes(asked.data, asked.length, host->engine.seed);
    uint32_t known = tl_map_get(&kept->known, hash, asked.length);
    if (known != TL_NONE && tl_text_equal(kept->results.items[known].operands, asked)) {
        host->engine.paths[TL_PATH_REUSED_GROUPS]++;
        *result = kept->results.items[known].result;
        (*result)->users++;
        return TL_OK;
    }
    *result = tl_alloc(memory, 1, sizeof **result);
    TL_TRY(*result ? run_plan(host, kept, operands, *result, error) : TL_ERROR_MEMORY);
    /* A list cannot be written down, and a user's table may change. */
    return kept->bound.tree.lists || tl_tree_has_sqlite_input(&kept->bound.tree)
               ? TL_OK
               : remember(memory, kept, hash, *result);
}

static int filter_table(sqlite3_vtab_cursor *cursor, int number, const char *text, int argc, sqlite3_value **argv) {
    (void)number, (void)text, (void)argc;
    aggregate_cursor *self = (aggregate_cursor *)cursor;
    release(&self->result);
    self->row = 0;
    tl_error error;
    tl_error_clear(&error);
    tl_host *host = ((aggregate_table *)cursor->pVtab)->host;
    tl_kept_plan *kept = find_plan(host, argv[0]);
    tl_status status = kept ? find_result(host, kept, argv + 1, &self->result, &error)
                            : tl_fail(&error, TL_ERROR_SQL, "the plan is gone");
    if (status != TL_OK) {
        release(&self->result);
    }
    return tl_table_fail(cursor->pVtab, tl_error_complete(&error, status), error.message);
}

static int next_row(sqlite3_vtab_cursor *cursor) {
    ((aggregate_cursor *)cursor)->row++;
    return SQLITE_OK;
}

static int is_at_end(sqlite3_vtab_cursor *cursor) {
    const aggregate_cursor *self = (aggregate_cursor *)cursor;
    return !self->result || self->row >= row_count(self->result);
}

static int read_cell(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column) {
    const aggregate_cursor *self = (aggregate_cursor *)cursor;
    const shared_result *result = self->result;
    const tl_plan_result *columns = result->columns;
    size_t output = (size_t)column / AFFINITIES;
    if (output < result->width && columns) {
        const tl_output *cells = &columns->outputs[output];
        const tl_domain *domain = &cells->domain;
        int64_t key = cells->keys[columns->order ? columns->order[self->row] : self->row];
        if (domain->kind == TL_KEYS_INTEGER && !domain->texts && key != TL_NULL_I64) {
            sqlite3_result_int64(context, key);
        } else {
            tl_value_to_sqlite(context, tl_domain_value(domain, key),
                               domain->column ? SQLITE_STATIC : SQLITE_TRANSIENT);
        }
    } else if (output < result->width) {
        tl_value_to_sqlite(context, result->rows.cells.items[self->row * result->width + output], SQLITE_TRANSIENT);
    }
    return SQLITE_OK;
}

static int read_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid) {
    *rowid = (sqlite3_int64)((aggregate_cursor *)cursor)->row;
    return SQLITE_OK;
}

tl_status tl_host_add_aggregate_table(tl_host *host) {
    static const sqlite3_module module = {
        .xConnect = connect_table,
        .xBestIndex = plan_table,
        .xDisconnect = disconnect_table,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = filter_table,
        .xNext = next_row,
        .xEof = is_at_end,
        .xColumn = read_cell,
        .xRowid = read_rowid,
    };
    TL_TRY(tl_host_add_list_function(host));
    return tl_status_from_sqlite(sqlite3_create_module(host->db, "tl_aggregate", &module, host));
}
