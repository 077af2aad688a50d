#include "parser/readers/input/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "parser/readers/deflate/inflater.h"
#include "parser/readers/input/decoder.h"

/* Bytes that one stage has produced and the next has not taken yet. */
typedef struct stash {
    tl_text left;
    char bytes[TL_HEAD_SIZE + TL_PADDING];
} stash;

/* The stages: the file, then `decoder` if it is compressed, then a conversion if it is UTF-16. */
struct tl_input {
    tl_memory *memory;
    const char *path;
    tl_error *error;
    tl_input_watcher watcher;
    tl_input_source source; /* or else ... */
    int descriptor;
    bool is_regular;
    bool plain;
    uint64_t size;
    bool has_byte_order_mark;
    bool file_ended;
    uint64_t position; /* in the file */
    tl_decoder *decoder;
    tl_inflater *inflater; /* for a large gzip file */
    bool inflates;         /* until `decoder` takes over */
    bool between_members;
    bool decoder_ended;
    bool converts;
    bool is_little_endian;
    char converted[4]; /* the latest character */
    tl_text converted_left;
    uint64_t unpacked;
    const char *damage;
    tl_text head;
    stash packed, wide, first;
};

static size_t take(tl_text *from, char *buffer, size_t size) {
    size_t count = TL_MIN(from->length, size);
    if (count) {
        memcpy(buffer, from->data, count);
        *from = tl_text_after(*from, count);
    }
    return count;
}

static tl_status fail_with_errno(const tl_input *self) {
    return tl_fail(self->error, TL_ERROR_IO, "cannot read it: %s", strerror(errno));
}

tl_status tl_input_advance(const tl_input *input, uint64_t bytes) {
    return !input->watcher.advance || input->watcher.advance(input->watcher.context, bytes) ? TL_OK
                                                                                            : TL_ERROR_CANCELLED;
}

static tl_status read_source(tl_input *self, char *buffer, size_t size, size_t *count) {
    /* A source that fails gives nothing of that read, so each asks for little. */
    enum { STEP = 4096 };
    for (*count = 0; *count < size && !self->file_ended;) {
        size_t got;
        TL_TRY(
            self->source.read(self->source.context, buffer + *count, TL_MIN(size - *count, STEP), &got, &self->damage));
        self->file_ended = got == 0;
        *count += got;
    }
    return TL_OK;
}

static tl_status read_file(tl_input *self, char *buffer, size_t size, size_t *count) {
    if (self->source.read) {
        return read_source(self, buffer, size, count);
    }
    for (*count = 0; *count < size && !self->file_ended;) {
        size_t wanted = TL_MIN(size - *count, (size_t)1 << 30);
        ssize_t got = self->is_regular ? pread(self->descriptor, buffer + *count, wanted, (off_t)self->position)
                                       : read(self->descriptor, buffer + *count, wanted);
        if (got < 0 && errno != EINTR) {
            return fail_with_errno(self);
        }
        self->file_ended = got == 0;
        *count += (size_t)TL_MAX(got, 0);
        self->position += (size_t)TL_MAX(got, 0);
        TL_TRY(tl_input_advance(self, (uint64_t)TL_MAX(got, 0)));
    }
    return TL_OK;
}

static tl_status decode_some(tl_input *self, char *buffer, size_t size, size_t *count) {
    tl_text *packed = &self->packed.left;
    if (!packed->length) {
        packed->data = self->packed.bytes;
        TL_TRY(read_file(self, self->packed.bytes, TL_HEAD_SIZE, &packed->length));
    }
    while (self->between_members && packed->length && !packed->data[0]) {
        *packed = tl_text_after(*packed, 1); /* archives are padded with zeros */
    }
    bool starved = !packed->length;
    if (starved && self->between_members) {
        self->decoder_ended = self->file_ended;
        return TL_OK;
    }
    size_t written = 0;
    tl_decoded result = tl_decode(self->decoder, packed, buffer, TL_MIN(size, (size_t)1 << 30), &written);
    *count += written;
    self->between_members = result == TL_DECODED_MEMBER;
    if (result == TL_DECODED_CORRUPT || (result == TL_DECODED_SOME && starved && !written)) {
        self->damage =
            result == TL_DECODED_CORRUPT ? "its compressed data is corrupt" : "its compressed data is cut off";
        self->decoder_ended = true;
    }
    return result == TL_DECODED_NO_MEMORY ? TL_ERROR_MEMORY : TL_OK;
}

#ifdef TL_HAVE_ISAL
static tl_status read_packed_at(const void *input, uint64_t offset, void *buffer, size_t size) {
    return tl_input_read_at(input, offset, buffer, size);
}

static tl_status start_inflater(tl_input *self) {
    enum { SEGMENT_SIZE = 256 * 1024 }; /* about five of zlib's blocks */
    size_t start = self->is_regular ? tl_decoder_header_size(self->decoder, self->head) : 0;
    tl_deflate_file file = {read_packed_at, self, start, self->size};
    TL_TRY(start ? tl_inflater_new(self->memory, file, SEGMENT_SIZE, &self->inflater) : TL_OK);
    self->inflates = self->inflater;
    return TL_OK;
}

static tl_status inflate_some(tl_input *self, char *buffer, size_t size, size_t *count) {
    *count = tl_inflate(self->inflater, buffer, size);
    tl_decoder_count(self->decoder, (tl_text){buffer, *count});
    uint64_t bit = tl_inflater_position(self->inflater);
    if (*count < size) {
        self->inflates = false;
        self->packed.left = tl_text_after(self->packed.left, TL_MIN(bit / 8, self->packed.left.length));
        tl_decoder_take_over(self->decoder, tl_inflater_window(self->inflater), bit % 8);
    }
    uint64_t passed = bit / 8 - TL_MIN(bit / 8, self->position);
    self->position += passed;
    return passed ? tl_input_advance(self, passed) : TL_OK;
}
#endif

void tl_input_help(const tl_input *input) {
    if (input->inflater) {
        tl_inflater_help(input->inflater);
    }
}

static tl_status read_unpacked(tl_input *self, char *buffer, size_t size, size_t *count) {
    if (!self->decoder) {
        return read_file(self, buffer, size, count);
    }
    *count = 0;
#ifdef TL_HAVE_ISAL
    TL_TRY(self->inflates ? inflate_some(self, buffer, size, count) : TL_OK);
#endif
    while (*count < size && !self->decoder_ended) {
        TL_TRY(decode_some(self, buffer + *count, size - *count, count));
    }
    return TL_OK;
}

static uint32_t wide_unit(const tl_input *self, size_t place) {
    const unsigned char *bytes = (const unsigned char *)self->wide.left.data + 2 * place;
    return (uint32_t)bytes[self->is_little_endian] << 8 | bytes[!self->is_little_endian];
}

/* Converts one character; false if the text ends or breaks. iconv would need the system's modules, which a statically
 * linked program cannot load. */
static bool convert_character(tl_input *self) {
    tl_text *wide = &self->wide.left;
    uint32_t first = wide->length >= 2 ? wide_unit(self, 0) : 0xdc00;
    uint32_t second = wide->length >= 4 ? wide_unit(self, 1) : 0;
    bool is_pair = (first & 0xfc00) == 0xd800 && (second & 0xfc00) == 0xdc00;
    if (!is_pair && (first & 0xf800) == 0xd800) {
        self->damage = wide->length && !self->damage ? "its UTF-16 text is broken" : self->damage;
        return false;
    }
    uint32_t code_point = is_pair ? 0x10000 + ((first & 0x3ff) << 10 | (second & 0x3ff)) : first;
    self->converted_left = (tl_text){self->converted, tl_utf8_encode(code_point, self->converted)};
    *wide = tl_text_after(*wide, is_pair ? 4 : 2);
    return true;
}

static tl_status read_converted(tl_input *self, char *buffer, size_t size, size_t *count) {
    tl_text *wide = &self->wide.left;
    for (*count = 0; (*count += take(&self->converted_left, buffer + *count, size - *count)) < size;) {
        if (wide->length < 4) {
            size_t more = 0;
            wide->data = memmove(self->wide.bytes, wide->data, wide->length);
            TL_TRY(read_unpacked(self, self->wide.bytes + wide->length, TL_HEAD_SIZE - wide->length, &more));
            wide->length += more;
        }
        if (!convert_character(self)) {
            break;
        }
    }
    return TL_OK;
}

static tl_status read_stream(tl_input *self, char *buffer, size_t size, size_t *count) {
    TL_TRY(self->converts ? read_converted(self, buffer, size, count) : read_unpacked(self, buffer, size, count));
    self->unpacked += *count;
    return TL_OK;
}

/* Hands the first bytes to a further stage, and reads them again through it. */
static tl_status restart_through(tl_input *self, stash *stage) {
    stage->left = (tl_text){memcpy(stage->bytes, self->head.data, self->head.length), self->head.length};
    self->unpacked = 0;
    return read_stream(self, self->first.bytes, TL_HEAD_SIZE, &self->head.length);
}

static tl_status read_head(tl_input *self) {
    self->head.data = self->first.bytes;
    TL_TRY(read_stream(self, self->first.bytes, TL_HEAD_SIZE, &self->head.length));
    tl_compression compression = tl_compression_of(self->head);
    if (compression != TL_UNCOMPRESSED) {
        /* ISA-L may swallow the start of a zlib stream that follows another. */
        self->decoder = tl_decoder_new(self->memory, compression, self->plain || compression == TL_ZLIB);
        TL_TRY(self->decoder ? TL_OK : TL_ERROR_MEMORY);
#ifdef TL_HAVE_ISAL
        TL_TRY(start_inflater(self));
#endif
        TL_TRY(restart_through(self, &self->packed));
    }
    self->is_little_endian = tl_text_starts_with(self->head, "\xff\xfe");
    self->converts = self->is_little_endian || tl_text_starts_with(self->head, "\xfe\xff");
    TL_TRY(self->converts ? restart_through(self, &self->wide) : TL_OK);
    memset(self->first.bytes + self->head.length, 0, TL_PADDING);
    self->has_byte_order_mark = tl_text_starts_with(self->head, "\xef\xbb\xbf");
    self->head = tl_text_after(self->head, self->has_byte_order_mark ? 3 : 0);
    self->first.left = self->head;
    return TL_OK;
}

static tl_status open_file(tl_input *self) {
    bool is_standard_input = strcmp(self->path, "-") == 0;
    self->descriptor =
        is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(self->path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (self->descriptor < 0 && errno == ENOENT) {
        return tl_fail(self->error, TL_ERROR_IO, "%s",
                       lstat(self->path, &status) == 0 ? "this link leads nowhere"
                                                       : "there is no such file; check the path");
    }
    if (self->descriptor < 0 || fstat(self->descriptor, &status) != 0) {
        return fail_with_errno(self);
    }
    self->is_regular = S_ISREG(status.st_mode) && !is_standard_input;
    self->size = (uint64_t)status.st_size;
    return TL_OK;
}

static tl_status open_input(tl_memory *memory, const char *path, bool plain, tl_input_watcher watcher,
                            tl_input_source source, tl_input **input, tl_error *error) {
    *input = NULL;
    tl_input *self = tl_alloc(memory, 1, sizeof *self);
    if (!self) {
        return TL_ERROR_MEMORY;
    }
    memset(self, 0, offsetof(tl_input, packed));
    self->memory = memory;
    self->path = path;
    self->error = error;
    self->watcher = watcher;
    self->plain = plain;
    self->source = source;
    self->descriptor = -1;
    tl_status status = source.read ? TL_OK : open_file(self);
    if (status == TL_OK) {
        status = read_head(self);
    }
    if (status != TL_OK) {
        tl_input_close(self);
        return status;
    }
    *input = self;
    return TL_OK;
}

tl_status tl_input_open(tl_memory *memory, const char *path, bool plain, tl_input_watcher watcher, tl_input **input,
                        tl_error *error) {
    return open_input(memory, path, plain, watcher, (tl_input_source){0}, input, error);
}

tl_status tl_input_open_source(tl_memory *memory, const char *path, bool plain, tl_input_source source,
                               tl_input **input, tl_error *error) {
    return open_input(memory, path, plain, (tl_input_watcher){0}, source, input, error);
}

void tl_input_close(tl_input *input) {
    if (!input) {
        return;
    }
    if (input->descriptor >= 0) {
        close(input->descriptor);
    }
    tl_inflater_free(input->inflater);
    tl_decoder_free(input->decoder);
    tl_free(input);
}

const char *tl_input_path(const tl_input *input) {
    return input->path;
}

tl_text tl_input_head(const tl_input *input) {
    return input->head;
}

bool tl_input_head_is_whole(const tl_input *input) {
    return input->head.data + input->head.length < input->first.bytes + TL_HEAD_SIZE;
}

tl_status tl_input_read(tl_input *input, void *buffer, size_t size, size_t *count) {
    size_t from_head = take(&input->first.left, buffer, size);
    TL_TRY(read_stream(input, (char *)buffer + from_head, size - from_head, count));
    *count += from_head;
    return TL_OK;
}

tl_status tl_input_read_all(tl_input *input, tl_buffer *bytes) {
    for (size_t wanted = 0, count = 0; count == wanted; bytes->count += count) {
        TL_TRY(TL_RESERVE(input->memory, bytes, TL_HEAD_SIZE + TL_PADDING));
        wanted = bytes->capacity - bytes->count - TL_PADDING;
        TL_TRY(tl_input_read(input, bytes->items + bytes->count, wanted, &count));
    }
    memset(bytes->items + bytes->count, 0, TL_PADDING);
    return TL_OK;
}

bool tl_input_file(const tl_input *input, int *descriptor, uint64_t *size) {
    *descriptor = input->descriptor;
    *size = input->size;
    return input->is_regular && !input->decoder && !input->has_byte_order_mark;
}

tl_status tl_input_read_at(const tl_input *input, uint64_t offset, void *buffer, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(input->descriptor, (char *)buffer + done, size - done, (off_t)(offset + done));
        if (got == 0 || (got < 0 && errno != EINTR)) {
            return TL_ERROR_IO;
        }
        done += got > 0 ? (size_t)got : 0;
    }
    return TL_OK;
}

/* The size of a file that the kernel makes up, such as a live trace, says nothing. */
bool tl_input_take_rest(tl_input *input, tl_file_span *span) {
    bool has_its_size = input->file_ended ? input->position == input->size : input->position <= input->size;
    if (!input->is_regular || input->decoder || input->converts || !has_its_size) {
        return false;
    }
    *span = (tl_file_span){input->position - input->first.left.length, input->position, input->size};
    input->first.left.length = 0;
    input->unpacked = input->position = input->size;
    input->file_ended = true;
    return true;
}

bool tl_input_is_slow(const tl_input *input) {
    return (input->decoder && !input->inflates) || input->source.read;
}

const char *tl_input_damage(const tl_input *input, uint64_t *offset) {
    *offset = input->unpacked;
    return input->damage;
}
