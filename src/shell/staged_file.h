/* An output that is written beside its place and moved there later, so that several change together or not at all. */
#ifndef TL_SHELL_STAGED_FILE_H
#define TL_SHELL_STAGED_FILE_H

#include "base/replacement.h"
#include "base/text.h"

/* All zero is a file that is not staged. */
typedef struct tl_staged_file {
    const char *path;
    tl_text content;
    bool is_device;             /* or a pipe: it is written when it is committed */
    tl_replacement replacement; /* for the owner to discard in the end */
} tl_staged_file;

/* Does all that can fail for a reason that the user can mend. `path` and `content` must outlive the file. */
tl_status tl_stage_file(tl_memory *memory, const char *path, tl_text content, tl_staged_file *file, tl_error *error);

/* Whether it would replace the file at `path`, which may be the `target` of another. */
bool tl_staged_file_replaces(const tl_staged_file *file, const char *path);

tl_status tl_staged_file_commit(tl_memory *memory, tl_staged_file *file, tl_error *error);

#endif
