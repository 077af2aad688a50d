/* `tracelith pvars`: takes the place of MVAPICH's maint/extractmvppvars. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/sort.h"
#include "pvar/pvar.h"
#include "shell/shell.h"
#include "shell/staged_file.h"

#define DEFAULT_HEADER "src/include/mvp_pvars.h"
#define DEFAULT_SOURCE "src/util/mvp_pvars.c"

static const char *const default_inputs[] = {"src/mpi_t/mvp_pvars.txt", "src/mpi_t/mvp_coll_pvars.txt"};

enum { HEADER, SOURCE, REFERENCE, OUTPUT_COUNT };

typedef struct generation {
    tl_shell *shell;
    const char *const *inputs;
    size_t input_count;
    tl_pvar_set set;
    tl_pvar_output output;
    char time[64];
    const char *paths[OUTPUT_COUNT]; /* NULL if not wanted */
    tl_buffer texts[OUTPUT_COUNT];
    tl_staged_file files[OUTPUT_COUNT];
    size_t output_errors;
} generation;

static const char *option_or(const tl_shell *shell, const char *name, const char *otherwise) {
    const char *value = tl_shell_option(shell, name);
    return value ? value : otherwise;
}

static tl_status read_time(generation *g, tl_error *error) {
    const char *fixed = getenv("SOURCE_DATE_EPOCH");
    int64_t seconds = time(NULL);
    bool is_valid = !fixed || !*fixed || (tl_parse_integer(tl_text_of(fixed), &seconds) && seconds >= 0);
    struct tm parts;
    if (!is_valid || !gmtime_r(&(time_t){seconds}, &parts)) {
        return tl_fail(error, TL_ERROR_USAGE, "SOURCE_DATE_EPOCH must be the seconds since 1970, not '%s'", fixed);
    }
    strftime(g->time, sizeof g->time, "%a %b %e %H:%M:%S %Y UTC", &parts);
    return TL_OK;
}

static tl_status read_options(generation *g, tl_error *error) {
    const tl_shell *shell = g->shell;
    g->inputs = shell->operands.count ? shell->operands.items : default_inputs;
    g->input_count = shell->operands.count ? shell->operands.count : TL_COUNT(default_inputs);
    g->paths[HEADER] = option_or(shell, "header", DEFAULT_HEADER);
    g->paths[SOURCE] = option_or(shell, "c-file", DEFAULT_SOURCE);
    g->paths[REFERENCE] = tl_shell_option(shell, "readme-file");
    for (size_t output = 0; output < OUTPUT_COUNT; output++) {
        if (g->paths[output] && !*g->paths[output]) {
            return tl_shell_usage_error(shell, error, "the path of an output is empty");
        }
    }
    const char *prefix = option_or(shell, "namespace", "MVP");
    if (!tl_pvar_is_word(tl_text_of(prefix)) || tl_is_digit(*prefix)) {
        return tl_shell_usage_error(shell, error, "--namespace takes a C identifier, not '%s'", prefix);
    }
    g->output = (tl_pvar_output){prefix, g->paths[HEADER], g->paths[SOURCE], g->time};
    return read_time(g, error);
}

/* `cause` is an errno, or 0. */
static tl_status read_file(tl_memory *memory, const char *path, tl_buffer *content, int *cause) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    *cause = file ? 0 : errno;
    tl_status status = TL_OK;
    while (!*cause && status == TL_OK && !feof(file)) {
        char block[16384];
        size_t count = fread(block, 1, sizeof block, file);
        *cause = ferror(file) ? errno : content->count > (size_t)1 << 30 ? EFBIG : 0;
        status = tl_buffer_append(memory, content, block, count);
    }
    if (file && file != stdin) {
        fclose(file);
    }
    return status;
}

static tl_status read_input(generation *g, const char *path) {
    tl_buffer content = {0};
    int cause;
    tl_status status = read_file(g->set.memory, path, &content, &cause);
    if (status == TL_OK && cause) {
        status =
            tl_pvar_error(&g->set, "unreadable", (tl_pvar_place){path}, "cannot be read: %s%s", strerror(cause),
                          g->inputs == default_inputs ? "; name the inputs, or run this in MVAPICH's top folder" : "");
    } else if (status == TL_OK) {
        status = tl_pvar_read(&g->set, path, (tl_text){content.items, content.count});
    }
    TL_VECTOR_FREE(&content);
    return status;
}

static int compare_problems(const void *context, uint32_t a, uint32_t b) {
    const tl_pvar_problem *problems = context;
    int by_file = strcmp(problems[a].place.file, problems[b].place.file);
    return by_file ? by_file : TL_COMPARE(problems[a].place.line, problems[b].place.line);
}

/* In the form that editors and build tools know from compilers. */
static tl_status print_problems(generation *g) {
    size_t count = g->set.problems.count;
    uint32_t *order = tl_alloc(g->set.memory, count + 1, sizeof *order);
    if (!order) {
        return TL_ERROR_MEMORY;
    }
    tl_status status = tl_sort_all_with(g->set.memory, order, count, compare_problems, g->set.problems.items);
    for (size_t at = 0; at < count && status == TL_OK; at++) {
        const tl_pvar_problem *problem = &g->set.problems.items[order[at]];
        char line[32] = "";
        if (problem->place.line) {
            snprintf(line, sizeof line, ":%zu", problem->place.line);
        }
        tl_shell_message(g->shell, "%s%s: %s: %s", problem->place.file, line, problem->is_error ? "error" : "warning",
                         problem->message);
    }
    tl_free(order);
    return status;
}

static tl_status read_definitions(generation *g) {
    for (size_t input = 0; input < g->input_count; input++) {
        TL_TRY(read_input(g, g->inputs[input]));
    }
    if (g->set.variables.count == 0 && g->set.error_count == 0) {
        TL_TRY(tl_pvar_error(&g->set, "no_variables", (tl_pvar_place){g->inputs[0]}, "no pvar is defined here%s",
                             g->input_count > 1 ? " or in the other inputs" : ""));
    }
    TL_TRY(tl_pvar_check(&g->set));
    if (tl_shell_option(g->shell, "debug")) {
        TL_TRY(tl_pvar_write_dump(&g->set, &g->texts[HEADER]));
        tl_write(&g->shell->out, g->texts[HEADER].items, g->texts[HEADER].count);
        g->texts[HEADER].count = 0;
    }
    return print_problems(g);
}

static tl_status stage_output(generation *g, size_t output, tl_error *error) {
    tl_staged_file *file = &g->files[output];
    tl_text text = {g->texts[output].items, g->texts[output].count};
    TL_TRY(tl_stage_file(g->set.memory, g->paths[output], text, file, error));
    for (size_t input = 0; input < g->input_count; input++) {
        if (tl_staged_file_replaces(file, g->inputs[input])) {
            return tl_fail(error, TL_ERROR_USAGE, "%s: this is an input, and cannot be an output too", file->path);
        }
    }
    for (size_t other = 0; other < output; other++) {
        if (tl_staged_file_replaces(file, g->files[other].replacement.target)) {
            return tl_fail(error, TL_ERROR_USAGE, "%s: two outputs cannot go to one file", file->path);
        }
    }
    return TL_OK;
}

/* Outputs are tried even where the definitions are faulty, so that one run tells of all that is wrong. */
static tl_status stage_outputs(generation *g) {
    static tl_status (*const writers[])(const tl_pvar_set *, const tl_pvar_output *, tl_buffer *) = {
        tl_pvar_write_header, tl_pvar_write_source, tl_pvar_write_reference};
    for (size_t output = 0; output < OUTPUT_COUNT && g->paths[output]; output++) {
        TL_TRY(g->set.error_count ? TL_OK : writers[output](&g->set, &g->output, &g->texts[output]));
        tl_error error;
        tl_error_clear(&error);
        if (tl_error_complete(&error, stage_output(g, output, &error)) != TL_OK) {
            tl_shell_message(g->shell, "%s", error.message);
            g->output_errors++;
        }
    }
    return TL_OK;
}

static tl_status generate(generation *g, tl_error *error) {
    TL_TRY(read_options(g, error));
    TL_TRY(read_definitions(g));
    TL_TRY(stage_outputs(g));
    TL_TRY(tl_writer_flush(&g->shell->out, error));
    size_t errors = g->set.error_count + g->output_errors;
    if (errors) {
        return tl_fail(error, TL_ERROR_FORMAT, "%zu error%s; nothing was written", errors, errors == 1 ? "" : "s");
    }
    /* Devices first: unlike a rename, writing to one may still fail. */
    for (int is_file = 0; is_file <= 1; is_file++) {
        for (size_t output = 0; output < OUTPUT_COUNT && g->paths[output]; output++) {
            if (g->files[output].is_device != is_file) {
                TL_TRY(tl_staged_file_commit(g->set.memory, &g->files[output], error));
            }
        }
    }
    return TL_OK;
}

static tl_status run(tl_shell *shell, tl_error *error) {
    generation g = {.shell = shell, .set = {.memory = &shell->memory}};
    tl_status status = generate(&g, error);
    for (size_t output = 0; output < OUTPUT_COUNT; output++) {
        tl_replacement_discard(&g.files[output].replacement);
        TL_VECTOR_FREE(&g.texts[output]);
    }
    tl_pvar_set_free(&g.set);
    return status;
}

static const tl_option options[] = {
    {"header", 0, "FILE", "Write the header to FILE. The default is " DEFAULT_HEADER "."},
    {"c-file", 0, "FILE", "Write the C code to FILE. The default is " DEFAULT_SOURCE "."},
    {"readme-file", 0, "FILE", "Also write a reference of the variables by category, in Markdown."},
    {"namespace", 0, "NAME", "Use NAME in place of the prefix MVP."},
    {"alt-namespace", 0, "NAME", "Has no effect; MVAPICH's script accepts it too."},
    {"debug", 0, NULL, "Print every definition as it was read."},
};

const tl_command tl_command_pvars = {
    "pvars",
    "[FILE...]",
    "Generate C code for MVAPICH's MPI_T performance variables.",
    run,
    "Without FILE, the inputs are src/mpi_t/mvp_pvars.txt and\n"
    "src/mpi_t/mvp_coll_pvars.txt. After any error, no output is changed.\n"
    "SOURCE_DATE_EPOCH fixes the time that the outputs state.\n",
    TL_OPTIONS(options),
    .ignores = TL_FOR_LOADING | TL_FOR_ROWS,
    .abbreviates = true,
};
