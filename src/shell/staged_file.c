#include "shell/staged_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "shell/writer.h"

static tl_status cannot_write(const tl_staged_file *file, int cause, tl_error *error) {
    return tl_fail(error, TL_ERROR_IO, "%s: cannot be written: %s", file->path, strerror(cause));
}

/* Closes `descriptor`. */
static tl_status write_content(tl_memory *memory, const tl_staged_file *file, int descriptor, tl_error *error) {
    tl_writer writer = tl_writer_open(memory, descriptor, file->path);
    tl_write(&writer, file->content.data, file->content.length);
    tl_status status = tl_writer_flush(&writer, error);
    tl_writer_free(&writer);
    return close(descriptor) != 0 && status == TL_OK ? cannot_write(file, errno, error) : status;
}

/* The file need not exist, but its folder must. */
static tl_status find_target(tl_memory *memory, tl_staged_file *file, tl_error *error) {
    char resolved[PATH_MAX];
    if (realpath(file->path, resolved)) {
        return tl_buffer_printf(memory, &file->target, "%s", resolved);
    }
    const char *slash = strrchr(file->path, '/');
    const char *name = slash ? slash + 1 : file->path;
    char folder[PATH_MAX];
    if (errno != ENOENT || !*name) {
        return cannot_write(file, errno, error);
    }
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - file->path), file->path);
    if (!realpath(folder, resolved)) {
        return cannot_write(file, errno, error);
    }
    return tl_buffer_printf(memory, &file->target, "%s/%s", resolved, name);
}

tl_status tl_stage_file(tl_memory *memory, const char *path, tl_text content, tl_staged_file *file, tl_error *error) {
    *file = (tl_staged_file){path, content};
    struct stat existing;
    bool exists = stat(path, &existing) == 0;
    if (exists && (S_ISDIR(existing.st_mode) || access(path, W_OK) != 0)) {
        return cannot_write(file, S_ISDIR(existing.st_mode) ? EISDIR : errno, error);
    }
    if (exists && !S_ISREG(existing.st_mode)) {
        return TL_OK;
    }
    TL_TRY(find_target(memory, file, error));
    const char *target = file->target.items;
    TL_TRY(tl_buffer_printf(memory, &file->temporary, "%.*s/.tracelith-%016" PRIx64,
                            (int)(strrchr(target, '/') - target), target, tl_random_seed()));
    int descriptor = open(file->temporary.items, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0) {
        file->temporary.count = 0;
        return cannot_write(file, errno, error);
    }
    if (exists) {
        fchmod(descriptor, existing.st_mode & 0777);
    }
    return write_content(memory, file, descriptor, error);
}

bool tl_staged_file_replaces(const tl_staged_file *file, const char *path) {
    char resolved[PATH_MAX];
    return file->target.count && strcmp(file->target.items, realpath(path, resolved) ? resolved : path) == 0;
}

tl_status tl_staged_file_commit(tl_memory *memory, tl_staged_file *file, tl_error *error) {
    if (file->target.count == 0) {
        int descriptor = open(file->path, O_WRONLY | O_CLOEXEC);
        return descriptor < 0 ? cannot_write(file, errno, error) : write_content(memory, file, descriptor, error);
    }
    if (rename(file->temporary.items, file->target.items) != 0) {
        return cannot_write(file, errno, error);
    }
    file->temporary.count = 0;
    return TL_OK;
}

void tl_staged_file_free(tl_staged_file *file) {
    if (file->temporary.count) {
        unlink(file->temporary.items);
    }
    TL_VECTOR_FREE(&file->target);
    TL_VECTOR_FREE(&file->temporary);
}
