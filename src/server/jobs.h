/* The SQL that requests are running: its connections, its limits, and the thread that enforces them. */
#ifndef TL_SERVER_JOBS_H
#define TL_SERVER_JOBS_H

#include <pthread.h>

#include "server/server.h"

enum { TL_MAX_JOBS = 64, TL_MAX_SESSIONS = 32, TL_JOB_NAME_SIZE = 65 };

/* A connection that outlives a request, with the tables and views made in it. */
typedef struct tl_sql_session {
    char name[TL_JOB_NAME_SIZE];
    tl_connection *connection;
    uint64_t last_use;
    bool busy;
} tl_sql_session;

typedef enum tl_job_stop { TL_JOB_RUNS, TL_JOB_CANCELLED, TL_JOB_TIMED_OUT } tl_job_stop;

typedef struct tl_job {
    bool active;
    char id[TL_JOB_NAME_SIZE];
    int socket; /* the client's: when it closes, nobody wants the answer */
    int64_t deadline;
    _Atomic tl_job_stop stop;
    tl_sql_session *session; /* NULL if the connection is the job's own */
    tl_connection *connection;
} tl_job;

typedef struct tl_jobs {
    tl_dataset *dataset;
    const tl_server_options *options;
    pthread_mutex_t lock;   /* over all that follows */
    pthread_cond_t changed; /* a job began or ended, or the server is stopping */
    pthread_t watcher;
    bool watching;
    bool stopping;
    uint64_t uses;
    tl_job jobs[TL_MAX_JOBS];
    tl_sql_session sessions[TL_MAX_SESSIONS];
} tl_jobs;

/* In this order: start; cancel all, now and to come; free, once none is active. The last two accept all zero. */
tl_status tl_jobs_start(tl_jobs *jobs, tl_dataset *dataset, const tl_server_options *options, tl_error *error);
void tl_jobs_stop(tl_jobs *jobs);
void tl_jobs_free(tl_jobs *jobs);

/* `id` and `session` may be NULL. Waits while the session is in use. TL_ERROR_LIMIT if too much is running. */
tl_status tl_job_begin(tl_jobs *jobs, const char *id, const char *session, int socket, tl_job **job, tl_error *error);
void tl_job_end(tl_jobs *jobs, tl_job *job);

/* Passes on a status of the job's SQL, or fails if the job was stopped; says which limit a failure is due to. */
tl_status tl_job_check(const tl_jobs *jobs, const tl_job *job, tl_status status, tl_error *error);

/* Returns how many jobs have that id. */
size_t tl_jobs_cancel(tl_jobs *jobs, const char *id);

#endif
