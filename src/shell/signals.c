#include <signal.h>

#include "shell/internal.h"

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};

static atomic_int caught;
static tl_connection *_Atomic cancellable;

static void note_signal(int number) {
    atomic_store(&caught, number);
    tl_connection *connection = atomic_load(&cancellable);
    if (connection) {
        tl_interrupt(connection);
    }
}

/* Without SA_RESTART, so that a wait for input ends. */
static void catch_signal(int number, int flags) {
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = flags};
    sigemptyset(&action.sa_mask);
    sigaction(number, &action, NULL);
}

void tl_shell_catch_signals(void) {
    for (size_t i = 0; i < TL_COUNT(ending_signals); i++) {
        struct sigaction before;
        if (sigaction(ending_signals[i], NULL, &before) == 0 &&
            before.sa_handler == SIG_DFL) { /* nohup's choice stands */
            catch_signal(ending_signals[i], (int)SA_RESETHAND);
        }
    }
}

void tl_shell_stop_catching_signals(void) {
    for (size_t i = 0; i < TL_COUNT(ending_signals); i++) {
        struct sigaction now;
        if (sigaction(ending_signals[i], NULL, &now) == 0 && now.sa_handler == note_signal) {
            signal(ending_signals[i], SIG_DFL);
        }
    }
    tl_shell_raise_caught_signal();
}

void tl_shell_cancel_on_interrupt(tl_connection *connection) {
    atomic_store(&cancellable, connection);
    if (connection) {
        catch_signal(SIGINT, 0);
    } else {
        signal(SIGINT, SIG_DFL);
    }
}

int tl_shell_caught_signal(void) {
    return atomic_load_explicit(&caught, memory_order_relaxed);
}

void tl_shell_forget_signal(void) {
    atomic_store(&caught, 0);
}

void tl_shell_raise_caught_signal(void) {
    int number = tl_shell_caught_signal();
    if (number) {
        signal(number, SIG_DFL);
        raise(number);
    }
}
