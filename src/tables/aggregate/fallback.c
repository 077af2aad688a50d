#include "tables/aggregate/result.h"
#include "tables/value.h"

/* Counts the members of a list and, given a statement, binds them from `*parameter` on. */
static int take_list(sqlite3_value *list, sqlite3_stmt *statement, int *parameter) {
    sqlite3_value *member = NULL;
    int code = sqlite3_vtab_in_first(list, &member);
    while (code == SQLITE_OK && member) {
        ++*parameter;
        code = statement ? sqlite3_bind_value(statement, *parameter, member) : SQLITE_OK;
        code = code == SQLITE_OK ? sqlite3_vtab_in_next(list, &member) : code;
    }
    return code == SQLITE_DONE ? SQLITE_OK : code;
}

static int prepare(tl_sql *sql, const tl_plan *plan, sqlite3_value **operands, sqlite3_stmt **statement) {
    size_t lengths[TL_MAX_OPERANDS] = {0};
    int code = SQLITE_OK;
    for (int operand = 0; code == SQLITE_OK && operand < plan->operand_count; operand++) {
        int length = 0;
        code = plan->lists >> operand & 1 ? take_list(operands[operand], NULL, &length) : SQLITE_OK;
        lengths[operand] = (size_t)length;
    }
    sqlite3_str *text = sqlite3_str_new(NULL);
    tl_plan_write(sql, plan, lengths, text);
    char *select = sqlite3_str_finish(text);
    code = code != SQLITE_OK ? code : select ? sqlite3_prepare_v2(sql->db, select, -1, statement, NULL) : SQLITE_NOMEM;
    sqlite3_free(select);
    int parameter = plan->operand_count;
    for (int operand = 0; code == SQLITE_OK && operand < plan->operand_count; operand++) {
        code = plan->lists >> operand & 1 ? take_list(operands[operand], *statement, &parameter)
                                          : sqlite3_bind_value(*statement, operand + 1, operands[operand]);
    }
    return code;
}

static tl_status keep_row(tl_memory *memory, sqlite3_stmt *statement, tl_aggregate_result *result) {
    for (int output = 0; output < (int)result->width; output++) {
        tl_value cell = tl_value_from_sqlite(sqlite3_column_value(statement, output));
        if (cell.type >= TL_TEXT) {
            cell.text = tl_arena_copy(memory, &result->text, cell.text, cell.length);
            TL_TRY(cell.text ? TL_OK : TL_ERROR_MEMORY);
        }
        TL_TRY(TL_PUSH(memory, &result->cells, cell));
    }
    result->count++;
    return TL_OK;
}

tl_status tl_run_in_sqlite(tl_sql *sql, const tl_plan *plan, sqlite3_value **operands, tl_aggregate_result *result,
                           tl_error *error) {
    sql->paths[TL_PATH_FALLBACK]++;
    sqlite3_stmt *statement = NULL;
    int code = prepare(sql, plan, operands, &statement);
    tl_status status = code == SQLITE_OK ? TL_OK : tl_sql_failure(sql, code, error);
    for (bool has_row = true; status == TL_OK && has_row;) {
        status = tl_sql_step(sql, statement, &has_row, error);
        status = status == TL_OK && has_row ? keep_row(sql->memory, statement, result) : status;
    }
    sqlite3_finalize(statement);
    return status;
}
