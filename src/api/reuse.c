/* Loading with a cache folder. A folder that cannot take the image costs a warning, and no more. */
#include <errno.h>

#include "api/capture.h"
#include "api/handles.h"
#include "api/internal.h"
#include "parser/load/load.h"
#include "parser/trackers/draft/draft.h"

static tl_status warn_unkept(tl_dataset *dataset, int cause) {
    return cause == ENOMEM ? TL_ERROR_MEMORY
                           : tl_add_issue(&dataset->cache, TL_NONE, TL_SEVERITY_WARNING, "not_cached", cause != 0,
                                          "%s: the tables were not kept for the next run: %s", dataset->cache_folder,
                                          cause == EFBIG ? "they are larger than --cache-size, or than a file may be"
                                                         : strerror(cause));
}

static bool is_unchanged(tl_dataset *dataset, const char *const *paths, size_t path_count,
                         const tl_open_options *options) {
    tl_image_key now;
    return tl_image_key_of(&dataset->memory, paths, path_count, options, &now) &&
           memcmp(&now.content, &dataset->image_key.content, sizeof now.content) == 0;
}

static tl_status load(tl_dataset *dataset, const char *const *paths, size_t path_count, const tl_open_options *options,
                      tl_error *error) {
    TL_TRY(tl_load(&dataset->cache, dataset->threads, paths, path_count, options, error));
    return tl_apply_captures(&dataset->cache, dataset->threads, options, error);
}

tl_status tl_load_or_map(tl_dataset *dataset, const char *const *paths, size_t path_count,
                         const tl_open_options *options, tl_error *error) {
    if (!options->cache_folder) {
        return load(dataset, paths, path_count, options, error);
    }
    dataset->cache_folder = tl_strdup(&dataset->memory, options->cache_folder);
    if (!dataset->cache_folder) {
        return TL_ERROR_MEMORY;
    }
    tl_spill_init(&dataset->spill, dataset->cache_folder, dataset->memory.limit, dataset->threads.count);
    dataset->memory.spill = &dataset->spill;
    int cause = tl_image_make_folder(dataset->cache_folder);
    bool can_keep = !cause && tl_image_key_of(&dataset->memory, paths, path_count, options, &dataset->image_key);
    dataset->image_key.folder = can_keep ? dataset->cache_folder : NULL;
    TL_TRY(can_keep ? tl_image_borrow_tables(&dataset->image_key, &dataset->cache, &dataset->image) : TL_OK);
    if (dataset->image.bytes) {
        return TL_OK;
    }
    TL_TRY(load(dataset, paths, path_count, options, error));
    /* A profiler may still be writing. */
    can_keep = can_keep && is_unchanged(dataset, paths, path_count, options);
    cause = can_keep ? tl_image_write_tables(&dataset->image_key, &dataset->cache) : cause;
    dataset->image_key.folder = can_keep && !cause ? dataset->cache_folder : NULL;
    /* The loaded tables may fill the budget, which queries need. */
    return dataset->image_key.folder ? tl_image_borrow_tables(&dataset->image_key, &dataset->cache, &dataset->image)
                                     : warn_unkept(dataset, cause);
}

const tl_image_key *tl_dataset_image_key(const tl_dataset *dataset) {
    return dataset->image_key.folder ? &dataset->image_key : NULL;
}
