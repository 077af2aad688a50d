/* --help, from the commands' own descriptions. */
#include <stdio.h>

#include "shell/internal.h"

enum { HELP_INDENT = 26 };

static void write_option(tl_writer *out, const tl_option *option) {
    char letter[] = {'-', option->letter, ',', '\0'};
    char term[128];
    snprintf(term, sizeof term, "%s --%s%s%s", option->letter ? letter : "   ", option->name, option->value ? " " : "",
             option->value ? option->value : "");
    tl_write_entry(out, term, HELP_INDENT, option->help);
}

static void write_usage(tl_writer *out, const tl_command *command, bool first) {
    const char *line = command->usage;
    do {
        size_t length = strcspn(line, "\n");
        tl_writef(out, "%s tracelith %s%s%.*s\n", first ? "Usage:" : "      ", command->name, *command->name ? " " : "",
                  (int)length, line);
        line += length + (line[length] != '\0');
        first = false;
    } while (*line);
}

static void write_options(tl_writer *out, const tl_command *command) {
    tl_write_string(out, "\nOptions, which may stand anywhere:\n");
    for (size_t i = 0; i < command->option_count; i++) {
        write_option(out, &command->options[i]);
    }
    for (size_t i = 0; i < tl_shared_option_count; i++) {
        const tl_option *option = &tl_shared_options[i].option;
        if (tl_find_option(command, tl_text_of(option->name)) == option &&
            !(tl_shared_options[i].purpose & command->ignores)) {
            write_option(out, option);
        }
    }
}

void tl_shell_help(tl_shell *shell) {
    tl_writer *out = &shell->out;
    const tl_command *command = shell->command;
    bool overview = command == &tl_sql_command;
    write_usage(out, command, true);
    if (overview) {
        tl_write_string(out, "       tracelith COMMAND ...\n");
    }
    tl_write_char(out, '\n');
    tl_write_wrapped(out, command->summary, 0, TL_HELP_WIDTH);
    if (command->description && *command->description) {
        bool ends_line = command->description[strlen(command->description) - 1] == '\n';
        tl_writef(out, "\n%s%s", command->description, ends_line ? "" : "\n");
    }
    if (overview) {
        tl_write_string(out, "\nCommands, each with a --help of its own:\n");
        for (const tl_command *const *other = tl_commands; *other; other++) {
            tl_write_entry(out, (*other)->name, 12, (*other)->summary);
        }
    }
    write_options(out, command);
    if (overview) {
        tl_write_string(out, "\nExit status: 0 done; 1 bad usage, unreadable input or an SQL error; 2 the trace\n"
                             "lacks what a report needs; 3 diff found a slowdown past --fail-above.\n");
    }
}
