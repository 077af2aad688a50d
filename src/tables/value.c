#include "tables/value.h"

tl_value tl_value_from_sqlite(sqlite3_value *value) {
    switch (sqlite3_value_type(value)) {
    case SQLITE_INTEGER:
        return tl_integer_value(sqlite3_value_int64(value));
    case SQLITE_FLOAT:
        return tl_real_value(sqlite3_value_double(value));
    case SQLITE_TEXT: {
        const char *text = (const char *)sqlite3_value_text(value);
        return text ? tl_text_value((tl_text){text, (size_t)sqlite3_value_bytes(value)}) : tl_null_value();
    }
    case SQLITE_BLOB: {
        const char *bytes = sqlite3_value_blob(value);
        return (tl_value){TL_BLOB, bytes ? (uint32_t)sqlite3_value_bytes(value) : 0, .text = bytes ? bytes : ""};
    }
    default:
        return tl_null_value();
    }
}

tl_status tl_write_values(tl_memory *memory, tl_buffer *bytes, sqlite3_value **values, size_t count) {
    bytes->count = 0;
    TL_TRY(tl_buffer_append(memory, bytes, "", 0));
    for (size_t i = 0; i < count; i++) {
        tl_value value = tl_value_from_sqlite(values[i]);
        int64_t head[] = {value.type, value.type >= TL_TEXT ? value.length : value.type ? value.integer : 0};
        TL_TRY(tl_buffer_append(memory, bytes, head, sizeof head));
        TL_TRY(value.type >= TL_TEXT ? tl_buffer_append(memory, bytes, value.text, value.length) : TL_OK);
    }
    return TL_OK;
}

bool tl_value_as_integer(sqlite3_value *value, int64_t *integer) {
    tl_value given = tl_value_from_sqlite(value);
    if (given.type == TL_TEXT) {
        return tl_parse_integer(tl_text_trim(tl_value_text(given)), integer);
    }
    *integer = sqlite3_value_int64(value);
    return given.type == TL_INTEGER || (given.type == TL_REAL && given.real < 0x1p63 && given.real == (double)*integer);
}

bool tl_value_as_row(sqlite3_value *value, uint32_t rows, uint32_t *row) {
    int64_t number = 0;
    bool exists = tl_value_as_integer(value, &number) && number >= 0 && number < rows;
    *row = (uint32_t)number;
    return exists;
}

void tl_function_fail(sqlite3_context *context, tl_status status, const char *message) {
    if (status == TL_ERROR_SQL) {
        sqlite3_result_error(context, message, -1);
    } else {
        sqlite3_result_error_code(context, tl_status_to_sqlite(status));
    }
}

int tl_declare_table(sqlite3 *db, sqlite3_str *text, int trust) {
    sqlite3_str_appendall(text, ")");
    char *declaration = sqlite3_str_finish(text);
    int code = declaration ? sqlite3_declare_vtab(db, declaration) : SQLITE_NOMEM;
    sqlite3_free(declaration);
    return code == SQLITE_OK ? sqlite3_vtab_config(db, trust) : code;
}

int tl_prepare_built(sqlite3 *db, sqlite3_str *text, sqlite3_stmt **statement) {
    char *finished = sqlite3_str_finish(text);
    int code = finished ? sqlite3_prepare_v2(db, finished, -1, statement, NULL) : SQLITE_NOMEM;
    sqlite3_free(finished);
    return code;
}

int tl_table_fail(sqlite3_vtab *table, tl_status status, const char *message) {
    if (status != TL_OK) {
        sqlite3_free(table->zErrMsg);
        table->zErrMsg = sqlite3_mprintf("%s", message);
    }
    return tl_status_to_sqlite(status);
}

void tl_value_to_sqlite(sqlite3_context *context, tl_value value, sqlite3_destructor_type lifetime) {
    switch (value.type) {
    case TL_INTEGER:
        sqlite3_result_int64(context, value.integer);
        break;
    case TL_REAL:
        sqlite3_result_double(context, value.real);
        break;
    case TL_TEXT: {
        /* Told that a NUL follows, SQLite does not copy the text to add one. */
        bool ends_at_nul = lifetime == SQLITE_STATIC && !memchr(value.text, 0, value.length);
        sqlite3_result_text(context, value.text, ends_at_nul ? -1 : (int)value.length, lifetime);
        break;
    }
    case TL_BLOB:
        sqlite3_result_blob64(context, value.text, value.length, lifetime);
        break;
    default:
        sqlite3_result_null(context);
    }
}

int tl_status_to_sqlite(tl_status status) {
    switch (status) {
    case TL_OK:
        return SQLITE_OK;
    case TL_ERROR_MEMORY:
        return SQLITE_NOMEM;
    case TL_ERROR_CANCELLED:
        return SQLITE_INTERRUPT;
    case TL_ERROR_NO_DATA:
        return SQLITE_EMPTY;
    default:
        return SQLITE_ERROR;
    }
}

tl_status tl_status_from_sqlite(int code) {
    switch (code & 0xff) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE:
        return TL_OK;
    case SQLITE_NOMEM:
        return TL_ERROR_MEMORY;
    case SQLITE_INTERRUPT:
        return TL_ERROR_CANCELLED;
    case SQLITE_EMPTY:
        return TL_ERROR_NO_DATA;
    default:
        return TL_ERROR_SQL;
    }
}

const char *tl_type_name(tl_type type) {
    static const char *const names[] = {"", "INTEGER", "REAL", "TEXT", ""};
    return names[type];
}
