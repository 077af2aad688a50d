#include "parser/readers/ftrace/late_lines.h"

#include "parser/readers/ftrace/text.h"
#include "parser/readers/input/chunks.h"

typedef struct search {
    tl_system *system;
    tl_builder *builder;
    uint64_t most_bytes;
    int64_t latest;
    tl_buffer late;
} search;

typedef struct batch {
    tl_line_batch lines;
    tl_u32_vector late; /* the places of those that are late within the chunk */
    int64_t latest;
} batch;

static tl_status read_times(void *context, const tl_chunk *chunk, void *worker) {
    const search *self = context;
    batch *own = chunk->batch;
    own->lines.times.count = own->late.count = 0;
    own->lines.is_times_only = true;
    TL_TRY(tl_read_lines(worker, self->system, self->builder, chunk->text, (int64_t)chunk->offset, &own->lines));
    int64_t latest = INT64_MIN;
    for (size_t line = 0; line < own->lines.times.count; line++) {
        int64_t ts = own->lines.times.items[line].ts;
        TL_TRY(TL_UNLIKELY(ts < latest) ? TL_PUSH(self->builder->memory, &own->late, (uint32_t)line) : TL_OK);
        latest = TL_MAX(latest, ts);
    }
    own->latest = latest;
    return TL_OK;
}

static tl_status keep_line(search *self, const tl_chunk *chunk, const char *line) {
    const char *chunk_end = chunk->text.data + chunk->text.length;
    const char *end = memchr(line, '\n', (size_t)(chunk_end - line));
    TL_TRY(tl_buffer_append(self->builder->memory, &self->late, line, (size_t)((end ? end + 1 : chunk_end) - line)));
    return self->late.count > self->most_bytes ? TL_ERROR_CANCELLED : TL_OK;
}

static tl_status keep_late_lines(void *context, const tl_chunk *chunk) {
    search *self = context;
    const batch *own = chunk->batch;
    const tl_line_time *times = own->lines.times.items;
    size_t caught_up = 0;
    for (; caught_up < own->lines.times.count && times[caught_up].ts < self->latest; caught_up++) {
        TL_TRY(keep_line(self, chunk, times[caught_up].line));
    }
    for (size_t i = 0; i < own->late.count; i++) {
        TL_TRY(own->late.items[i] > caught_up ? keep_line(self, chunk, times[own->late.items[i]].line) : TL_OK);
    }
    self->latest = TL_MAX(self->latest, own->latest);
    return TL_OK;
}

static void free_batch(void *place) {
    batch *own = place;
    TL_VECTOR_FREE(&own->lines.times);
    TL_VECTOR_FREE(&own->late);
}

static void free_worker(void *worker) {
    tl_line_reader_free(worker);
}

tl_status tl_foresee_late_lines(tl_system *system, tl_builder *builder, tl_input *input, uint64_t most_bytes,
                                bool *found) {
    search self = {system, builder, most_bytes, INT64_MIN};
    tl_chunk_parser parser = {&self,           tl_split_lines, sizeof(batch), sizeof(tl_line_reader), read_times,
                              keep_late_lines, free_batch,     free_worker,   .splits_by_end = true};
    tl_status status = tl_parse_chunks(builder, input, &parser);
    bool is_too_much = self.late.count > most_bytes;
    *found = status == TL_OK && self.late.count;
    if (*found) {
        status = tl_foresee_text(system, builder, (tl_text){self.late.items, self.late.count});
    }
    TL_VECTOR_FREE(&self.late);
    return is_too_much ? TL_OK : status;
}
