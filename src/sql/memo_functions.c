/* The functions with which a statement remembers the values of a subquery. sql/rewrite/memoize.h shows their use. */
#include "base/arena.h"
#include "base/map.h"
#include "sql/functions.h"
#include "tables/value.h"

enum { MOST_BYTES = 16 << 20, SHARE_OF_BUDGET = 32 };

typedef struct entry {
    tl_text key;
    tl_value value;
} entry;

/* Of one run of a statement. A key begins with the number of its subquery. */
typedef struct memo {
    tl_map places;
    TL_VECTOR(entry) entries;
    tl_arena bytes;
    tl_buffer key;
    tl_value found;
} memo;

/* SQLite shares the data in a negative place among all calls of a statement, and drops it when that is reset. */
enum { SHARED_PLACE = -7420 };

static void free_memo(void *context) {
    memo *self = context;
    tl_map_free(&self->places);
    TL_VECTOR_FREE(&self->entries);
    tl_arena_free(&self->bytes);
    TL_VECTOR_FREE(&self->key);
    tl_free(self);
}

/* Sets the memo's key to the arguments. NULL, with the call failed, if memory is out. */
static memo *memo_for(sqlite3_context *context, int argc, sqlite3_value **argv, uint64_t *hash) {
    const tl_sql *sql = sqlite3_user_data(context);
    memo *self = sqlite3_get_auxdata(context, SHARED_PLACE);
    if (!self && (self = tl_alloc_zero(sql->memory, 1, sizeof *self))) {
        sqlite3_set_auxdata(context, SHARED_PLACE, self, free_memo);
        self = sqlite3_get_auxdata(context, SHARED_PLACE);
    }
    if (!self || tl_write_values(sql->memory, &self->key, argv, (size_t)argc) != TL_OK) {
        tl_function_fail(context, TL_ERROR_MEMORY, "");
        return NULL;
    }
    *hash = tl_hash_bytes(self->key.items, self->key.count, sql->host.engine.seed);
    return self;
}

static void is_known(sqlite3_context *context, int argc, sqlite3_value **argv) {
    uint64_t hash;
    memo *self = memo_for(context, argc, argv, &hash);
    if (self) {
        uint32_t place = tl_map_get(&self->places, hash, self->key.count);
        bool is_there = place != TL_NONE &&
                        tl_text_equal(self->entries.items[place].key, (tl_text){self->key.items, self->key.count});
        self->found = is_there ? self->entries.items[place].value : tl_null_value();
        ((tl_sql *)sqlite3_user_data(context))->host.engine.paths[TL_PATH_MEMO] += is_there;
        sqlite3_result_int(context, is_there);
    }
}

static void known_value(sqlite3_context *context, int argc, sqlite3_value **argv) {
    (void)argc, (void)argv;
    const memo *self = sqlite3_get_auxdata(context, SHARED_PLACE);
    tl_value_to_sqlite(context, self ? self->found : tl_null_value(), SQLITE_TRANSIENT);
}

static tl_status add_entry(tl_memory *memory, memo *self, uint64_t hash, tl_value value) {
    uint64_t most = memory->limit ? TL_MIN(memory->limit / SHARE_OF_BUDGET, (uint64_t)MOST_BYTES) : MOST_BYTES;
    if (self->bytes.total + self->entries.count * 2 * sizeof(entry) > most) {
        return TL_OK;
    }
    entry added = {{tl_arena_copy(memory, &self->bytes, self->key.items, self->key.count), self->key.count}, value};
    if (value.type >= TL_TEXT) {
        added.value.text = tl_arena_copy(memory, &self->bytes, value.text, value.length);
    }
    TL_TRY(added.key.data && (value.type < TL_TEXT || added.value.text) ? TL_PUSH(memory, &self->entries, added)
                                                                        : TL_ERROR_MEMORY);
    return tl_map_put(memory, &self->places, hash, self->key.count, (uint32_t)self->entries.count - 1);
}

static void remember(sqlite3_context *context, int argc, sqlite3_value **argv) {
    uint64_t hash;
    memo *self = argc ? memo_for(context, argc - 1, argv + 1, &hash) : NULL;
    const tl_sql *sql = sqlite3_user_data(context);
    if (self && add_entry(sql->memory, self, hash, tl_value_from_sqlite(argv[0])) != TL_OK) {
        tl_function_fail(context, TL_ERROR_MEMORY, "");
    } else if (self) {
        sqlite3_result_value(context, argv[0]);
    }
}

tl_status tl_sql_add_memo_functions(tl_sql *sql) {
    static const struct {
        const char *name;
        void (*call)(sqlite3_context *, int, sqlite3_value **);
    } functions[] = {{"tl_is_known", is_known}, {"tl_known_value", known_value}, {"tl_remember", remember}};
    for (size_t i = 0; i < TL_COUNT(functions); i++) {
        TL_TRY(tl_status_from_sqlite(sqlite3_create_function(
            sql->db, functions[i].name, -1, SQLITE_UTF8 | SQLITE_DIRECTONLY, sql, functions[i].call, NULL, NULL)));
    }
    return TL_OK;
}
