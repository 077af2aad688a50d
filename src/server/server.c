/* HTTP: checks, bodies and answers. Each connection has a thread, so a slow query holds up no other request. */
#include <microhttpd.h>
#include <unistd.h>

#include "base/clock.h"
#include "page/files.h"
#include "page/index.h"
#include "page/routes.h"
#include "server/access.h"
#include "server/jobs.h"

enum {
    MOST_BODY_BYTES = 1 << 20,
    MOST_HEADER_BYTES = 256 << 10, /* with the URL, which may list thousands of tracks */
    MOST_CONNECTIONS = 256,
    IDLE_SECONDS = 60,
    STACK_BYTES = 8 << 20, /* SQLite recurses on deep expressions */
    BLOCK_BYTES = 64 << 10,
    HTTP_TOO_LARGE = 413, /* whose name differs between versions of libmicrohttpd */
};

struct tl_server {
    tl_memory *memory;
    tl_server_options options;
    tl_dataset *dataset;
    tl_text comparison;
    tl_access access;
    tl_timeline_index timeline;
    tl_jobs jobs;
    struct MHD_Daemon *daemon;
};

/* A request, and what only HTTP knows of it. */
typedef struct exchange {
    tl_request request; /* first, so that a route's request leads here */
    tl_jobs *jobs;
    struct MHD_Connection *http;
    tl_job *job;
    tl_status status; /* why its parameters or its body were not kept */
    size_t sent;
} exchange;

static exchange *exchange_of(tl_request *request) {
    return (exchange *)request;
}

static const char *const fixed_headers[][2] = {
    {"Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                                "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
                                "require-trusted-types-for 'script'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Referrer-Policy", "no-referrer"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cache-Control", "no-store"},
};

/* ---- SQL ---- */

static tl_status begin_job(tl_request *request, const char *session) {
    exchange *self = exchange_of(request);
    const union MHD_ConnectionInfo *info = MHD_get_connection_info(self->http, MHD_CONNECTION_INFO_CONNECTION_FD);
    tl_status status = tl_job_begin(self->jobs, tl_request_text(request, "job"), session, info ? info->connect_fd : -1,
                                    &self->job, &request->error);
    if (status == TL_ERROR_LIMIT) {
        request->http_status = MHD_HTTP_SERVICE_UNAVAILABLE;
    }
    request->connection = status == TL_OK ? self->job->connection : NULL;
    return status;
}

static tl_status check_job(tl_request *request, tl_status status) {
    return tl_job_check(exchange_of(request)->jobs, exchange_of(request)->job, status, &request->error);
}

static size_t cancel_jobs(tl_request *request, const char *job) {
    return tl_jobs_cancel(exchange_of(request)->jobs, job);
}

static const tl_sql_host sql_host = {begin_job, check_job, cancel_jobs, tl_now_ns};

static void end_sql(tl_request *request) {
    exchange *self = exchange_of(request);
    tl_finalize(request->statement);
    request->statement = NULL;
    request->connection = NULL;
    if (self->job) {
        tl_job_end(self->jobs, self->job);
        self->job = NULL;
    }
}

/* ---- Answers ---- */

static enum MHD_Result queue(tl_request *request, unsigned status, struct MHD_Response *response) {
    if (!response) {
        return MHD_NO;
    }
    const char *type = request->content_type ? request->content_type : "application/json";
    bool complete = MHD_add_response_header(response, "Content-Type", type) == MHD_YES;
    for (size_t i = 0; i < TL_COUNT(fixed_headers); i++) {
        complete &= MHD_add_response_header(response, fixed_headers[i][0], fixed_headers[i][1]) == MHD_YES;
    }
    if (status == MHD_HTTP_UNAUTHORIZED) {
        complete &= MHD_add_response_header(response, "WWW-Authenticate", "Bearer") == MHD_YES;
    }
    if (request->allowed_method) {
        complete &= MHD_add_response_header(response, "Allow", request->allowed_method) == MHD_YES;
    }
    enum MHD_Result result = complete ? MHD_queue_response(exchange_of(request)->http, status, response) : MHD_NO;
    MHD_destroy_response(response);
    return result;
}

/* The bytes must live as long as the request. */
static enum MHD_Result send_bytes(tl_request *request, unsigned status, const char *bytes, size_t size) {
    end_sql(request);
    return queue(request, status, MHD_create_response_from_buffer(size, (void *)bytes, MHD_RESPMEM_PERSISTENT));
}

static enum MHD_Result send_no_memory(tl_request *request) {
    static const char text[] = "{\"error\":\"the server is out of memory; see --max-memory\",\"kind\":\"memory\"}";
    return send_bytes(request, MHD_HTTP_SERVICE_UNAVAILABLE, text, strlen(text));
}

static enum MHD_Result send_error(tl_request *request, tl_status status) {
    /* A query that runs out says so. Memory that nobody speaks of is the server's own, and no fault of the client. */
    bool is_short = status == TL_ERROR_MEMORY && request->error.status != status;
    tl_output *out = &request->out;
    TL_VECTOR_FREE(&out->bytes);
    *out = (tl_output){request->memory};
    request->content_type = NULL;
    tl_out_open(out, NULL, '{');
    tl_request_write_error(request, status);
    tl_out_close(out, '}');
    if (is_short || out->status != TL_OK) {
        return send_no_memory(request);
    }
    return send_bytes(request, request->http_status ? request->http_status : MHD_HTTP_BAD_REQUEST, out->bytes.items,
                      out->bytes.count);
}

static ssize_t read_more(void *context, uint64_t position, char *block, size_t size) {
    (void)position;
    tl_request *request = context;
    tl_buffer *bytes = &request->out.bytes;
    size_t *sent = &exchange_of(request)->sent;
    while (*sent == bytes->count) {
        if (!request->more) {
            end_sql(request);
            return MHD_CONTENT_READER_END_OF_STREAM;
        }
        *sent = bytes->count = 0;
        if (request->more(request) != TL_OK) {
            return MHD_CONTENT_READER_END_WITH_ERROR;
        }
    }
    size = TL_MIN(size, bytes->count - *sent);
    memcpy(block, bytes->items + *sent, size);
    *sent += size;
    return (ssize_t)size;
}

static enum MHD_Result send_answer(tl_request *request) {
    if (request->more) {
        return queue(request, MHD_HTTP_OK,
                     MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES, read_more, request, NULL));
    }
    return send_bytes(request, MHD_HTTP_OK, request->out.bytes.items, request->out.bytes.count);
}

/* ---- Requests ---- */

static const char *header(tl_request *request, const char *name) {
    return MHD_lookup_connection_value(exchange_of(request)->http, MHD_HEADER_KIND, name);
}

static bool is_api(const char *path) {
    return tl_text_starts_with(tl_text_of(path), "/api/");
}

/* The page holds nothing of the trace, so only the API needs the token. */
static tl_status check_access(const tl_server *server, tl_request *request, const char *path) {
    const char *host = header(request, "Host");
    if (!tl_access_allows_host(&server->access, host)) {
        return TL_REFUSE(request, MHD_HTTP_FORBIDDEN, "the Host header does not name this server; see --host");
    }
    if (!tl_access_allows_origin(host, header(request, "Origin"))) {
        return TL_REFUSE(request, MHD_HTTP_FORBIDDEN, "requests from pages of another origin are refused");
    }
    if (is_api(path) && !tl_access_allows_authorization(&server->access, header(request, "Authorization"))) {
        return TL_REFUSE(request, MHD_HTTP_UNAUTHORIZED,
                         "the token is missing or wrong; it is in the URL that `tracelith serve` printed");
    }
    return TL_OK;
}

static tl_status check_body(tl_request *request) {
    if (exchange_of(request)->status == TL_ERROR_LIMIT) {
        request->http_status = HTTP_TOO_LARGE;
        return tl_fail(&request->error, TL_ERROR_LIMIT, "a request's body takes at most %d MiB", MOST_BODY_BYTES >> 20);
    }
    return exchange_of(request)->status;
}

static enum MHD_Result answer(tl_request *request, const char *method, const char *path) {
    if (strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0) {
        for (const tl_page_file *file = tl_page_files; file->path; file++) {
            if (strcmp(file->path, path) == 0) {
                request->content_type = file->content_type;
                return send_bytes(request, MHD_HTTP_OK, file->bytes, file->size);
            }
        }
        if (tl_page_missing && strcmp(path, "/") == 0) {
            request->content_type = "text/plain; charset=utf-8";
            return send_bytes(request, MHD_HTTP_OK, tl_page_missing, strlen(tl_page_missing));
        }
    }
    tl_status status = check_body(request);
    status = status == TL_OK ? tl_route(request, method, path) : status;
    return status == TL_OK ? send_answer(request) : send_error(request, status);
}

static enum MHD_Result on_parameter(void *context, enum MHD_ValueKind kind, const char *name, size_t name_length,
                                    const char *value, size_t value_length) {
    (void)kind;
    exchange *self = context;
    if (name_length || value) { /* a stray & is nothing */
        tl_parameter parameter = {{name, name_length}, {value, value_length}};
        self->status = TL_PUSH(self->request.memory, &self->request.parameters, parameter);
    }
    return self->status == TL_OK ? MHD_YES : MHD_NO;
}

/* Called once with the headers, then with each piece of the body, then once more. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *http, const char *path, const char *method,
                                  const char *version, const char *piece, size_t *piece_size, void **state) {
    (void)version;
    tl_server *server = context;
    exchange *self = *state;
    if (!self) {
        self = *state = tl_alloc(server->memory, 1, sizeof *self);
        if (!self) {
            exchange bare = {.http = http};
            return send_no_memory(&bare.request);
        }
        *self = (exchange){{server->memory, server->dataset, &server->timeline, &sql_host, server->comparison,
                            .out = {server->memory}},
                           &server->jobs,
                           http};
        tl_error_clear(&self->request.error);
        MHD_get_connection_values_n(http, MHD_GET_ARGUMENT_KIND, on_parameter, self);
        tl_status status = check_access(server, &self->request, path);
        return status == TL_OK ? MHD_YES : send_error(&self->request, status);
    }
    tl_request *request = &self->request;
    size_t size = *piece_size;
    if (!size) {
        return answer(request, method, path);
    }
    /* A body that cannot be kept is read and dropped, so that its sender gets to see the answer. */
    *piece_size = 0;
    if (self->status == TL_OK) {
        bool fits = size <= MOST_BODY_BYTES - request->body.count;
        self->status = fits ? tl_buffer_append(server->memory, &request->body, piece, size) : TL_ERROR_LIMIT;
    }
    return MHD_YES;
}

static void on_completed(void *context, struct MHD_Connection *http, void **state,
                         enum MHD_RequestTerminationCode reason) {
    (void)context;
    (void)http;
    (void)reason;
    tl_request *request = *state;
    if (request) {
        end_sql(request);
        tl_request_free(request);
        tl_free(request);
        *state = NULL;
    }
}

/* ---- The server ---- */

tl_status tl_server_create(tl_memory *memory, const tl_server_options *options, tl_server **server, tl_error *error) {
    tl_server *self = tl_alloc_zero(memory, 1, sizeof *self);
    if (!self) {
        return tl_error_complete(error, TL_ERROR_MEMORY);
    }
    self->memory = memory;
    self->options = *options;
    tl_status status = tl_access_open(&self->access, options, error);
    if (status != TL_OK) {
        tl_server_destroy(self);
        return status;
    }
    *server = self;
    return TL_OK;
}

void tl_server_set_comparison(tl_server *server, tl_text comparison) {
    server->comparison = comparison;
}

tl_status tl_server_start(tl_server *server, tl_dataset *dataset, tl_error *error) {
    server->dataset = dataset;
    TL_TRY(tl_index_dataset(server->memory, dataset, &server->timeline, error));
    TL_TRY(tl_jobs_start(&server->jobs, dataset, &server->options, error));
    /* clang-format off */
    server->daemon = MHD_start_daemon(
        MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, server->access.socket,
        MHD_OPTION_NOTIFY_COMPLETED, on_completed, NULL,
        MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MOST_HEADER_BYTES,
        MHD_OPTION_THREAD_STACK_SIZE, (size_t)STACK_BYTES,
        MHD_OPTION_END);
    /* clang-format on */
    if (!server->daemon) {
        return tl_fail(error, TL_ERROR_IO, "cannot start the HTTP server");
    }
    server->access.socket = -1; /* now the daemon's */
    return TL_OK;
}

void tl_server_destroy(tl_server *server) {
    if (!server) {
        return;
    }
    tl_jobs_stop(&server->jobs);
    if (server->daemon) {
        MHD_stop_daemon(server->daemon);
    }
    if (server->access.socket >= 0) {
        close(server->access.socket);
    }
    tl_jobs_free(&server->jobs);
    tl_timeline_index_free(&server->timeline);
    tl_free(server);
}

const char *tl_server_url(const tl_server *server) {
    return server->access.url;
}

bool tl_server_is_loopback(const tl_server *server) {
    return server->access.is_loopback;
}

const char *tl_server_missing_page(void) {
    return tl_page_missing;
}
