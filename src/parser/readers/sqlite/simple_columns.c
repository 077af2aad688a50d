/* The columns of a table as profilers define it: a name and a type each, then perhaps NOT NULL and PRIMARY KEY, or a
 * key of several columns at the end. SQLite takes far longer to create such a table than a small one takes to read. Any
 * other definition is left to it. */
#include "parser/readers/sqlite/source.h"

enum { MOST_COLUMNS = 256 };

static bool is_in_word(char c) {
    return tl_is_digit(c) || c == '_' || (tl_lower(c) >= 'a' && tl_lower(c) <= 'z');
}

/* A word, or else one character; empty at the end. */
static tl_text next_token(const char **at) {
    for (*at += strspn(*at, " \t\r\n"); strncmp(*at, "--", 2) == 0; *at += strspn(*at, " \t\r\n")) {
        *at += strcspn(*at, "\n");
    }
    const char *begin = *at;
    while (is_in_word(**at)) {
        ++*at;
    }
    *at += *at == begin && *begin;
    return tl_text_between(begin, *at);
}

/* Moves over the next token if it is this one. */
static bool take(const char **at, const char *token) {
    const char *after = *at;
    bool is_it = tl_text_is(next_token(&after), token);
    *at = is_it ? after : *at;
    return is_it;
}

static bool take_name(const char **at, tl_text *name) {
    *name = next_token(at);
    return name->length && is_in_word(*name->data) && !tl_is_digit(*name->data);
}

static bool take_type(const char **at, tl_source_column *column) {
    bool is_integer = take(at, "INTEGER");
    column->is_real = !is_integer && take(at, "REAL");
    bool is_known = is_integer || column->is_real || take(at, "TEXT") || take(at, "INT") || take(at, "BLOB");
    if (!is_known || (take(at, "NOT") && !take(at, "NULL"))) {
        return false;
    }
    bool is_key = take(at, "PRIMARY");
    column->is_rowid = is_key && is_integer;
    return !is_key || take(at, "KEY");
}

/* Unlike a key of one column, it is never the rowid. */
static bool take_key_of_several(const char **at) {
    tl_text name;
    size_t count = 0;
    for (bool goes_on = take(at, "KEY") && take(at, "("); goes_on; goes_on = take(at, ",")) {
        if (!take_name(at, &name)) {
            return false;
        }
        count++;
    }
    return count > 1 && take(at, ")");
}

tl_status tl_describe_simple_table(tl_database *database, tl_source_table *table) {
    const char *at = table->definition;
    tl_text name;
    bool is_simple = take(&at, "CREATE") && take(&at, "TABLE") && take_name(&at, &name) && take(&at, "(");
    for (bool goes_on = is_simple; goes_on; goes_on = is_simple && take(&at, ",")) {
        if (take(&at, "PRIMARY")) {
            is_simple = take_key_of_several(&at);
            break;
        }
        tl_source_column column = {.field = (uint32_t)table->columns.count};
        is_simple = column.field < MOST_COLUMNS && take_name(&at, &name) && take_type(&at, &column);
        column.name = tl_arena_copy(database->memory, &database->texts, name.data, name.length);
        TL_TRY(column.name ? TL_PUSH(database->memory, &table->columns, column) : TL_ERROR_MEMORY);
    }
    if (!is_simple || !take(&at, ")") || !take(&at, "")) {
        table->columns.count = 0;
    }
    return TL_OK;
}
