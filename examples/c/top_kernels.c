/* Prints the kernels that take the most GPU time.
 *
 *     cc top_kernels.c $(pkg-config --cflags --libs tracelith) -o top_kernels
 *     ./top_kernels ../training
 */
#include <inttypes.h>
#include <stdio.h>
#include <tracelith.h>

static tl_status print_top_kernels(tl_connection *connection, int64_t limit, tl_error *error) {
    const char *sql =
        "SELECT short_name, count(*), total(dur) / 1e6 FROM gpu_kernel GROUP BY 1 ORDER BY 3 DESC LIMIT ?";
    tl_statement *statement = NULL;
    tl_status status = tl_prepare(connection, sql, NULL, &statement, error);
    if (status == TL_OK) {
        status = tl_bind(statement, 1, (tl_value){.type = TL_INTEGER, .integer = limit}, error);
    }
    bool has_row;
    while (status == TL_OK && (status = tl_step(statement, &has_row, error)) == TL_OK && has_row) {
        tl_value name = tl_result_value(statement, 0);
        printf("%10.3f ms %8" PRId64 " calls  %s\n", tl_result_value(statement, 2).real,
               tl_result_value(statement, 1).integer, name.type == TL_TEXT ? name.text : "(no name)");
    }
    tl_finalize(statement);
    return status;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fprintf(stderr, "usage: %s TRACE...\n", argv[0]);
        return 1;
    }
    tl_dataset *dataset = NULL;
    tl_connection *connection = NULL;
    tl_error error;
    tl_status status = tl_open((const char *const *)argv + 1, (size_t)argc - 1, NULL, &dataset, &error);
    if (status == TL_OK) {
        status = tl_connect(dataset, NULL, &connection, &error);
    }
    if (status == TL_OK) {
        status = print_top_kernels(connection, 5, &error);
    }
    if (status != TL_OK) {
        fprintf(stderr, "%s\n", error.message);
    }
    tl_disconnect(connection);
    tl_close(dataset);
    return status != TL_OK;
}
