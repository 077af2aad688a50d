/* The row scanner: both back ends against SQLite's own answers, on sound files and on damaged ones. */
#include <dirent.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <zlib.h>

#include "parser/databases.h"
#include "parser/readers/sqlite/database.h"

typedef struct scanned {
    tl_status status;
    const char *rows; /* as tl_test_database_query writes them */
    const char *issues;
    const char *message;
    uint64_t count;
} scanned;

typedef struct request {
    const char *path;
    const char *table;
    const char *columns[8];
    bool plain;
    unsigned threads;
    uint64_t fail_at;
} request;

typedef struct listing {
    tl_buffer text;
    size_t columns;
} listing;

/* Reals and blobs are written as SQLite's quote() writes them, which tells them from integers and texts. */
static tl_status list_row(void *context, const tl_row *row) {
    listing *list = context;
    tl_memory *memory = tl_test_memory();
    CHECK_OK(tl_buffer_printf(memory, &list->text, "%s%" PRId64, list->text.count ? "\n" : "", row->rowid));
    for (size_t column = 0; column < list->columns; column++) {
        tl_value value = tl_row_value(row, column);
        if (value.type == TL_INTEGER) {
            CHECK_OK(tl_buffer_printf(memory, &list->text, "|%" PRId64, value.integer));
        } else if (value.type == TL_REAL) {
            CHECK_OK(tl_buffer_printf(memory, &list->text, "|%.1f", value.real));
        } else if (value.type == TL_TEXT) {
            CHECK_OK(tl_buffer_printf(memory, &list->text, "|'%.*s'", (int)value.length, value.text));
        } else {
            CHECK_OK(tl_buffer_printf(memory, &list->text, value.type == TL_NULL ? "|NULL" : "|X'"));
            for (uint32_t byte = 0; byte < value.length; byte++) {
                CHECK_OK(tl_buffer_printf(memory, &list->text, "%02X", (uint8_t)value.text[byte]));
            }
            CHECK_OK(tl_buffer_printf(memory, &list->text, "%s", value.type == TL_NULL ? "" : "'"));
        }
    }
    return TL_OK;
}

static tl_status scan_with(tl_builder *builder, request asked, listing *list, scanned *result) {
    tl_input *input;
    TL_TRY(tl_input_open(builder->memory, asked.path, asked.plain, (tl_input_watcher){0}, &input, builder->error));
    tl_database *database;
    tl_status status = tl_database_open(builder, input, &database);
    if (status == TL_OK) {
        status = tl_database_scan(database, asked.table, asked.columns, list->columns, list_row, list);
    }
    if (status == TL_OK) {
        status = tl_database_count(database, asked.table, &result->count);
    }
    tl_database_close(database);
    tl_input_close(input);
    return status;
}

static scanned scan(request asked) {
    tl_memory memory = {.fail_at = asked.fail_at};
    tl_pools pools;
    tl_builder builder;
    tl_error error = {0};
    listing list = {0};
    while (asked.columns[list.columns]) {
        list.columns++;
    }
    tl_pools_init(&pools, &memory);
    scanned result = {tl_builder_init(&builder, &memory, &pools, &error), .issues = ""};
    const tl_cache *cache = builder.cache;
    builder.plain = asked.plain;
    builder.threads = tl_test_threads(asked.threads);
    if (result.status == TL_OK) {
        result.status = scan_with(&builder, asked, &list, &result);
    }
    for (uint32_t issue = 0; issue < TL_ROWS(cache, LOAD_ISSUE); issue++) {
        tl_text kind = tl_cache_text(cache, TL_U32S(cache, LOAD_ISSUE, KIND)[issue]);
        result.issues = tl_test_printf("%s%s%s", result.issues, issue ? " " : "", kind.data);
    }
    result.rows = tl_test_printf("%s", list.text.count ? list.text.items : "");
    result.message = tl_test_printf("%s", error.message);
    TL_VECTOR_FREE(&list.text);
    tl_builder_free(&builder);
    tl_pools_free(&pools);
    CHECK_EQ(memory.used, 0);
    return result;
}

/* On each back end, and on one thread and several. */
static void check_rows(request asked, const char *rows) {
    uint64_t count = *rows != '\0';
    for (const char *at = rows; *at; at++) {
        count += *at == '\n';
    }
    for (unsigned way = 0; way < 3; way++) {
        asked.plain = way == 0;
        asked.threads = way == 2 ? 3 : 1;
        scanned result = scan(asked);
        CHECK_STR(result.message, "");
        CHECK_OK(result.status);
        CHECK_STR(result.issues, "");
        CHECK_STR(result.rows, rows);
        CHECK_EQ(result.count, count);
    }
}

static const char *numbers(unsigned count) {
    return tl_test_printf("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %u)", count);
}

TL_TEST(every_page_size_and_record_length)
{
    for (unsigned page_size = 512; page_size <= 65536; page_size *= 2) {
        tl_test_context("pages of %u bytes", page_size);
        /* Lengths on both sides of where a record leaves its page, and of where it takes one more. */
        const char *path = tl_test_database(
            tl_test_printf("%u.db", page_size),
            tl_test_printf("PRAGMA page_size = %u; CREATE TABLE t(before, text, after);"
                           "%s INSERT INTO t SELECT i, substr(hex(randomblob(100000)), 1, i %% 3 * %u + i / 3 - 50 * "
                           "(i %% 3 > 0)), -i FROM n",
                           page_size, numbers(page_size > 8192 ? 60 : 180), page_size));
        check_rows((request){path, "t", {"after", "text", "before"}},
                   tl_test_database_query(path, "SELECT rowid, after, quote(text), before FROM t"));
    }
}

TL_TEST(every_type_in_a_deep_tree_with_holes)
{
    const char *path = tl_test_database(
        "t.db",
        tl_test_printf("PRAGMA page_size = 512; PRAGMA auto_vacuum = FULL; CREATE TABLE t(a, b); BEGIN;"
                       "%s INSERT INTO t(rowid, a, b) SELECT (i * 7919 %% 20011 - 9000) << (i %% 5 * 10),"
                       "  CASE i %% 6 WHEN 0 THEN NULL WHEN 1 THEN i + 0.5 WHEN 2 THEN 'n' || i"
                       "    WHEN 3 THEN CAST('b' || i AS BLOB) WHEN 4 THEN '' ELSE x'' END,"
                       "  (1 << (i %% 64)) * iif(i %% 64 = 63, 1, i / 64 %% 3 - 1) - (i %% 64 < 63 AND i %% 7 = 0)"
                       "  FROM n WHERE true ON CONFLICT DO NOTHING;"
                       "DELETE FROM t WHERE rowid %% 11 = 3; COMMIT",
                       numbers(20000)));
    check_rows((request){path, "T", {"B", "a"}}, tl_test_database_query(path, "SELECT rowid, b, quote(a) FROM t"));
}

TL_TEST(columns_are_found_as_sqlite_finds_them)
{
    const char *path = tl_test_database(
        "t.db", "CREATE TABLE alias(x, -- a comment, with a comma\n [my id] INTEGER, r DOUBLE, PRIMARY KEY([my id]));"
                "INSERT INTO alias VALUES ('a', 40, 2), ('b', -7, 2.5);"
                "CREATE TABLE no_alias(id INTEGER PRIMARY KEY DESC); INSERT INTO no_alias VALUES (40);"
                "CREATE TABLE narrow_key(id INT PRIMARY KEY); INSERT INTO narrow_key VALUES (40);"
                "CREATE TABLE grown(a); INSERT INTO grown VALUES (1); ALTER TABLE grown ADD b;"
                "ALTER TABLE grown ADD c DEFAULT 'old'; INSERT INTO grown VALUES (2, 3, 'new');"
                "CREATE TABLE keyed(v, k TEXT PRIMARY KEY) WITHOUT ROWID; INSERT INTO keyed VALUES (1, 'z'), (2, 'y');"
                "CREATE TABLE computed(a, v AS (a + 1), s AS (a + 2) STORED, z); INSERT INTO computed VALUES (1, 9);"
                "CREATE TABLE \"we\"\"ird'\"(rowid, _rowid_); INSERT INTO \"we\"\"ird'\" VALUES (8, 9);"
                "CREATE TABLE empty(a); CREATE VIEW seen AS SELECT * FROM alias");
    check_rows((request){path, "alias", {"my id", "r", "absent", "x", "r", "my id"}},
               "-7|-7|2.5|NULL|'b'|2.5|-7\n40|40|2.0|NULL|'a'|2.0|40");
    check_rows((request){path, "no_alias", {"id"}}, "1|40");
    check_rows((request){path, "narrow_key", {"id"}}, "1|40");
    check_rows((request){path, "grown", {"b", "a"}}, "1|NULL|1\n2|3|2");
    check_rows((request){path, "grown", {"c"}}, "1|'old'\n2|'new'");
    check_rows((request){path, "keyed", {"v", "k"}}, "1|2|'y'\n2|1|'z'");
    check_rows((request){path, "computed", {"a", "v", "s", "z"}}, "1|1|NULL|3|9");
    check_rows((request){path, "we\"ird'", {"rowid", "_rowid_"}}, "1|8|9");
    check_rows((request){path, "empty", {"a"}}, "");
    check_rows((request){path, "seen", {"x"}}, "");
    check_rows((request){path, "absent", {"x"}}, "");
}

TL_TEST(definitions_that_are_simple_or_nearly_so)
{
    static const char *const cases[][2] = {
        {"(a INTEGER NOT NULL PRIMARY KEY, -- c REAL, (\n b REAL NOT NULL--\n)", "40|40|2.0"},
        {"(b INT, a INT PRIMARY KEY)", "1|40|2"},
        {"(b TEXT, a INTEGER PRIMARY KEY)", "40|40|'2'"},
        {"(a INTEGER PRIMARY KEY DESC, b BLOB)", "1|40|2"},
        {"(a INTEGER, b REAL, PRIMARY KEY (a))", "40|40|2.0"},
        {"(a INTEGER, b REAL, PRIMARY KEY (a, b))", "1|40|2.0"},
        {"(b INTEGER, a INTEGER, PRIMARY KEY (a, b)) WITHOUT ROWID", "1|40|2"},
        {"(a INTEGER, b REAL INT)", "1|40|2"},
        {"(a INTEGER /* , c TEXT */, b REAL)", "1|40|2.0"},
        {"(a$ INT, a INT, b INT)", "1|40|2"},
        {"(b INTEGER, a INTEGER PRIMARY KEY) WITHOUT ROWID", "1|40|2"},
    };
    for (size_t i = 0; i < TL_COUNT(cases); i++) {
        const char *sql = tl_test_printf("CREATE TABLE t %s; INSERT INTO t (a, b) VALUES (40, 2)", cases[i][0]);
        check_rows((request){tl_test_database(tl_test_printf("%zu.db", i), sql), "t", {"a", "b"}}, cases[i][1]);
    }
}

TL_TEST(a_definition_that_cannot_be_made_anew)
{
    const char *path =
        tl_test_database("t.db", "CREATE TABLE t(a); INSERT INTO t VALUES ('x'); PRAGMA writable_schema = ON;"
                                 "UPDATE sqlite_master SET sql = 'CREATE TABLE t(a CHECK (their_own(a)))'");
    check_rows((request){path, "t", {"a"}}, "1|'x'");
}

TL_TEST(utf_16)
{
    const char *path = tl_test_database(
        "t.db", "PRAGMA encoding = 'UTF-16be'; CREATE TABLE t(a); INSERT INTO t VALUES ('caf\xc3\xa9')");
    check_rows((request){path, "t", {"a"}}, "1|'caf\xc3\xa9'");
}

static unsigned count_files(void) {
    DIR *folder = opendir(tl_test_path(""));
    CHECK(folder);
    unsigned count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        count += entry->d_name[0] != '.';
    }
    closedir(folder);
    return count;
}

TL_TEST(a_write_ahead_log_is_read_and_left_alone)
{
    const char *live =
        tl_test_database("live.db", "PRAGMA journal_mode = WAL; CREATE TABLE t(a); INSERT INTO t VALUES (1)");
    check_rows((request){live, "t", {"a"}}, "1|1");
    CHECK_EQ(count_files(), 1);

    sqlite3 *writer;
    CHECK_EQ(sqlite3_open(live, &writer), SQLITE_OK);
    CHECK_EQ(sqlite3_exec(writer, "INSERT INTO t VALUES (2)", NULL, NULL, NULL), SQLITE_OK);
    tl_text file = tl_test_read(live);
    tl_text log = tl_test_read(tl_test_path("live.db-wal"));
    sqlite3_close(writer);

    const char *copy = tl_test_write("odd ?#%41.db", file);
    const char *copied_log = tl_test_write("odd ?#%41.db-wal", log);
    check_rows((request){copy, "t", {"a"}}, "1|1\n2|2");
    CHECK_EQ(count_files(), 3);
    CHECK(tl_text_equal(tl_test_read(copy), file) && tl_text_equal(tl_test_read(copied_log), log));
}

TL_TEST(a_compressed_database)
{
    tl_text file = tl_test_read(
        tl_test_database("t.db", "PRAGMA journal_mode = WAL; CREATE TABLE t(a); INSERT INTO t VALUES (5)"));
    gzFile packed = gzopen(tl_test_path("t.gz"), "wb");
    CHECK_EQ(gzwrite(packed, file.data, (unsigned)file.length), file.length);
    gzclose(packed);
    check_rows((request){tl_test_path("t.gz"), "t", {"a"}}, "1|5");
}

/* ---- Damage ---- */

enum { PAGE = 512, ROOT_AT = PAGE, RIGHT_CHILD_AT = 8 };

static tl_text sound_file(void) {
    return tl_test_read(tl_test_database(
        "sound.db", tl_test_printf("PRAGMA page_size = 512; CREATE TABLE t(a, b); %s INSERT INTO t SELECT i, "
                                   "iif(i %% 50, 'x', printf('%%1500d', i)) FROM n",
                                   numbers(400))));
}

static char *copy_of(tl_text file) {
    return memcpy(tl_test_alloc(file.length), file.data, file.length);
}

TL_TEST(a_cut_off_file_gives_the_rows_before_the_cut)
{
    tl_text file = sound_file();
    const char *all = scan((request){tl_test_path("sound.db"), "t", {"a", "b"}}).rows;
    size_t longest = 0;
    for (size_t length = 16; length < file.length; length += 203) {
        for (int plain = 0; plain < 2; plain++) {
            tl_test_context("%zu bytes, plain %d", length, plain);
            scanned result =
                scan((request){tl_test_write("cut.db", (tl_text){file.data, length}), "t", {"a", "b"}, plain});
            if (length < PAGE) {
                CHECK_EQ(result.status, TL_ERROR_FORMAT);
                CHECK_CONTAINS(result.message, "cut off");
                continue;
            }
            CHECK_OK(result.status);
            CHECK_STR(result.issues, "truncated damaged_table:t");
            for (const char *row = result.rows; *row; row += strcspn(row, "\n"), row += *row != '\0') {
                CHECK(memmem(all, strlen(all), row, strcspn(row, "\n")));
            }
            longest = TL_MAX(longest, strlen(result.rows));
        }
    }
    CHECK(longest > strlen(all) * 3 / 4);
}

TL_TEST(a_page_that_is_its_own_child_loses_only_that_branch)
{
    tl_text file = sound_file();
    char *bytes = copy_of(file);
    memcpy(bytes + ROOT_AT + RIGHT_CHILD_AT, (char[]){0, 0, 0, 2}, 4);
    for (int plain = 0; plain < 2; plain++) {
        scanned result = scan((request){tl_test_write("loop.db", (tl_text){bytes, file.length}), "t", {"a"}, plain});
        CHECK_OK(result.status);
        CHECK_STR(result.issues, "damaged_table:t");
        CHECK_CONTAINS(result.rows, "\n300|300\n");
        CHECK(!strstr(result.rows, "\n1|1\n") && !strstr(result.rows, "400|400"));
    }
}

TL_TEST(the_decoder_goes_on_after_a_blank_page)
{
    tl_text file = sound_file();
    char *bytes = copy_of(file);
    size_t first_cell = ROOT_AT + (uint8_t)bytes[ROOT_AT + 12] * 256U + (uint8_t)bytes[ROOT_AT + 13];
    memset(bytes + ((uint8_t)bytes[first_cell + 3] - 1) * (size_t)PAGE, 0, PAGE);
    scanned result = scan((request){tl_test_write("blank.db", (tl_text){bytes, file.length}), "t", {"a"}});
    CHECK_STR(result.issues, "damaged_table:t");
    CHECK(!tl_text_starts_with(tl_text_of(result.rows), "1|1\n"));
    CHECK_CONTAINS(result.rows, "\n400|400");
}

TL_TEST(random_damage_gives_the_same_on_any_number_of_threads)
{
    tl_text file = sound_file();
    unsigned reported = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        tl_test_context("seed %" PRIu64, seed);
        uint64_t random = seed;
        char *bytes = copy_of(file);
        for (int change = 0; change < 6; change++) {
            /* Half of the changes go to the start of a page, where its links are. */
            size_t page = tl_random_next(&random) % (file.length / PAGE);
            size_t at = page * PAGE + tl_random_next(&random) % (change % 2 ? PAGE : 16);
            bytes[TL_MAX(at, 16)] = (char)tl_random_next(&random);
        }
        request asked = {tl_test_write("damaged.db", (tl_text){bytes, file.length}), "t", {"b", "a"}};
        scanned alone = scan(asked);
        CHECK(alone.status == TL_OK || alone.status == TL_ERROR_FORMAT);
        reported += *alone.issues != '\0';
        asked.threads = 3;
        CHECK_STR(scan(asked).rows, alone.rows);
        asked.plain = true;
        tl_status status = scan(asked).status;
        CHECK(status == TL_OK || status == TL_ERROR_FORMAT);
    }
    CHECK(reported > 100);
}

TL_TEST(every_allocation_may_fail)
{
    sound_file();
    for (int plain = 0; plain < 2; plain++) {
        request asked = {tl_test_path("sound.db"), "t", {"b"}, plain};
        tl_status status;
        do {
            asked.fail_at++;
        } while ((status = scan(asked).status) == TL_ERROR_MEMORY);
        CHECK_OK(status);
        CHECK(asked.fail_at > 10);
    }
}

TL_TEST(cells_convert_to_numbers)
{
    double real = 2.5;
    double huge = 1e30;
    const uint8_t types[] = {TL_NULL, TL_INTEGER, TL_REAL, TL_REAL, TL_TEXT, TL_TEXT};
    const int64_t cells[] = {
        TL_NULL_I64,          -1, (int64_t)tl_load_u64(&real), (int64_t)tl_load_u64(&huge), (int64_t)20 << 32,
        (int64_t)1 << 32 | 20};
    tl_row row = {1, types, cells, " 1750000000000000001x"};
    const int64_t integers[] = {TL_NULL_I64, -1, 3, TL_NULL_I64, 1750000000000000001, TL_NULL_I64};
    for (size_t column = 0; column < TL_COUNT(types); column++) {
        CHECK_EQ(tl_row_integer(&row, column), integers[column]);
        CHECK_EQ(tl_row_u32(&row, column), column == 2 ? 3 : TL_NONE);
    }
    CHECK(tl_row_real(&row, 1) == -1 && __builtin_isnan(tl_row_real(&row, 0)) && __builtin_isnan(tl_row_real(&row, 5)));
}
