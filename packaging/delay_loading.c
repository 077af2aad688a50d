/*
 * Has the program load libarchive and libmicrohttpd when it first calls them. Most runs never do, and with the many
 * libraries that they bring, those two would be most of its start.
 *
 * These definitions take the place of the libraries' own, so the linker leaves the libraries out. One that is missing
 * here brings its library back, and test/cli/test_start.py fails.
 */
#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <microhttpd.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#define ARCHIVE "libarchive.so.13"
#define HTTP "libmicrohttpd.so.12"

/* Fails as the system's loader would have. */
static void *find(_Atomic(void *) *found, const char *library, const char *name) {
    if (!*found) {
        void *handle = dlopen(library, RTLD_LAZY);
        *found = handle ? dlsym(handle, name) : NULL;
    }
    if (!*found) {
        fprintf(stderr, "tracelith: cannot load a shared library: %s\n", dlerror());
        _exit(127);
    }
    return *found;
}

#define REAL(library, name)           \
    ((__typeof__(name) *)({           \
        static _Atomic(void *) found; \
        find(&found, library, #name); \
    }))

/* NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */
#define FORWARD(library, result, name, parameters, ...) \
    result name parameters {                            \
        return REAL(library, name)(__VA_ARGS__);        \
    }

/* clang-format off */
FORWARD(ARCHIVE, struct archive *, archive_read_new, (void), )
FORWARD(ARCHIVE, int, archive_read_support_filter_bzip2, (struct archive *a), a)
FORWARD(ARCHIVE, int, archive_read_support_filter_xz, (struct archive *a), a)
FORWARD(ARCHIVE, int, archive_read_support_format_raw, (struct archive *a), a)
FORWARD(ARCHIVE, int, archive_read_support_format_tar, (struct archive *a), a)
FORWARD(ARCHIVE, int, archive_read_support_format_zip_streamable, (struct archive *a), a)
FORWARD(ARCHIVE, int, archive_read_open,
        (struct archive *a, void *b, archive_open_callback *c, archive_read_callback *d, archive_close_callback *e),
        a, b, c, d, e)
FORWARD(ARCHIVE, int, archive_read_next_header, (struct archive *a, struct archive_entry **b), a, b)
FORWARD(ARCHIVE, la_ssize_t, archive_read_data, (struct archive *a, void *b, size_t c), a, b, c)
FORWARD(ARCHIVE, int, archive_read_free, (struct archive *a), a)
FORWARD(ARCHIVE, const char *, archive_error_string, (struct archive *a), a)
FORWARD(ARCHIVE, int, archive_filter_count, (struct archive *a), a)
FORWARD(ARCHIVE, int, archive_format, (struct archive *a), a)
FORWARD(ARCHIVE, mode_t, archive_entry_filetype, (struct archive_entry *a), a)
FORWARD(ARCHIVE, const char *, archive_entry_hardlink, (struct archive_entry *a), a)
FORWARD(ARCHIVE, const char *, archive_entry_pathname, (struct archive_entry *a), a)
FORWARD(ARCHIVE, const char *, archive_entry_pathname_utf8, (struct archive_entry *a), a)

FORWARD(HTTP, const union MHD_ConnectionInfo *, MHD_get_connection_info,
        (struct MHD_Connection *a, enum MHD_ConnectionInfoType b, ...), a, b)
FORWARD(HTTP, int, MHD_get_connection_values_n,
        (struct MHD_Connection *a, enum MHD_ValueKind b, MHD_KeyValueIteratorN c, void *d), a, b, c, d)
FORWARD(HTTP, const char *, MHD_lookup_connection_value,
        (struct MHD_Connection *a, enum MHD_ValueKind b, const char *c), a, b, c)
FORWARD(HTTP, struct MHD_Response *, MHD_create_response_from_buffer,
        (size_t a, void *b, enum MHD_ResponseMemoryMode c), a, b, c)
FORWARD(HTTP, struct MHD_Response *, MHD_create_response_from_callback,
        (uint64_t a, size_t b, MHD_ContentReaderCallback c, void *d, MHD_ContentReaderFreeCallback e), a, b, c, d, e)
FORWARD(HTTP, enum MHD_Result, MHD_add_response_header, (struct MHD_Response *a, const char *b, const char *c), a, b, c)
FORWARD(HTTP, enum MHD_Result, MHD_queue_response,
        (struct MHD_Connection *a, unsigned b, struct MHD_Response *c), a, b, c)
/* clang-format on */

void MHD_destroy_response(struct MHD_Response *response) {
    REAL(HTTP, MHD_destroy_response)(response);
}

void MHD_stop_daemon(struct MHD_Daemon *daemon) {
    REAL(HTTP, MHD_stop_daemon)(daemon);
}

struct MHD_Daemon *MHD_start_daemon(unsigned flags, uint16_t port, MHD_AcceptPolicyCallback accept, void *for_accept,
                                    MHD_AccessHandlerCallback answer, void *for_answer, ...) {
    va_list options;
    va_start(options, for_answer);
    struct MHD_Daemon *daemon =
        REAL(HTTP, MHD_start_daemon_va)(flags, port, accept, for_accept, answer, for_answer, options);
    va_end(options);
    return daemon;
}
/* NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */
