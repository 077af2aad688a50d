/* The commands that start with a dot. They work at the prompt and in scripts alike. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/spelling.h"
#include "shell/catalog.h"
#include "shell/session.h"

enum { DEEPEST_READ = 32 };

typedef struct dot_command {
    const char *name;
    const char *argument;
    const char *help;
    tl_status (*run)(tl_session *session, const char *argument, tl_error *error);
    bool takes_sql; /* the argument is the rest of the line as it stands */
} dot_command;

static tl_status run_help(tl_session *session, const char *argument, tl_error *error);

static tl_status run_quit(tl_session *session, const char *argument, tl_error *error) {
    (void)argument, (void)error;
    session->quit = true;
    return TL_OK;
}

static tl_status run_tables(tl_session *session, const char *argument, tl_error *error) {
    return tl_catalog_print_tables(session->shell, session->traces, argument, error);
}

static tl_status run_schema(tl_session *session, const char *argument, tl_error *error) {
    return tl_catalog_print_schema(session->shell, session->traces, argument, error);
}

static tl_status run_mode(tl_session *session, const char *argument, tl_error *error) {
    tl_style *style = &session->shell->style;
    if (!*argument) {
        tl_writef(&session->shell->out, "%s\n", tl_output_format_name(style->format));
    } else if (!tl_output_format_find(argument, &style->format)) {
        return tl_fail(error, TL_ERROR_USAGE, "unknown format '%s'; the formats are " TL_OUTPUT_FORMATS, argument);
    }
    return TL_OK;
}

static tl_status run_width(tl_session *session, const char *argument, tl_error *error) {
    int64_t width = 0;
    if (*argument && (!tl_parse_integer(tl_text_of(argument), &width) || width < 0 || width > INT32_MAX)) {
        return tl_fail(error, TL_ERROR_USAGE, ".width takes a number of columns, not '%s'", argument);
    }
    session->shell->style.width = *argument && !width ? SIZE_MAX : (size_t)width;
    return TL_OK;
}

static tl_status run_timer(tl_session *session, const char *argument, tl_error *error) {
    if (strcmp(argument, "on") != 0 && strcmp(argument, "off") != 0) {
        return tl_fail(error, TL_ERROR_USAGE, ".timer takes on or off");
    }
    session->shell->time = strcmp(argument, "on") == 0;
    return TL_OK;
}

static tl_status run_read(tl_session *session, const char *argument, tl_error *error) {
    if (!*argument) {
        return tl_fail(error, TL_ERROR_USAGE, ".read takes a file of SQL");
    }
    if (session->read_depth == DEEPEST_READ) {
        return tl_fail(error, TL_ERROR_LIMIT, ".read is nested %d deep; does %s read itself?", DEEPEST_READ, argument);
    }
    session->read_depth++;
    tl_status status = tl_session_run_file(session, argument, error);
    session->read_depth--;
    return status;
}

static tl_status run_explain(tl_session *session, const char *argument, tl_error *error) {
    tl_statement *plan = NULL;
    tl_status status = *argument ? tl_explain(session->traces->connection, argument, &plan, error) : TL_OK;
    if (status == TL_OK && !plan) {
        return tl_fail(error, TL_ERROR_USAGE, ".explain takes a statement, on the same line");
    }
    return status == TL_OK ? tl_shell_print(session->shell, plan, error) : status;
}

/* ---- .output ---- */

static void switch_output(tl_shell *shell, int descriptor, const char *name) {
    tl_writer_free(&shell->out);
    shell->out = tl_writer_open(&shell->memory, descriptor, name);
    shell->printed = false;
}

tl_status tl_session_restore_output(tl_session *session, tl_error *error) {
    tl_writer *out = &session->shell->out;
    if (!session->output_path) {
        return TL_OK;
    }
    tl_writer_flush(out, NULL);
    if (close(out->descriptor) != 0 && !out->failure) {
        out->failure = errno; /* a network file system may report a full disk only now */
    }
    tl_status status = tl_writer_check(out, error);
    switch_output(session->shell, STDOUT_FILENO, "standard output");
    tl_free(session->output_path);
    session->output_path = NULL;
    return status;
}

static tl_status refuse_input(tl_session *session, const char *path, tl_error *error) {
    struct stat target;
    if (stat(path, &target) != 0 || !S_ISREG(target.st_mode)) {
        return TL_OK;
    }
    tl_statement *inputs;
    TL_TRY(tl_prepare(session->traces->connection, "SELECT path FROM main.trace", NULL, &inputs, error));
    bool has_row;
    tl_status status;
    while ((status = tl_step(inputs, &has_row, error)) == TL_OK && has_row) {
        tl_value input = tl_result_value(inputs, 0);
        struct stat file;
        if (input.type == TL_TEXT && stat(input.text, &file) == 0 && file.st_dev == target.st_dev &&
            file.st_ino == target.st_ino) {
            status = tl_fail(error, TL_ERROR_USAGE, "%s: this is one of the traces; choose another name", path);
            break;
        }
    }
    tl_finalize(inputs);
    return status;
}

static tl_status run_output(tl_session *session, const char *argument, tl_error *error) {
    TL_TRY(tl_writer_flush(&session->shell->out, error));
    TL_TRY(tl_session_restore_output(session, error));
    if (!*argument || strcmp(argument, "stdout") == 0) {
        return TL_OK;
    }
    TL_TRY(refuse_input(session, argument, error));
    char *path = tl_strdup(&session->shell->memory, argument);
    if (!path) {
        return TL_ERROR_MEMORY;
    }
    int descriptor = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (descriptor < 0) {
        tl_status status = tl_fail(error, TL_ERROR_IO, "%s: cannot write: %s", path, strerror(errno));
        tl_free(path);
        return status;
    }
    session->output_path = path;
    switch_output(session->shell, descriptor, path);
    return TL_OK;
}

/* ---- The list ---- */

static const dot_command commands[] = {
    {".help", "", "Show this list.", run_help},
    {".tables", "[PATTERN]", "List the tables and views, with how many rows each table has.", run_tables},
    {".schema", "[PATTERN]", "Describe the columns of a table, or of all.", run_schema},
    {".explain", "SQL", "Show how a statement would run.", run_explain, true},
    {".mode", "[FORMAT]", "Show or set the format: " TL_OUTPUT_FORMATS ".", run_mode},
    {".width", "[N]", "Fit tables into N columns; 0 cuts nothing; without N, fit the terminal.", run_width},
    {".output", "[FILE]", "Write results to FILE; without it, to standard output again.", run_output},
    {".read", "FILE", "Run the SQL in FILE.", run_read},
    {".timer", "on|off", "Print how long each statement takes.", run_timer},
    {".quit", "", "Leave, as Ctrl-D does.", run_quit},
    {".exit", "", NULL, run_quit},
};

const char *tl_dot_command_name(size_t command) {
    return command < TL_COUNT(commands) ? commands[command].name : NULL;
}

static tl_status run_help(tl_session *session, const char *argument, tl_error *error) {
    (void)argument, (void)error;
    enum { INDENT = 20 };
    tl_writer *out = &session->shell->out;
    for (size_t i = 0; i < TL_COUNT(commands) && commands[i].help; i++) {
        tl_writef(out, "%s %-*s", commands[i].name, INDENT - 1 - (int)strlen(commands[i].name), commands[i].argument);
        tl_write_wrapped(out, commands[i].help, INDENT, TL_HELP_WIDTH);
    }
    tl_write_string(out, "\nSQL ends with a semicolon and may take several lines. Tab completes keywords,\n"
                         "tables and columns. Ctrl-C cancels a query, and Ctrl-R searches the history.\n");
    return TL_OK;
}

/* A name may be cut short. The first that it fits is meant, so a command added at the list's end breaks no script. */
static tl_status find_command(tl_text name, const dot_command **command, tl_error *error) {
    tl_spelling nearest = {name};
    for (*command = commands; *command < commands + TL_COUNT(commands); ++*command) {
        if (name.length > 1 && strncmp((*command)->name, name.data, name.length) == 0) {
            return TL_OK;
        }
        tl_spelling_consider(&nearest, tl_text_of((*command)->name));
    }
    int length = (int)TL_MIN(name.length, (size_t)100);
    return nearest.best[0]
               ? tl_fail(error, TL_ERROR_USAGE, "unknown command %.*s; did you mean %s?", length, name.data,
                         nearest.best)
               : tl_fail(error, TL_ERROR_USAGE, "unknown command %.*s; .help lists the commands", length, name.data);
}

/* Drops the semicolon that habit adds, and quotes around the whole. */
static char *unwrap(char *argument) {
    size_t length = strlen(argument);
    while (length && (argument[length - 1] == ';' || tl_is_space(argument[length - 1]))) {
        length--;
    }
    bool quoted = length >= 2 && (*argument == '"' || *argument == '\'') && argument[length - 1] == *argument;
    argument[length - quoted] = '\0';
    return argument + quoted;
}

tl_status tl_session_run_dot_command(tl_session *session, char *line, tl_error *error) {
    tl_text name = {line, strcspn(line, " \t;")};
    const dot_command *command;
    TL_TRY(find_command(name, &command, error));
    char *argument = line + name.length + strspn(line + name.length, " \t");
    tl_status status = command->run(session, command->takes_sql ? argument : unwrap(argument), error);
    if (status != TL_OK && error->sql_offset >= 0) {
        error->sql_offset = command->takes_sql ? error->sql_offset + (int)(argument - line) : -1;
    }
    return status == TL_OK ? tl_writer_flush(&session->shell->out, error) : status;
}
