#include "server/jobs.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>

#include "base/clock.h"

enum { WATCH_INTERVAL_NS = 10 * 1000 * 1000, NS_PER_SECOND = 1000 * 1000 * 1000 };

static bool client_is_gone(int socket) {
    char byte;
    ssize_t got = recv(socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT);
    return got == 0 || (got < 0 && errno == ECONNRESET);
}

/* Preparing a statement clears an interrupt, so a stopped job is interrupted again until it ends. */
static bool inspect_jobs(tl_jobs *jobs) {
    bool any = false;
    int64_t now = tl_now_ns();
    for (tl_job *job = jobs->jobs; job < jobs->jobs + TL_MAX_JOBS; job++) {
        if (!job->active) {
            continue;
        }
        any = true;
        if (job->stop == TL_JOB_RUNS && now >= job->deadline) {
            job->stop = TL_JOB_TIMED_OUT;
        } else if (job->stop == TL_JOB_RUNS && (jobs->stopping || client_is_gone(job->socket))) {
            job->stop = TL_JOB_CANCELLED;
        }
        if (job->stop != TL_JOB_RUNS) {
            tl_interrupt(job->connection);
            pthread_cond_broadcast(&jobs->changed); /* it may be waiting for its session */
        }
    }
    return any;
}

static void *watch(void *context) {
    tl_jobs *jobs = context;
    pthread_mutex_lock(&jobs->lock);
    while (jobs->watching) {
        if (inspect_jobs(jobs)) {
            pthread_mutex_unlock(&jobs->lock);
            nanosleep(&(struct timespec){.tv_nsec = WATCH_INTERVAL_NS}, NULL);
            pthread_mutex_lock(&jobs->lock);
        } else {
            pthread_cond_wait(&jobs->changed, &jobs->lock);
        }
    }
    pthread_mutex_unlock(&jobs->lock);
    return NULL;
}

tl_status tl_jobs_start(tl_jobs *jobs, tl_dataset *dataset, const tl_server_options *options, tl_error *error) {
    *jobs = (tl_jobs){dataset, options, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .watching = true};
    int code = pthread_create(&jobs->watcher, NULL, watch, jobs);
    if (code) {
        jobs->dataset = NULL;
        return tl_fail(error, TL_ERROR_IO, "cannot start a thread: %s", strerror(code));
    }
    return TL_OK;
}

static void set_flag(tl_jobs *jobs, bool *flag, bool value) {
    pthread_mutex_lock(&jobs->lock);
    *flag = value;
    pthread_cond_broadcast(&jobs->changed);
    pthread_mutex_unlock(&jobs->lock);
}

void tl_jobs_stop(tl_jobs *jobs) {
    if (jobs->dataset) {
        set_flag(jobs, &jobs->stopping, true);
    }
}

void tl_jobs_free(tl_jobs *jobs) {
    if (!jobs->dataset) {
        return;
    }
    set_flag(jobs, &jobs->watching, false);
    pthread_join(jobs->watcher, NULL);
    for (size_t i = 0; i < TL_MAX_SESSIONS; i++) {
        tl_disconnect(jobs->sessions[i].connection);
    }
}

/* The session of that name; else the idle one that was used longest ago; else NULL. */
static tl_sql_session *choose_session(tl_jobs *jobs, const char *name) {
    tl_sql_session *oldest = NULL;
    for (tl_sql_session *session = jobs->sessions; session < jobs->sessions + TL_MAX_SESSIONS; session++) {
        if (strcmp(session->name, name) == 0) {
            return session;
        }
        if (!session->busy && (!oldest || session->last_use < oldest->last_use)) {
            oldest = session;
        }
    }
    return oldest;
}

/* Called with the lock held. `evicted` is the connection of the session whose place is taken. */
static void enter_session(tl_jobs *jobs, tl_job *job, const char *name, tl_connection **evicted) {
    tl_sql_session *session = choose_session(jobs, name);
    while (!session || session->busy) {
        if (job->stop != TL_JOB_RUNS) {
            return;
        }
        pthread_cond_wait(&jobs->changed, &jobs->lock);
        session = choose_session(jobs, name);
    }
    if (strcmp(session->name, name) != 0) {
        *evicted = session->connection;
        session->connection = NULL;
        snprintf(session->name, sizeof session->name, "%s", name);
    }
    session->busy = true;
    session->last_use = ++jobs->uses;
    job->session = session;
    job->connection = session->connection;
}

/*
 * The library looks at a query's memory between steps of SQLite's machine, and one step can compute a row of any size.
 * Only SQLite's allocator can refuse that in time. Its limit is the whole process's, which a library must not touch but
 * a server may: from now on, SQLite can grow by what the active jobs are allowed. Called with the lock held.
 */
static void cap_sqlite(const tl_jobs *jobs) {
    enum { CONNECTION_BYTES = 4 << 20 }; /* generous for the schema and the views, which are not the query's */
    uint64_t each = TL_MIN(jobs->options->query_memory, (uint64_t)INT64_MAX / 2 / TL_MAX_JOBS);
    int64_t allowance = 0;
    for (const tl_job *job = jobs->jobs; each && job < jobs->jobs + TL_MAX_JOBS; job++) {
        allowance += job->active ? (int64_t)each + CONNECTION_BYTES : 0;
    }
    int64_t limit = allowance ? sqlite3_memory_used() + allowance : 0;
    sqlite3_hard_heap_limit64(limit);
    sqlite3_soft_heap_limit64(limit); /* which the hard limit lowers, but never raises */
}

static tl_job *take_job(tl_jobs *jobs, const char *id, const char *session, int socket) {
    tl_job *job = NULL;
    tl_connection *evicted = NULL;
    pthread_mutex_lock(&jobs->lock);
    for (size_t i = 0; i < TL_MAX_JOBS && !job; i++) {
        job = jobs->jobs[i].active ? NULL : &jobs->jobs[i];
    }
    if (job) {
        *job = (tl_job){.active = true, .socket = socket, .deadline = tl_now_ns() + jobs->options->query_time};
        snprintf(job->id, sizeof job->id, "%s", id ? id : "");
        cap_sqlite(jobs);
        pthread_cond_broadcast(&jobs->changed);
        if (session && *session) {
            enter_session(jobs, job, session, &evicted);
        }
    }
    pthread_mutex_unlock(&jobs->lock);
    tl_disconnect(evicted);
    return job;
}

tl_status tl_job_begin(tl_jobs *jobs, const char *id, const char *session, int socket, tl_job **job, tl_error *error) {
    if ((id && strlen(id) >= TL_JOB_NAME_SIZE) || (session && strlen(session) >= TL_JOB_NAME_SIZE)) {
        return tl_fail(error, TL_ERROR_USAGE, "`job` and `session` take at most %d bytes", TL_JOB_NAME_SIZE - 1);
    }
    tl_job *self = take_job(jobs, id, session, socket);
    if (!self) {
        return tl_fail(error, TL_ERROR_LIMIT, "%d queries are running already; try again later", TL_MAX_JOBS);
    }
    tl_status status = tl_job_check(jobs, self, TL_OK, error);
    if (status == TL_OK && !self->connection) {
        tl_connect_options options = {.size = sizeof options,
                                      .plain = jobs->options->plain,
                                      .sandbox = true,
                                      .max_memory = jobs->options->query_memory};
        tl_connection *connection = NULL;
        status = tl_connect(jobs->dataset, &options, &connection, error);
        pthread_mutex_lock(&jobs->lock);
        self->connection = connection;
        pthread_mutex_unlock(&jobs->lock);
    }
    if (status != TL_OK) {
        tl_job_end(jobs, self);
        return status;
    }
    *job = self;
    return TL_OK;
}

void tl_job_end(tl_jobs *jobs, tl_job *job) {
    pthread_mutex_lock(&jobs->lock);
    tl_connection *own = job->session ? NULL : job->connection;
    if (job->session) {
        job->session->connection = job->connection;
        job->session->busy = false;
    }
    job->active = false;
    cap_sqlite(jobs);
    pthread_cond_broadcast(&jobs->changed);
    pthread_mutex_unlock(&jobs->lock);
    tl_disconnect(own);
}

tl_status tl_job_check(const tl_jobs *jobs, const tl_job *job, tl_status status, tl_error *error) {
    tl_job_stop stop = job->stop;
    if (stop == TL_JOB_TIMED_OUT) {
        return tl_fail(error, TL_ERROR_LIMIT, "the query ran past its time limit of %g s; see --query-time",
                       (double)jobs->options->query_time / NS_PER_SECOND);
    }
    if (stop == TL_JOB_CANCELLED) {
        return tl_fail(error, TL_ERROR_CANCELLED, "the query was cancelled");
    }
    if (status == TL_ERROR_MEMORY) {
        return tl_fail(error, TL_ERROR_MEMORY, "the query ran out of memory; its limit is %llu MiB, see --query-memory",
                       (unsigned long long)jobs->options->query_memory >> 20);
    }
    return status;
}

size_t tl_jobs_cancel(tl_jobs *jobs, const char *id) {
    size_t count = 0;
    pthread_mutex_lock(&jobs->lock);
    for (tl_job *job = jobs->jobs; job < jobs->jobs + TL_MAX_JOBS; job++) {
        if (job->active && *id && strcmp(job->id, id) == 0) {
            job->stop = TL_JOB_CANCELLED;
            count++;
        }
    }
    pthread_mutex_unlock(&jobs->lock);
    return count;
}
