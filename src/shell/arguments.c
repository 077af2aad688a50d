/* The command line. Options may stand anywhere, before the command's name too; after `--` every word is an operand. */
#include <stdio.h>

#include "base/parallel.h"
#include "base/spelling.h"
#include "shell/internal.h"
#include "shell/units.h"

const tl_shared_option tl_shared_options[] = {
    {{"from", 0, "TIME", "Keep what is after TIME, counted from the trace's start: 1.5s, 20ms, or nanoseconds."},
     TL_TAKES_FROM_TO},
    {{"to", 0, "TIME", "Keep what is before TIME."}, TL_TAKES_FROM_TO},
    {{"range", 0, "NAME", "Keep an annotation's or a step's time, and the GPU work launched in it."}, TL_TAKES_RANGE},
    {{"rank", 0, "LIST", "Keep these ranks: 0,4-7."}, TL_TAKES_RANK},
    {{"gpu", 0, "LIST", "Keep these device numbers."}, TL_TAKES_GPU},
    {{"format", 0, "FORMAT", "One of " TL_OUTPUT_FORMATS ". The default is table on a terminal, else csv."},
     0,
     TL_FOR_ROWS},
    {{"width", 0, "N", "Fit tables into N columns, not the terminal's width; 0 cuts nothing."}, 0, TL_FOR_ROWS},
    {{"raw", 0, NULL, "Print cells as they are: no ' before a formula in CSV and TSV, no units in a table."},
     0,
     TL_FOR_ROWS},
    {{"time", 0, NULL, "Print on standard error how long loading and each query took."}, 0, TL_FOR_LOADING},
    {{"threads", 0, "N", "Use N threads. The default is one per core."}, 0, TL_FOR_LOADING},
    {{"max-memory", 0, "SIZE", "Fail rather than take more than SIZE: 512M, 8G. The default is 80% of what there is."},
     0,
     TL_FOR_LOADING},
    {{"strict", 0, NULL, "Fail rather than repair or skip any part of a trace."}, 0, TL_FOR_LOADING},
    {{"step-pattern", 0, "REGEX", "Annotations whose name matches are steps."}, 0, TL_FOR_LOADING},
    {{"comm-pattern", 0, "REGEX", "Kernels whose name matches, in any letter case, are communication too."},
     0,
     TL_FOR_LOADING},
    {{"no-fast-paths", 0, NULL, "Load and query the plain way, which is slower and gives the same results."},
     0,
     TL_FOR_LOADING},
    {{"help", 'h', NULL, "Print this help."}},
    {{"version", 0, NULL, "Print the version."}},
};
const size_t tl_shared_option_count = TL_COUNT(tl_shared_options);

static bool is_named(const tl_option *option, tl_text name, char letter) {
    return letter ? option->letter == letter : option->name && tl_text_is(name, option->name);
}

static const tl_option *find_abbreviated(const tl_command *command, tl_text name) {
    const tl_option *found = NULL;
    for (size_t i = 0; i < command->option_count; i++) {
        if (strncmp(command->options[i].name, name.data, name.length) == 0) {
            if (found) {
                return NULL;
            }
            found = &command->options[i];
        }
    }
    return found;
}

static const tl_option *find_option(const tl_command *command, tl_text name, char letter) {
    for (size_t i = 0; i < command->option_count; i++) {
        if (is_named(&command->options[i], name, letter)) {
            return &command->options[i];
        }
    }
    for (size_t i = 0; i < tl_shared_option_count; i++) {
        const tl_shared_option *shared = &tl_shared_options[i];
        if (is_named(&shared->option, name, letter) && (!shared->group || (shared->group & command->takes))) {
            return &shared->option;
        }
    }
    return command->abbreviates && name.length ? find_abbreviated(command, name) : NULL;
}

const tl_option *tl_find_option(const tl_command *command, tl_text name) {
    return find_option(command, name, 0);
}

static bool looks_like_option(const char *word) {
    return word[0] == '-' && word[1];
}

/* Reads --name, --name=VALUE, -n or -nVALUE. `value` is NULL if none is attached. */
static tl_given_option read_option(const tl_command *command, const char *word) {
    if (word[1] != '-') {
        return (tl_given_option){find_option(command, TL_LITERAL(""), word[1]), word[2] ? word + 2 : NULL};
    }
    tl_text name = {word + 2, strcspn(word + 2, "=")};
    return (tl_given_option){find_option(command, name, 0),
                             name.data[name.length] ? name.data + name.length + 1 : NULL};
}

/* The place of the command's name if, read with that command's options, it is the first operand; else 0. */
static int place_of_name(const tl_command *command, int count, char **arguments) {
    int at = 1;
    while (at < count && looks_like_option(arguments[at])) {
        tl_given_option given = read_option(command, arguments[at]);
        if (!given.option) {
            return 0;
        }
        at += 1 + (given.option->value && !given.value);
    }
    return at < count && strcmp(arguments[at], command->name) == 0 ? at : 0;
}

static void consider_options(tl_spelling *nearest, const tl_command *command) {
    for (size_t i = 0; i < command->option_count + tl_shared_option_count; i++) {
        const tl_option *option =
            i < command->option_count ? &command->options[i] : &tl_shared_options[i - command->option_count].option;
        if (tl_find_option(command, tl_text_of(option->name))) {
            tl_spelling_consider(nearest, tl_text_of(option->name));
        }
    }
}

static tl_status unknown_option(const tl_shell *shell, const char *word, tl_error *error) {
    int length = (int)strcspn(word, "=");
    for (const tl_command *const *other = tl_commands; *other && word[1] == '-'; other++) {
        if (read_option(*other, word).option) {
            return tl_shell_usage_error(shell, error, "%.*s is not an option here, but of `tracelith %s`", length, word,
                                        (*other)->name);
        }
    }
    tl_text name = tl_text_between(word + strspn(word, "-"), word + length);
    tl_spelling nearest = {name};
    consider_options(&nearest, shell->command);
    if (name.length > 1 && nearest.best[0]) {
        return tl_fail(error, TL_ERROR_USAGE, "unknown option %.*s; did you mean --%s?", length, word, nearest.best);
    }
    return tl_shell_usage_error(shell, error, "unknown option %.*s", length, word);
}

static tl_status read_words(tl_shell *shell, int count, char **arguments, int name_place, tl_error *error) {
    bool options_ended = false;
    for (int at = 1; at < count; at++) {
        const char *word = arguments[at];
        if (at == name_place) {
            continue;
        }
        if (options_ended || !looks_like_option(word)) {
            TL_TRY(TL_PUSH(&shell->memory, &shell->operands, word));
            continue;
        }
        if (strcmp(word, "--") == 0) {
            options_ended = true;
            continue;
        }
        tl_given_option given = read_option(shell->command, word);
        if (!given.option || (given.value && !given.option->value && word[1] != '-')) {
            return unknown_option(shell, word, error);
        }
        if (given.value && !given.option->value) {
            return tl_shell_usage_error(shell, error, "--%s takes no value", given.option->name);
        }
        if (!given.value && given.option->value && at + 1 == count) {
            return tl_shell_usage_error(shell, error, "%s needs a value: %s", word, given.option->value);
        }
        if (!given.value) {
            given.value = given.option->value ? arguments[++at] : "";
        }
        TL_TRY(TL_PUSH(&shell->memory, &shell->given, given));
    }
    return TL_OK;
}

const char *tl_shell_option(const tl_shell *shell, const char *name) {
    for (size_t i = shell->given.count; i--;) {
        if (is_named(shell->given.items[i].option, tl_text_of(name), 0)) {
            return shell->given.items[i].value;
        }
    }
    return NULL;
}

tl_status tl_shell_integer_option(const tl_shell *shell, const char *name, int64_t least, int64_t most, int64_t *number,
                                  tl_error *error) {
    const char *text = tl_shell_option(shell, name);
    int64_t parsed = *number;
    if (text && (!tl_parse_integer(tl_text_of(text), &parsed) || parsed < least || parsed > most)) {
        return tl_fail(error, TL_ERROR_USAGE, "--%s takes a whole number from %lld to %lld, not '%s'", name,
                       (long long)least, (long long)most, text);
    }
    *number = parsed;
    return TL_OK;
}

tl_status tl_shell_usage_error(const tl_shell *shell, tl_error *error, const char *format, ...) {
    char text[900];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *name = shell->command->name;
    return tl_fail(error, TL_ERROR_USAGE, "%s; see `tracelith %s%s--help`", text, name, *name ? " " : "");
}

/* ---- The shared options ---- */

/* NULL also where the command has an option of that name for itself. */
static const char *shared_value(const tl_shell *shell, const char *name) {
    for (size_t i = 0; i < shell->command->option_count; i++) {
        if (is_named(&shell->command->options[i], tl_text_of(name), 0)) {
            return NULL;
        }
    }
    return tl_shell_option(shell, name);
}

static tl_status apply_format(tl_shell *shell, tl_error *error) {
    const char *name = shared_value(shell, "format");
    shell->style.format = shell->out.terminal ? TL_OUTPUT_TABLE : TL_OUTPUT_CSV;
    if (!name || tl_output_format_find(name, &shell->style.format)) {
        return TL_OK;
    }
    char known[256] = TL_OUTPUT_FORMATS;
    for (const char *const *format = shell->command->formats; format && *format; format++) {
        if (strcmp(name, *format) == 0) {
            shell->command_format = *format;
            return TL_OK;
        }
        snprintf(known + strlen(known), sizeof known - strlen(known), ", %s", *format);
    }
    return tl_fail(error, TL_ERROR_USAGE, "unknown format '%s'; the formats are %s", name, known);
}

static tl_status apply_numbers(tl_shell *shell, tl_error *error) {
    int64_t number = 0;
    if (shared_value(shell, "threads")) {
        TL_TRY(tl_shell_integer_option(shell, "threads", 1, INT32_MAX, &number, error));
        shell->open_options.threads = (unsigned)TL_MIN(number, (int64_t)TL_MAX_THREADS);
    }
    if (shared_value(shell, "width")) {
        TL_TRY(tl_shell_integer_option(shell, "width", 0, INT32_MAX, &number, error));
        shell->style.width = number ? (size_t)number : SIZE_MAX;
    }
    const char *size = shared_value(shell, "max-memory");
    if (size && !tl_parse_size(size, &shell->open_options.max_memory)) {
        return tl_fail(error, TL_ERROR_USAGE, "--max-memory takes a size such as 512M or 8G, not '%s'", size);
    }
    return TL_OK;
}

/* A mistyped time should not wait for a long load to be noticed. */
static tl_status check_time(const char *name, const char *text, tl_error *error) {
    int64_t nanoseconds;
    if (text && !tl_parse_duration(tl_text_of(text), &nanoseconds)) {
        return tl_fail(error, TL_ERROR_USAGE, "--%s takes a time such as 1.5s, 20ms or 300us, not '%s'", name, text);
    }
    return TL_OK;
}

static tl_status apply_shared_options(tl_shell *shell, tl_error *error) {
    shell->help = shared_value(shell, "help") != NULL;
    shell->time = shared_value(shell, "time") != NULL;
    shell->style.raw = shared_value(shell, "raw") != NULL;
    shell->open_options = (tl_open_options){
        .size = sizeof shell->open_options,
        .strict = shared_value(shell, "strict") != NULL,
        .plain = shared_value(shell, "no-fast-paths") != NULL,
        .step_pattern = shared_value(shell, "step-pattern"),
        .comm_pattern = shared_value(shell, "comm-pattern"),
    };
    shell->selection = (tl_selection){
        .size = sizeof shell->selection,
        .from = shared_value(shell, "from"),
        .to = shared_value(shell, "to"),
        .range = shared_value(shell, "range"),
        .rank = shared_value(shell, "rank"),
        .gpu = shared_value(shell, "gpu"),
    };
    TL_TRY(check_time("from", shell->selection.from, error));
    TL_TRY(check_time("to", shell->selection.to, error));
    TL_TRY(apply_format(shell, error));
    return apply_numbers(shell, error);
}

tl_status tl_shell_parse_arguments(tl_shell *shell, int count, char **arguments, tl_error *error) {
    int name_place = 0;
    shell->command = &tl_sql_command;
    for (const tl_command *const *command = tl_commands; *command && !name_place; command++) {
        name_place = place_of_name(*command, count, arguments);
        shell->command = name_place ? *command : shell->command;
    }
    TL_TRY(read_words(shell, count, arguments, name_place, error));
    return apply_shared_options(shell, error);
}
