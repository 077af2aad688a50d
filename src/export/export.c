/* The formats, and the file that each is written to. */
#include "export/export.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const tl_export_format formats[] = {
    {".db", tl_export_database},        {".sqlite", tl_export_database},  {".json", tl_export_json},
    {".json.gz", tl_export_json, true}, {".pftrace", tl_export_perfetto}, {".pftrace.gz", tl_export_perfetto, true},
    {".folded", tl_export_folded},
};

tl_status tl_export_find_format(const char *path, const tl_export_format **format, tl_error *error) {
    tl_text name = tl_text_of(path);
    for (*format = formats; *format < formats + TL_COUNT(formats); ++*format) {
        size_t length = strlen((*format)->extension);
        if (name.length >= length &&
            tl_text_find_any_case(tl_text_after(name, name.length - length), (*format)->extension)) {
            return TL_OK;
        }
    }
    return tl_fail(
        error, TL_ERROR_USAGE,
        "the name gives no format; end it in .db, .sqlite, .json, .json.gz, .pftrace, .pftrace.gz or .folded");
}

tl_status tl_export_fail(const tl_export_job *job, int number) {
    return tl_fail(job->error, TL_ERROR_IO, "cannot write: %s", strerror(number));
}

static bool is_input(const tl_cache *cache, const struct stat *file) {
    for (size_t at = 0; at < cache->inputs.count; at++) {
        if (cache->inputs.items[at].device == file->st_dev && cache->inputs.items[at].inode == file->st_ino) {
            return true;
        }
    }
    return false;
}

/* Writing goes through a symbolic link, and keeps the permissions of the file that it replaces. */
static tl_status find_target(const tl_export_job *job, const char *path, char target[PATH_MAX], int *mode) {
    struct stat old;
    *mode = -1;
    if (stat(path, &old) != 0) {
        /* SQLite would take a relative name that begins with "file:" for a URI. */
        int length = snprintf(target, PATH_MAX, "%s%s", path[0] == '/' ? "" : "./", path);
        return length < PATH_MAX ? TL_OK : tl_export_fail(job, ENAMETOOLONG);
    }
    if (is_input(job->cache, &old)) {
        return tl_fail(job->error, TL_ERROR_USAGE, "this is one of the inputs; export to another name");
    }
    if (!S_ISREG(old.st_mode)) {
        return tl_fail(job->error, TL_ERROR_IO, "cannot write: it exists, and is not a regular file");
    }
    *mode = (int)(old.st_mode & 0777);
    return realpath(path, target) ? TL_OK : tl_export_fail(job, errno);
}

/* SQLite would replay the journal of the database that was here into the new one. */
static tl_status check_for_journal(const tl_export_job *job, const char *target) {
    static const char *const suffixes[] = {"-wal", "-journal"};
    for (size_t at = 0; at < TL_COUNT(suffixes); at++) {
        char journal[PATH_MAX + sizeof "-journal"];
        struct stat file;
        (void)snprintf(journal, sizeof journal, "%s%s", target, suffixes[at]);
        if (stat(journal, &file) == 0 && file.st_size > 0) {
            return tl_fail(job->error, TL_ERROR_IO,
                           "it has a %s file, so a program is using it or left it unfinished; close that program, or "
                           "export to another name",
                           suffixes[at]);
        }
    }
    return TL_OK;
}

static tl_status fill(const tl_export_job *job, const tl_export_format *format, int mode) {
    TL_TRY(format->write(job));
    if (mode >= 0) {
        (void)fchmod(job->descriptor, (mode_t)mode); /* not every file system has permissions */
    }
    /* Without this, a crash could leave the new name on a file whose content never reached the disk. */
    return fsync(job->descriptor) == 0 || errno == EINVAL ? TL_OK : tl_export_fail(job, errno);
}

tl_status tl_export_file(tl_export_job *job, const tl_export_format *format, const char *path) {
    char target[PATH_MAX];
    int mode;
    TL_TRY(find_target(job, path, target, &mode));
    TL_TRY(format->write == tl_export_database ? check_for_journal(job, target) : TL_OK);
    char temporary[PATH_MAX + 64];
    (void)snprintf(temporary, sizeof temporary, "%.*s/.tracelith-%016" PRIx64 ".tmp",
                   (int)(strrchr(target, '/') - target), target, tl_random_seed());
    job->descriptor = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode < 0 ? 0666 : 0600);
    if (job->descriptor < 0) {
        return tl_export_fail(job, errno);
    }
    job->temporary_path = temporary;
    job->gzip = format->gzip;
    tl_status status = fill(job, format, mode);
    if (close(job->descriptor) != 0 && status == TL_OK) {
        status = tl_export_fail(job, errno);
    }
    if (status == TL_OK && rename(temporary, target) != 0) {
        status = tl_export_fail(job, errno);
    }
    if (status != TL_OK) {
        unlink(temporary);
    }
    job->temporary_path = NULL;
    return status;
}
