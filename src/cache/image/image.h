/*
 * Images: what a load has built, kept in a folder as files that the next run maps.
 *
 * An image is disposable, and no stored format. Its name comes from what was asked for: the paths, the options and the
 * build. Its header has a fingerprint of the inputs as they were, and lists its blocks. A small seal beside it guards
 * against damage. It says how the file system described the image when it was whole, which any write changes. It also
 * has a checksum, for what changes below the file system, as in a crash. Reading a large image would cost much of what
 * it saves, so that is compared once per boot. An image that fails any of these is ignored, and then replaced. The
 * seal's time is that of the last use.
 */
#ifndef TL_CACHE_IMAGE_IMAGE_H
#define TL_CACHE_IMAGE_IMAGE_H

#include "cache/cache.h"

typedef struct tl_fingerprint {
    uint64_t halves[2];
} tl_fingerprint;

typedef struct tl_image_key {
    const char *folder;
    uint64_t folder_limit; /* the most that its images may take together */
    tl_fingerprint name;
    tl_fingerprint content;
} tl_image_key;

/* ---- key.c ---- */

/* False for inputs that cannot be told again, such as a pipe. It waits a moment if one has only just changed. */
bool tl_image_key_of(tl_memory *memory, const char *const *paths, size_t path_count, const tl_open_options *options,
                     tl_image_key *key);

/* The key of something that is built from an image's tables, and holds only for that very image. */
tl_image_key tl_image_key_of_part(const tl_image_key *tables, const tl_cache *cache, const char *part);

/* ---- file.c ---- */

typedef struct tl_block {
    void *bytes;
    size_t size;
} tl_block;

/* All zero is none. */
typedef struct tl_image {
    char *bytes;
    size_t size;
    size_t block_count;
} tl_image;

/* Gives 0 or an errno; EFBIG if the image alone passes the folder's limit. Older images make room. */
int tl_image_write(const tl_image_key *key, const tl_block *blocks, size_t count);

/* False if there is no sound image with so many blocks. */
bool tl_image_map(const tl_image_key *key, size_t block_count, tl_image *image);
void tl_image_unmap(tl_image *image);

/* Read-only, and aligned for any cell. */
tl_block tl_image_block(const tl_image *image, size_t number);

/* Lets this process write to a block, which changes no file. */
bool tl_image_unlock(tl_block block);

/* ---- folder.c ---- */

#define TL_IMAGE_SUFFIX ".image"
#define TL_SEAL_SUFFIX ".seal"

/* Makes the folder and its parents, for their owner alone. Gives 0 or an errno. */
int tl_image_make_folder(const char *folder);

/* Removes the least recently used images until `size` more bytes fit, and what interrupted writers left. */
void tl_image_make_room(const tl_image_key *key, uint64_t size);

/* ---- tables.c ---- */

/* Gives 0 or an errno. */
int tl_image_write_tables(const tl_image_key *key, const tl_cache *cache);

/* Has a cache and its pools give up what they hold, and borrow all from an image. If there is no sound one, they stay
 * as they are, and `image` stays empty. */
tl_status tl_image_borrow_tables(const tl_image_key *key, tl_cache *cache, tl_image *image);

#endif
