/* An image's file: a header, the place of each block, and the blocks. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/replacement.h"
#include "cache/image/image.h"

enum {
    ALIGNMENT = 64,
    PIECE = 1 << 16,       /* is summed while the CPU has it in its cache */
    LARGE_PIECE = 1 << 20, /* for writing, where each call costs more */
    SMALL_IMAGE = 1 << 24, /* takes a few milliseconds to check */
};

typedef struct header {
    tl_fingerprint name;
    tl_fingerprint content;
    uint64_t block_count;
} header;

typedef struct place {
    uint64_t offset;
    uint64_t size;
} place;

/* Any write to a file sets both its times. An image's time of modification is 0, so even one within the same tick
 * shows. */
typedef struct identity {
    int64_t inode, size, modified, changed_seconds, changed_nanoseconds;
} identity;

/* The kernel's random name for this run of this machine. Empty if it is not known. */
typedef struct boot {
    char id[40];
} boot;

typedef struct seal {
    identity file;
    uint64_t checksum; /* CRC-32 of all its bytes */
    boot checked;      /* in which they were written, or last found right */
} seal;

static identity identity_of(const struct stat *status) {
    return (identity){(int64_t)status->st_ino, status->st_size, status->st_mtim.tv_sec, status->st_ctim.tv_sec,
                      status->st_ctim.tv_nsec};
}

static boot this_boot(void) {
    boot found = {0};
    int descriptor = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        found = read(descriptor, found.id, sizeof found.id) > 0 ? found : (boot){0};
        close(descriptor);
    }
    return found;
}

static bool name_file(const tl_image_key *key, const char *suffix, char path[PATH_MAX]) {
    return snprintf(path, PATH_MAX, "%s/%016" PRIx64 "%016" PRIx64 "%s", key->folder, key->name.halves[0],
                    key->name.halves[1], suffix) < PATH_MAX;
}

/* ---- Writing ---- */

typedef struct writer {
    int descriptor;
    int cause; /* the first errno */
    uint64_t size;
    uLong checksum;
} writer;

static void append(writer *self, const void *bytes, size_t size) {
    for (size_t done = 0; done < size && !self->cause;) {
        const Bytef *next = (const Bytef *)bytes + done;
        ssize_t count = write(self->descriptor, next, TL_MIN(size - done, (size_t)LARGE_PIECE));
        if (count >= 0) {
            self->checksum = crc32_z(self->checksum, next, (size_t)count);
            done += (size_t)count;
        } else if (errno != EINTR) {
            self->cause = errno;
        }
    }
    self->size += size;
}

static uint64_t aligned(uint64_t offset) {
    return (offset + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static uint64_t size_of(const tl_block *blocks, size_t count) {
    uint64_t size = sizeof(header) + count * sizeof(place);
    for (size_t block = 0; block < count; block++) {
        size = aligned(size) + blocks[block].size;
    }
    return size;
}

static int write_blocks(writer *out, const tl_image_key *key, const tl_block *blocks, size_t count) {
    static const char padding[ALIGNMENT];
    append(out, &(header){key->name, key->content, count}, sizeof(header));
    place at = {sizeof(header) + count * sizeof(place), 0};
    for (size_t block = 0; block < count; block++) {
        at = (place){aligned(at.offset + at.size), blocks[block].size};
        append(out, &at, sizeof at);
    }
    for (size_t block = 0; block < count; block++) {
        append(out, padding, aligned(out->size) - out->size);
        append(out, blocks[block].bytes, blocks[block].size);
    }
    return out->cause || futimens(out->descriptor, (struct timespec[2]){{0}, {0}}) == 0 ? out->cause : errno;
}

/* Whatever has the name goes first: it may be a link, which must not be followed. */
static int begin_file(tl_replacement *file, const tl_image_key *key, const char *suffix) {
    char path[PATH_MAX];
    if (!name_file(key, suffix, path)) {
        return ENAMETOOLONG;
    }
    unlink(path);
    return tl_replacement_open_private(file, path);
}

static int end_file(tl_replacement *file) {
    int cause = tl_replacement_close(file);
    return cause ? cause : tl_replacement_commit(file);
}

static int write_seal(const tl_image_key *key, const seal *whole) {
    tl_replacement file = {0};
    int cause = begin_file(&file, key, TL_SEAL_SUFFIX);
    writer out = {file.descriptor, cause};
    append(&out, whole, sizeof *whole);
    cause = out.cause ? out.cause : end_file(&file);
    tl_replacement_discard(&file);
    return cause;
}

/* Of two runs that write at once, one's seal may end up beside the other's image. That only costs a later load. */
int tl_image_write(const tl_image_key *key, const tl_block *blocks, size_t count) {
    if (size_of(blocks, count) > key->folder_limit) {
        return EFBIG;
    }
    tl_replacement file = {0};
    struct stat status;
    int cause = begin_file(&file, key, TL_IMAGE_SUFFIX);
    tl_image_make_room(key, size_of(blocks, count));
    writer out = {file.descriptor};
    cause = cause ? cause : write_blocks(&out, key, blocks, count);
    cause = cause ? cause : end_file(&file);
    tl_replacement_discard(&file);
    if (cause || stat(file.target, &status) != 0) {
        return cause == 0 && errno == ENOENT ? 0 : cause ? cause : errno;
    }
    return write_seal(key, &(seal){identity_of(&status), out.checksum, this_boot()});
}

/* ---- Reading ---- */

/* -1 unless it is a file that only this user can have written. */
static int open_own(const tl_image_key *key, const char *suffix, struct stat *status) {
    char path[PATH_MAX];
    int descriptor = name_file(key, suffix, path) ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
    if (descriptor >= 0 && (fstat(descriptor, status) != 0 || !S_ISREG(status->st_mode) ||
                            status->st_uid != geteuid() || (status->st_mode & (S_IWGRP | S_IWOTH)))) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

static bool read_seal(const tl_image_key *key, seal *found) {
    struct stat status;
    int descriptor = open_own(key, TL_SEAL_SUFFIX, &status);
    if (descriptor < 0) {
        return false;
    }
    bool is_whole = status.st_size == sizeof *found && read(descriptor, found, sizeof *found) == sizeof *found;
    futimens(descriptor, NULL);
    close(descriptor);
    return is_whole;
}

/* Reading adds no pages to the process, and a sector that cannot be read is an error and not a signal. */
static bool has_checksum(int descriptor, uint64_t expected) {
    Bytef piece[PIECE];
    uLong checksum = 0;
    ssize_t count;
    while ((count = read(descriptor, piece, sizeof piece)) > 0 || (count < 0 && errno == EINTR)) {
        checksum = crc32_z(checksum, piece, count > 0 ? (size_t)count : 0);
    }
    return count == 0 && checksum == expected;
}

static bool is_undamaged(const tl_image_key *key, int descriptor, const struct stat *status) {
    seal found;
    identity file = identity_of(status);
    if (!read_seal(key, &found) || memcmp(&found.file, &file, sizeof file) != 0 || file.modified) {
        return false;
    }
    boot now = this_boot();
    bool is_checked = *now.id && memcmp(&found.checked, &now, sizeof now) == 0;
    if ((!is_checked || file.size <= SMALL_IMAGE) && !has_checksum(descriptor, found.checksum)) {
        return false;
    }
    if (!is_checked) {
        (void)write_seal(key, &(seal){file, found.checksum, now});
    }
    return true;
}

static const place *places_of(const tl_image *image) {
    return (const place *)(const void *)(image->bytes + sizeof(header));
}

static bool is_sound(const tl_image_key *key, const tl_image *image) {
    const header expected = {key->name, key->content, image->block_count};
    bool is_right = image->size >= sizeof expected + image->block_count * sizeof(place) &&
                    memcmp(image->bytes, &expected, sizeof expected) == 0;
    for (const place *at = places_of(image); is_right && at < places_of(image) + image->block_count; at++) {
        is_right = at->offset % ALIGNMENT == 0 && at->offset <= image->size && at->size <= image->size - at->offset;
    }
    return is_right;
}

bool tl_image_map(const tl_image_key *key, size_t block_count, tl_image *image) {
    struct stat status;
    int descriptor = open_own(key, TL_IMAGE_SUFFIX, &status);
    *image = (tl_image){0};
    if (descriptor < 0) {
        return false;
    }
    void *bytes = is_undamaged(key, descriptor, &status)
                      ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0)
                      : MAP_FAILED;
    close(descriptor);
    if (bytes != MAP_FAILED) {
        *image = (tl_image){bytes, (size_t)status.st_size, block_count};
    }
    if (image->bytes && !is_sound(key, image)) {
        tl_image_unmap(image);
    }
    return image->bytes;
}

void tl_image_unmap(tl_image *image) {
    if (image->bytes) {
        munmap(image->bytes, image->size);
    }
    *image = (tl_image){0};
}

tl_block tl_image_block(const tl_image *image, size_t number) {
    return (tl_block){image->bytes + places_of(image)[number].offset, places_of(image)[number].size};
}

bool tl_image_unlock(tl_block block) {
    size_t into_page = (uintptr_t)block.bytes % (size_t)sysconf(_SC_PAGESIZE);
    return mprotect((char *)block.bytes - into_page, block.size + into_page, PROT_READ | PROT_WRITE) == 0;
}
