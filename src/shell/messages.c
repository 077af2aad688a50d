/* What goes to standard error: messages, times and the progress bar. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "output/escape.h"
#include "shell/shell.h"

static const double QUIET_SECONDS = 0.3; /* work that is done by then needs no bar */
static const double REDRAW_SECONDS = 0.1;

double tl_shell_now(void) {
    return (double)tl_now_ns() / 1e9;
}

static void erase_progress(tl_shell *shell) {
    if (shell->progress.drawn > 0) {
        fputs("\r\033[K", stderr);
        shell->progress.drawn = 0;
    }
}

void tl_shell_message(tl_shell *shell, const char *format, ...) {
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    tl_writer_flush(&shell->out, NULL); /* keeps the order where both streams go to one place */
    erase_progress(shell);
    char storage[2 * sizeof text];
    tl_writer line = tl_writer_for_messages(storage, sizeof storage);
    tl_writer *to = shell->client ? &shell->client->notes : &line;
    tl_write_string(to, shell->client ? "Note: " : "tracelith: ");
    tl_write_escaped(to, tl_text_of(text), TL_ESCAPE_CONTROL);
    tl_write_char(to, '\n');
    tl_writer_flush(to, NULL);
}

void tl_shell_print_time(tl_shell *shell, const char *what, double started) {
    if (shell->time) {
        tl_writer_flush(&shell->out, NULL);
        fprintf(stderr, "%s %.6f s\n", what, tl_shell_now() - started);
    }
}

void tl_shell_progress_begin(tl_shell *shell, const char *label) {
    const char *terminal = getenv("TERM");
    bool can_draw = isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0);
    shell->progress.label = can_draw ? label : NULL;
    shell->progress.started = tl_shell_now();
    shell->progress.drawn = 0;
}

static void draw_progress(const tl_shell *shell, uint64_t done, uint64_t total, double seconds) {
    enum { BAR = 30 };
    char line[160];
    if (total) {
        double part = done < total ? (double)done / (double)total : 1;
        char bar[BAR + 1] = "";
        memset(bar, '#', (size_t)(part * BAR));
        snprintf(line, sizeof line, "%s [%-*s] %3d%%  %.1f s", shell->progress.label, BAR, bar, (int)(part * 100),
                 seconds);
    } else {
        snprintf(line, sizeof line, "%s %.0f MB  %.1f s", shell->progress.label, (double)done / 1e6, seconds);
    }
    /* A line that wraps cannot be drawn over. */
    size_t width = tl_writer_width(&(tl_writer){.descriptor = STDERR_FILENO, .terminal = true});
    fprintf(stderr, "\r%.*s\033[K", (int)width - 1, line);
}

bool tl_shell_progress(void *context, uint64_t done, uint64_t total) {
    tl_shell *shell = context;
    if (shell->progress.label) {
        double now = tl_shell_now();
        if (now - shell->progress.started >= QUIET_SECONDS && now - shell->progress.drawn >= REDRAW_SECONDS) {
            draw_progress(shell, done, total, now - shell->progress.started);
            shell->progress.drawn = now;
        }
    }
    return !tl_shell_caught_signal();
}

void tl_shell_progress_end(tl_shell *shell) {
    erase_progress(shell);
    shell->progress.label = NULL;
}
