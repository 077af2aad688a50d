/* What the shell's own files share, and commands do not need. */
#ifndef TL_SHELL_INTERNAL_H
#define TL_SHELL_INTERNAL_H

#include "shell/shell.h"

/* The named commands, then NULL; and the one that runs when none is named. */
extern const tl_command *const tl_commands[];
extern const tl_command tl_sql_command;

/* Options that several commands take: all of them, or those whose `takes` has `group`. */
typedef struct tl_shared_option {
    tl_option option;
    unsigned group;
    unsigned purpose; /* TL_FOR_..., or 0 */
} tl_shared_option;

extern const tl_shared_option tl_shared_options[];
extern const size_t tl_shared_option_count;

/* The option of that long name that `command` takes, or NULL. */
const tl_option *tl_find_option(const tl_command *command, tl_text name);

/* Fills in the command, the operands and the options. */
tl_status tl_shell_parse_arguments(tl_shell *shell, int count, char **arguments, tl_error *error);

/* The last part of that: checks the shared options that were given, and puts their values in the shell. */
tl_status tl_shell_apply_shared_options(tl_shell *shell, tl_error *error);

void tl_shell_close_traces(tl_shell *shell);

/* Undoes tl_shell_catch_signals. If one came meanwhile, it ends the program now. */
void tl_shell_stop_catching_signals(void);

/* For the prompt: from now on Ctrl-C cancels what runs on `connection`, and never ends the program. NULL undoes it. */
void tl_shell_cancel_on_interrupt(tl_connection *connection);
void tl_shell_forget_signal(void);

/* Ends the program by the signal that it caught, so that a calling script stops too. */
void tl_shell_raise_caught_signal(void);

#endif
