#include "tables/suggest.h"

#include <stdio.h>

#include "tables/view.h"

enum { LONGEST_NAME = 96 };

typedef struct search {
    const char *text;
    const char *wanted;
    size_t best_distance;
    char best[LONGEST_NAME];
} search;

static bool is_name_byte(char c) {
    return tl_is_digit(c) || (tl_lower(c) >= 'a' && tl_lower(c) <= 'z') || c == '_' || (c & 0x80);
}

static const char *find_word(const char *text, const char *word) {
    size_t length = strlen(word);
    for (const char *at = text; length && (at = tl_text_find_any_case(tl_text_of(at), word)); at++) {
        if ((at == text || !is_name_byte(at[-1])) && !is_name_byte(at[length])) {
            return at;
        }
    }
    return NULL;
}

/* Insertions, deletions, replacements and swaps of neighbours. Both are shorter than LONGEST_NAME. */
static size_t edit_distance(tl_text a, tl_text b) {
    size_t rows[3][LONGEST_NAME] = {{0}};
    for (size_t i = 0; i <= a.length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        for (size_t j = 0; j <= b.length; j++) {
            if (!i || !j) {
                row[j] = i + j;
                continue;
            }
            size_t replaced = above[j - 1] + (tl_lower(a.data[i - 1]) != tl_lower(b.data[j - 1]));
            size_t shifted = TL_MIN(above[j], row[j - 1]) + 1;
            row[j] = TL_MIN(replaced, shifted);
            if (i > 1 && j > 1 && tl_lower(a.data[i - 1]) == tl_lower(b.data[j - 2]) &&
                tl_lower(a.data[i - 2]) == tl_lower(b.data[j - 1])) {
                row[j] = TL_MIN(row[j], rows[(i + 1) % 3][j - 2] + 1);
            }
        }
    }
    return rows[a.length % 3][b.length];
}

/* A near spelling wins; failing that, a name that is part of the other, as `dur` is of `duration`. */
static void consider(search *self, const char *name) {
    tl_text wanted = tl_text_of(self->wanted);
    tl_text candidate = tl_text_of(name);
    if (wanted.length >= LONGEST_NAME || candidate.length >= LONGEST_NAME) {
        return;
    }
    size_t distance = edit_distance(wanted, candidate);
    if (distance > (wanted.length + 2) / 3) {
        bool is_part = tl_text_find_any_case(wanted, name) || tl_text_find_any_case(candidate, self->wanted);
        distance = is_part && TL_MIN(wanted.length, candidate.length) >= 3 ? distance + LONGEST_NAME : 0;
    }
    if (distance && distance < self->best_distance) {
        self->best_distance = distance;
        memcpy(self->best, name, candidate.length + 1);
    }
}

/* Considers the first column of each row; with a second, only if the statement names that. */
static void consider_rows(search *self, tl_sql *sql, const char *query) {
    sqlite3_stmt *rows = NULL;
    if (sqlite3_prepare_v2(sql->db, query, -1, &rows, NULL) == SQLITE_OK) {
        sqlite3_bind_text(rows, 1, self->text, -1, SQLITE_STATIC);
        while (sqlite3_step(rows) == SQLITE_ROW) {
            const char *name = (const char *)sqlite3_column_text(rows, 0);
            const char *owner = (const char *)sqlite3_column_text(rows, 1);
            if (name && (!owner || find_word(self->text, owner))) {
                consider(self, name);
            }
        }
    }
    sqlite3_finalize(rows);
}

#define USER_TABLES "(SELECT name, type FROM sqlite_schema UNION ALL SELECT name, type FROM sqlite_temp_schema)"

static void consider_tables(search *self, tl_sql *sql) {
    for (size_t i = 0; i < tl_view_count; i++) {
        if (!tl_views[i].hidden) {
            consider(self, tl_views[i].name);
        }
    }
    consider_rows(self, sql,
                  "SELECT name FROM pragma_module_list WHERE name NOT GLOB 'tl_*' UNION ALL "
                  "SELECT name FROM " USER_TABLES " WHERE type IN ('table', 'view')");
}

static void consider_columns(search *self, tl_sql *sql) {
    for (tl_table_id table = 0; table < TL_TABLE_COUNT; table++) {
        const tl_table_def *def = tl_table_def_of(table);
        for (unsigned column = find_word(self->text, def->name) ? tl_visible_columns(def) : 0; column--;) {
            consider(self, def->columns[column].name);
        }
    }
    consider_rows(self, sql,
                  "SELECT c.name, t.name FROM " USER_TABLES " t, pragma_table_info(t.name) c "
                  "WHERE instr(lower(?1), lower(t.name))");
}

void tl_suggest(tl_sql *sql, const char *text, tl_error *error) {
    if (!error || !tl_text_starts_with(tl_text_of(error->message), "no such ") || !strstr(error->message, ": ")) {
        return;
    }
    tl_error original = *error;
    const char *kind = original.message + strlen("no such ");
    const char *name = strstr(kind, ": ") + 2;
    search self = {text, strrchr(name, '.') ? strrchr(name, '.') + 1 : name, SIZE_MAX};
    if (tl_text_starts_with(tl_text_of(kind), "table")) {
        consider_tables(&self, sql);
    } else if (tl_text_starts_with(tl_text_of(kind), "column")) {
        consider_columns(&self, sql);
    } else if (tl_text_starts_with(tl_text_of(kind), "function")) {
        consider_rows(&self, sql, "SELECT name FROM pragma_function_list ORDER BY name");
    }
    if (self.best[0]) {
        tl_error_set(error, original.status, "%s; did you mean %s?", original.message, self.best);
    }
    /* SQLite gives no offset for a table, and for a name inside a view one into the view's own text. */
    const char *place = find_word(text, self.wanted);
    bool is_inside = original.sql_offset >= 0 && (size_t)original.sql_offset < strlen(text);
    error->sql_offset = !place ? -1 : is_inside ? original.sql_offset : (int)(place - text);
}
