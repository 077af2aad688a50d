#include "parser/readers/deflate/inflater.h"

#include <pthread.h>

#include "base/simd.h"
#include "parser/readers/deflate/tokens.h"

/* Decoding takes half as long again as expanding, so a few batches at a time keep the reader busy. */
enum { BATCHES = 3 };

/* Text has about one token for two bytes. A lane that has no room for its tokens ends the chain. */
enum { TOKENS_PER_BYTE = 2 };

typedef struct batch {
    tl_lane lanes[TL_LANES];
    uint8_t *bytes; /* its segments, and one more for the last block to end in */
    tl_token *tokens;
    bool is_decoded;
} batch;

struct tl_inflater {
    tl_deflate_file file;
    size_t segment_size;
    size_t pages; /* of tokens, for each lane */
    batch batches[BATCHES];
    pthread_mutex_t lock;
    pthread_cond_t decoded;
    /* Under the lock. Batches are numbered through the file: released <= claimed <= batch_count. */
    uint64_t released, claimed, batch_count;
    /* The reader's own. */
    uint64_t next_segment;
    uint64_t position;
    size_t taken, token_count; /* in the lane of the segment before `next_segment` */
    bool has_stopped;
    /* Output goes straight to the caller, but for the start of each call, whose window is here, and its end. */
    size_t given, staged;
    char stage[2 * TL_WINDOW_SIZE + TL_EXPANSION_SLACK];
};

uint64_t tl_inflater_position(const tl_inflater *inflater) {
    return inflater->position;
}

tl_text tl_inflater_window(const tl_inflater *inflater) {
    size_t size = inflater->position > inflater->file.start * 8 ? TL_WINDOW_SIZE : 0;
    return (tl_text){inflater->stage + inflater->staged - size, size};
}

/* ---- Decoding, on any thread ---- */

static uint64_t offset_of(const tl_inflater *self, uint64_t number) {
    return self->file.start + number * TL_LANES * self->segment_size;
}

/* A file that cannot be read has no lanes. The library's reads will say why. */
static void decode(tl_inflater *self, uint64_t number) {
    batch *one = &self->batches[number % BATCHES];
    uint64_t offset = offset_of(self, number);
    size_t size = (size_t)TL_MIN(self->file.size - offset, (TL_LANES + 1) * self->segment_size);
    size = self->file.read_at(self->file.context, offset, one->bytes, size) == TL_OK ? size : 0;
    memset(one->bytes + size, 0, TL_HEADER_PADDING);
    for (size_t lane = 0; lane < TL_LANES; lane++) {
        size_t from = lane * self->segment_size;
        size_t to = from + self->segment_size;
        one->lanes[lane] = (tl_lane){number || lane ? tl_find_block(one->bytes, from, TL_MIN(to, size)) : 0, to * 8};
    }
    tl_decode_lanes(one->bytes, size, one->lanes, one->tokens, self->pages);
    if (!number && !tl_lane_stands_alone(one->tokens, one->lanes[0].token_count)) {
        one->lanes[0].start = SIZE_MAX;
    }
}

/* Entered and left with the lock held. */
static bool try_decode(tl_inflater *self) {
    if (self->claimed >= TL_MIN(self->released + BATCHES, self->batch_count)) {
        return false;
    }
    uint64_t number = self->claimed++;
    pthread_mutex_unlock(&self->lock);
    decode(self, number);
    pthread_mutex_lock(&self->lock);
    self->batches[number % BATCHES].is_decoded = true;
    pthread_cond_signal(&self->decoded);
    return true;
}

void tl_inflater_help(tl_inflater *inflater) {
    pthread_mutex_lock(&inflater->lock);
    try_decode(inflater);
    pthread_mutex_unlock(&inflater->lock);
}

/* ---- Reading ---- */

/* Lets go of the batch before, and waits for this one. False if the file has no such batch. */
static bool enter_batch(tl_inflater *self, uint64_t number) {
    pthread_mutex_lock(&self->lock);
    if (number) {
        self->batches[self->released++ % BATCHES].is_decoded = false;
    }
    bool exists = number < self->batch_count;
    while (exists && !self->batches[number % BATCHES].is_decoded) {
        if (!try_decode(self)) {
            pthread_cond_wait(&self->decoded, &self->lock);
        }
    }
    pthread_mutex_unlock(&self->lock);
    return exists;
}

static void stop(tl_inflater *self) {
    pthread_mutex_lock(&self->lock);
    self->batch_count = self->claimed;
    pthread_mutex_unlock(&self->lock);
    self->has_stopped = true;
}

/* Takes the next lane of the chain. A segment that the last lane has passed through has none. */
static void next_segment(tl_inflater *self) {
    uint64_t number = self->next_segment / TL_LANES;
    size_t place = self->next_segment++ % TL_LANES;
    if (!place && !enter_batch(self, number)) {
        stop(self);
        return;
    }
    const tl_lane *lane = &self->batches[number % BATCHES].lanes[place];
    uint64_t first_bit = offset_of(self, number) * 8;
    if (lane->start != SIZE_MAX && first_bit + lane->start == self->position) {
        self->position = first_bit + lane->end;
        self->taken = 0;
        self->token_count = lane->token_count;
    } else if (self->position < first_bit + lane->goal) {
        stop(self);
    }
}

/* Gives the end of the output, which is before `goal` only if the chain has ended. */
static char *expand(tl_inflater *self, char *output, const char *goal) {
    while (output < goal && !self->has_stopped) {
        if (self->taken == self->token_count) {
            next_segment(self);
            continue;
        }
        uint64_t segment = self->next_segment - 1;
        const tl_token *tokens = self->batches[segment / TL_LANES % BATCHES].tokens;
        size_t count = TL_MIN(self->token_count - self->taken, TL_TOKENS_PER_PAGE - self->taken % TL_TOKENS_PER_PAGE);
        self->taken += tl_expand_tokens(tokens + tl_token_place(segment % TL_LANES, self->taken), count, &output, goal);
    }
    return output;
}

static void restart_stage(tl_inflater *self, const char *window_end) {
    memmove(self->stage, window_end - TL_WINDOW_SIZE, TL_WINDOW_SIZE);
    self->given = self->staged = TL_WINDOW_SIZE;
}

size_t tl_inflate(tl_inflater *inflater, char *output, size_t size) {
    enum { STAGE_END = 2 * TL_WINDOW_SIZE };
    size_t done = 0;
    while (done < size && (inflater->given < inflater->staged || !inflater->has_stopped)) {
        char *stage_end = inflater->stage + inflater->staged;
        if (inflater->given < inflater->staged) {
            size_t count = TL_MIN(inflater->staged - inflater->given, size - done);
            memcpy(output + done, inflater->stage + inflater->given, count);
            inflater->given += count;
            done += count;
        } else if (done >= TL_WINDOW_SIZE && size - done > TL_EXPANSION_SLACK) {
            done = (size_t)(expand(inflater, output + done, output + size - TL_EXPANSION_SLACK) - output);
            restart_stage(inflater, output + done);
        } else if (inflater->staged >= STAGE_END) {
            restart_stage(inflater, stage_end);
        } else {
            size_t goal = TL_MIN(inflater->staged + size - done, (size_t)STAGE_END);
            inflater->staged = (size_t)(expand(inflater, stage_end, inflater->stage + goal) - inflater->stage);
        }
    }
    return done;
}

tl_status tl_inflater_new(tl_memory *memory, tl_deflate_file file, size_t segment_size, tl_inflater **inflater) {
    *inflater = NULL;
    size_t batch_size = TL_LANES * segment_size;
    size_t pages = segment_size * TOKENS_PER_BYTE / TL_TOKENS_PER_PAGE + 1;
    size_t token_count = pages * TL_LANES * TL_TOKENS_PER_PAGE + TL_TOKEN_PADDING;
    uint64_t needed = BATCHES * token_count * sizeof(tl_token);
    if (!tl_simd_is_usable() || file.size < file.start + BATCHES * batch_size || !tl_memory_can_spare(memory, needed)) {
        return TL_OK;
    }
    tl_inflater *self = tl_alloc_zero(memory, 1, sizeof *self);
    if (!self) {
        return TL_ERROR_MEMORY;
    }
    self->file = file;
    self->segment_size = segment_size;
    self->pages = pages;
    self->batch_count = (file.size - file.start - 1) / batch_size + 1;
    self->position = file.start * 8;
    self->given = self->staged = TL_WINDOW_SIZE;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->decoded, NULL);
    for (batch *one = self->batches; one < self->batches + BATCHES; one++) {
        one->bytes = tl_alloc(memory, batch_size + segment_size + TL_HEADER_PADDING, 1);
        one->tokens = tl_alloc(memory, token_count, sizeof(tl_token));
        if (!one->bytes || !one->tokens) {
            tl_inflater_free(self);
            return TL_ERROR_MEMORY;
        }
    }
    *inflater = self;
    return TL_OK;
}

void tl_inflater_free(tl_inflater *inflater) {
    if (!inflater) {
        return;
    }
    for (size_t i = 0; i < BATCHES; i++) {
        tl_free(inflater->batches[i].bytes);
        tl_free(inflater->batches[i].tokens);
    }
    pthread_cond_destroy(&inflater->decoded);
    pthread_mutex_destroy(&inflater->lock);
    tl_free(inflater);
}
