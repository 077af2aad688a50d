/* SQL and dot commands, from the command line, a file or the prompt, against one set of traces. */
#ifndef TL_SHELL_SESSION_H
#define TL_SHELL_SESSION_H

#include "shell/internal.h"

typedef struct tl_session {
    tl_shell *shell;
    tl_traces *traces;
    bool quit;
    unsigned read_depth; /* of .read within .read */
    char *output_path;   /* .output's file, or NULL */
} tl_session;

/* One source of lines. It gathers them until a statement is whole. */
typedef struct tl_script {
    const char *name;  /* for messages; NULL where a line's number would not help */
    size_t line_count; /* so far */
    size_t first_line; /* of `pending` */
    tl_buffer pending;
} tl_script;

/* The functions that run something print the errors of statements and commands, with the place, and then leave
 * the message in `error` empty. */

/* Takes a line, with its line end unless it is the last, and runs what is then whole. */
tl_status tl_session_feed(tl_session *session, tl_script *script, tl_text line, tl_error *error);

/* Runs what is left: the last statement needs no semicolon. */
tl_status tl_session_finish(tl_session *session, tl_script *script, tl_error *error);

/* Each stops at the first error. The path "-" is standard input. */
tl_status tl_session_run_text(tl_session *session, const char *text, tl_error *error);
tl_status tl_session_run_file(tl_session *session, const char *path, tl_error *error);

/* Prints an error that is not printed yet. */
void tl_session_print_error(tl_session *session, tl_status status, tl_error *error);

/* ---- Dot commands. These leave errors to the caller. ---- */

/* `line` starts with the dot, and is changed. */
tl_status tl_session_run_dot_command(tl_session *session, char *line, tl_error *error);

/* The name, with its dot, of the command counted from 0; NULL past the last. */
const char *tl_dot_command_name(size_t command);

/* Goes back from .output's file to standard output. */
tl_status tl_session_restore_output(tl_session *session, tl_error *error);

/* ---- The prompt ---- */

tl_status tl_session_prompt(tl_session *session, tl_error *error);

#endif
