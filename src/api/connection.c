#include "api/handles.h"

#define TL_EXTENSION(name) extern const tl_extension tl_##name##_extension;
#include "extensions.inc"
#undef TL_EXTENSION

static const tl_extension *const extensions[] = {
#define TL_EXTENSION(name) &tl_##name##_extension,
#include "extensions.inc" /* NOLINT(readability-duplicate-include) */
    NULL,
};

tl_status tl_connect(tl_dataset *dataset, const tl_connect_options *options, tl_connection **connection,
                     tl_error *error) {
    tl_error_clear(error);
    if (!dataset || !connection) {
        return tl_fail(error, TL_ERROR_USAGE, "tl_connect: `dataset` or `connection` is NULL");
    }
    *connection = NULL;
    tl_connect_options full;
    TL_TRY(tl_copy_options(&full, sizeof full, options, error));
    tl_connection *self = tl_alloc_zero(&dataset->memory, 1, sizeof *self);
    if (!self) {
        return tl_error_complete(error, TL_ERROR_MEMORY);
    }
    self->dataset = dataset;
    tl_sql_options settings = {.cache = &dataset->cache,
                               .indexes = dataset->indexes,
                               .extensions = extensions,
                               .threads = dataset->threads,
                               .plain = full.plain,
                               .sandbox = full.sandbox,
                               .max_memory = full.max_memory,
                               .allowance = &dataset->allowance};
    tl_status status = tl_sql_open(&self->sql, &settings, error);
    if (status != TL_OK) {
        tl_disconnect(self);
        return tl_error_complete(error, status);
    }
    *connection = self;
    return TL_OK;
}

void tl_disconnect(tl_connection *connection) {
    if (connection) {
        tl_sql_close(&connection->sql);
        tl_free(connection);
    }
}

void tl_interrupt(tl_connection *connection) {
    if (connection) {
        atomic_store(&connection->sql.interrupted, true);
    }
}

bool tl_sql_is_complete(const char *sql) {
    return sql && sqlite3_complete(sql) == 1;
}
