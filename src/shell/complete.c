#include "shell/complete.h"

#include <glob.h>
#include <stdlib.h>
#include <strings.h>

#include "shell/session.h"

/* Those that queries use; SQLite has a hundred more, which would only crowd the list. */
static const char keywords[] =
    "ALL AND AS ASC ATTACH BETWEEN BY CASE CAST COLLATE CREATE CROSS CURRENT DELETE DESC DISTINCT DROP ELSE END ESCAPE "
    "EXCEPT EXISTS EXPLAIN FILTER FOLLOWING FROM FULL GLOB GROUP HAVING IN INDEX INNER INSERT INTERSECT INTO IS JOIN "
    "LEFT LIKE LIMIT MATERIALIZED NOT NULL NULLS OFFSET ON OR ORDER OVER PARTITION PRAGMA PRECEDING RANGE RECURSIVE "
    "REGEXP ROWS SELECT SET TABLE TEMP THEN UNBOUNDED UNION UPDATE USING VALUES VIEW WHEN WHERE WINDOW WITH";

static bool is_word_character(char c) {
    return tl_is_digit(c) || c == '_' || (tl_lower(c) >= 'a' && tl_lower(c) <= 'z') || (c & 0x80);
}

static bool same_word(tl_text a, tl_text b) {
    return a.length == b.length && strncasecmp(a.data, b.data, a.length) == 0;
}

static tl_text word_ending_at(const char *text, const char *end) {
    const char *begin = end;
    while (begin > text && is_word_character(begin[-1])) {
        begin--;
    }
    return tl_text_between(begin, end);
}

/* The first word from `at` on; empty at the end. */
static tl_text next_word(const char *at) {
    while (*at && !is_word_character(*at)) {
        at++;
    }
    const char *end = at;
    while (is_word_character(*end)) {
        end++;
    }
    return tl_text_between(at, end);
}

static tl_text word_after(tl_text word) {
    return next_word(word.data + word.length);
}

/* ---- Choices ---- */

static tl_status offer(tl_completions *self, tl_text choice, bool lower_case) {
    if (choice.length < self->word.length || !same_word((tl_text){choice.data, self->word.length}, self->word)) {
        return TL_OK;
    }
    for (size_t i = 0; i < choice.length; i++) {
        if ((unsigned char)choice.data[i] < ' ') {
            return TL_OK; /* it could not be typed, and must not reach the terminal */
        }
    }
    char *copy = tl_arena_copy(self->catalog.memory, &self->catalog.names, choice.data, choice.length);
    for (size_t i = 0; copy && lower_case && i < choice.length; i++) {
        copy[i] = tl_lower(copy[i]);
    }
    return copy ? TL_PUSH(self->catalog.memory, &self->choices, copy) : TL_ERROR_MEMORY;
}

static tl_status offer_words(tl_completions *self, const char *words, bool lower_case) {
    for (tl_text word = next_word(words); word.length; word = word_after(word)) {
        TL_TRY(offer(self, word, lower_case));
    }
    return TL_OK;
}

static tl_status offer_tables(tl_completions *self) {
    for (size_t i = 0; i < self->catalog.tables.count; i++) {
        TL_TRY(offer(self, tl_text_of(self->catalog.tables.items[i].name), false));
    }
    return TL_OK;
}

static tl_status offer_columns(tl_completions *self, size_t first, size_t count) {
    for (size_t i = first; i < first + count; i++) {
        TL_TRY(offer(self, tl_text_of(self->catalog.columns.items[i].name), false));
    }
    return TL_OK;
}

static tl_status offer_functions(tl_completions *self, tl_connection *connection) {
    tl_statement *functions = NULL;
    tl_status status = tl_prepare(connection, "SELECT name || '(' FROM pragma_function_list", NULL, &functions, NULL);
    bool has_row;
    while (status == TL_OK && (status = tl_step(functions, &has_row, NULL)) == TL_OK && has_row) {
        tl_value name = tl_result_value(functions, 0);
        status = name.type == TL_TEXT ? offer(self, tl_cell_text(name), false) : TL_OK;
    }
    tl_finalize(functions);
    return status == TL_ERROR_SQL ? TL_OK : status; /* SQLite can be built without the list */
}

static tl_status offer_files(tl_completions *self) {
    tl_buffer pattern = {0};
    TL_TRY(tl_buffer_printf(self->catalog.memory, &pattern, "%.*s*", (int)self->word.length, self->word.data));
    glob_t found = {0};
    tl_status status = glob(pattern.items, GLOB_MARK, NULL, &found) == GLOB_NOSPACE ? TL_ERROR_MEMORY : TL_OK;
    for (size_t i = 0; i < found.gl_pathc && status == TL_OK; i++) {
        status = offer(self, tl_text_of(found.gl_pathv[i]), false);
    }
    globfree(&found);
    TL_VECTOR_FREE(&pattern);
    return status;
}

/* ---- Context ---- */

/* The columns of the tables that the statement names, or of the one that it calls `alias`; else of all tables. */
static tl_status offer_columns_in_use(tl_completions *self, const char *sql, tl_text alias) {
    bool found = false;
    for (tl_text word = next_word(sql); word.length; word = word_after(word)) {
        const tl_catalog_table *table = word.data == self->word.data ? NULL : tl_catalog_find(&self->catalog, word);
        tl_text next = word_after(word);
        next = same_word(next, TL_LITERAL("as")) ? word_after(next) : next;
        if (table && (!alias.length || same_word(alias, word) || same_word(alias, next))) {
            TL_TRY(offer_columns(self, table->first_column, table->column_count));
            found = true;
        }
    }
    return found ? TL_OK : offer_columns(self, 0, self->catalog.columns.count);
}

static tl_status complete_sql(tl_completions *self, tl_connection *connection, const char *sql, const char *cursor) {
    self->word = word_ending_at(sql, cursor);
    const char *before = self->word.data;
    bool in_string = false;
    for (const char *at = sql; at < before; at++) {
        in_string ^= *at == '\'';
    }
    if (in_string) {
        return TL_OK;
    }
    if (before > sql && before[-1] == '.') {
        return offer_columns_in_use(self, sql, word_ending_at(sql, before - 1));
    }
    while (before > sql && tl_is_space(before[-1])) {
        before--;
    }
    tl_text previous = word_ending_at(sql, before);
    if (same_word(previous, TL_LITERAL("from")) || same_word(previous, TL_LITERAL("join"))) {
        return offer_tables(self);
    }
    /* Keywords follow the case of what was typed. */
    bool lower_case = self->word.length && tl_lower(self->word.data[0]) == self->word.data[0];
    if (before == sql || before[-1] == ';') {
        return offer_words(self, "ATTACH CREATE DELETE DROP EXPLAIN INSERT PRAGMA SELECT UPDATE VALUES WITH",
                           lower_case);
    }
    TL_TRY(offer_columns_in_use(self, sql, TL_LITERAL("")));
    if (!self->word.length) {
        return TL_OK;
    }
    TL_TRY(offer_words(self, keywords, lower_case));
    TL_TRY(offer_functions(self, connection));
    return self->choices.count ? TL_OK : offer_tables(self);
}

static tl_status complete_dot_command(tl_completions *self, tl_connection *connection, const char *line,
                                      const char *cursor) {
    tl_text name = {line, strcspn(line, " \t")};
    const char *argument = line + name.length + strspn(line + name.length, " \t");
    if (cursor <= line + name.length) {
        self->word = tl_text_between(line, cursor);
        for (size_t i = 0; tl_dot_command_name(i); i++) {
            TL_TRY(offer(self, tl_text_of(tl_dot_command_name(i)), false));
        }
        return TL_OK;
    }
    self->word = tl_text_between(TL_MIN(argument, cursor), cursor);
    if (tl_text_is(name, ".explain")) {
        return complete_sql(self, connection, self->word.data, cursor);
    }
    if (tl_text_is(name, ".read") || tl_text_is(name, ".output")) {
        return offer_files(self);
    }
    if (tl_text_is(name, ".schema") || tl_text_is(name, ".tables")) {
        return offer_tables(self);
    }
    return offer_words(self,
                       tl_text_is(name, ".mode")    ? TL_OUTPUT_FORMATS
                       : tl_text_is(name, ".timer") ? "on off"
                                                    : "",
                       false);
}

static int compare_choices(const void *a, const void *b) {
    const char *left = *(const char *const *)a;
    const char *right = *(const char *const *)b;
    int order = strcasecmp(left, right);
    return order ? order : strcmp(right, left); /* lower case first, and it is the one that stays */
}

tl_status tl_complete(tl_completions *completions, tl_memory *memory, const tl_traces *traces, const char *text,
                      size_t cursor) {
    *completions = (tl_completions){0};
    TL_TRY(tl_catalog_read(&completions->catalog, memory, traces, NULL));
    size_t blanks = strspn(text, " \t");
    TL_TRY(text[blanks] == '.' && cursor > blanks
               ? complete_dot_command(completions, traces->connection, text + blanks, text + cursor)
               : complete_sql(completions, traces->connection, text, text + cursor));
    const char **choices = completions->choices.items;
    size_t kept = 0;
    if (choices) {
        qsort(choices, completions->choices.count, sizeof *choices, compare_choices);
    }
    for (size_t i = 0; choices && i < completions->choices.count; i++) {
        if (!kept || strcasecmp(choices[kept - 1], choices[i]) != 0) {
            choices[kept++] = choices[i];
        }
    }
    completions->choices.count = kept;
    return TL_OK;
}

void tl_completions_free(tl_completions *completions) {
    tl_catalog_free(&completions->catalog);
    TL_VECTOR_FREE(&completions->choices);
}

tl_text tl_completions_common_start(const tl_completions *completions) {
    if (!completions->choices.count) {
        return TL_LITERAL("");
    }
    const char *first = completions->choices.items[0];
    const char *last = completions->choices.items[completions->choices.count - 1];
    size_t length = 0;
    while (first[length] && tl_lower(first[length]) == tl_lower(last[length])) {
        length++;
    }
    while (length && (first[length] & 0xc0) == 0x80) {
        length--;
    }
    return (tl_text){first, length};
}
