#include "parser/readers/input/chunks.h"

#include "parser/readers/input/blocks.h"
#include "parser/trackers/draft/row_pipeline.h"

/* No two threads write to one cache line, or to its neighbour, which is fetched with it. */
enum { APART = 128 };

typedef struct slot {
    tl_chunk chunk;
    tl_buffer bytes;
    bool is_too_long;
    uint64_t block;
} slot;

typedef struct reader {
    tl_builder *builder;
    tl_input *input;
    const tl_chunk_parser *parser;
    slot *slots;
    char *workers;
    tl_row_pipeline pipeline;
    bool ended;
    uint64_t committed; /* the bytes in chunks so far */
    /* For a stream. */
    tl_buffer carried; /* the start of the next chunk */
    uint64_t offset;
    /* For a file whose blocks the workers read. */
    tl_blocks blocks;
    uint64_t next_block;
} reader;

static size_t stride_of(size_t size) {
    return (size + 2 * (size_t)APART - 1) / APART * APART;
}

size_t tl_split_lines(void *context, tl_text text) {
    (void)context;
    size_t length = text.length;
    while (length && text.data[length - 1] != '\n') {
        length--;
    }
    return length;
}

/* Reads until `split` takes something, and gives how much. */
static tl_status read_chunk(reader *self, slot *next, size_t *length) {
    tl_buffer *bytes = &next->bytes;
    *length = 0;
    while (!*length && !self->ended) {
        if (bytes->count > TL_MAX_STRING) {
            next->is_too_long = self->ended = true;
            return TL_OK;
        }
        size_t wanted = TL_MAX(self->builder->chunk_size, TL_MIN(bytes->count, TL_MAX_STRING + 1 - bytes->count));
        size_t count;
        TL_TRY(TL_RESERVE(self->builder->memory, bytes, wanted + TL_PADDING));
        TL_TRY(tl_input_read(self->input, bytes->items + bytes->count, wanted, &count));
        bytes->count += count;
        memset(bytes->items + bytes->count, 0, TL_PADDING);
        self->ended = count < wanted;
        *length = self->ended ? bytes->count
                              : self->parser->split(self->parser->context, (tl_text){bytes->items, bytes->count});
    }
    return TL_OK;
}

static tl_status cut_stream(void *context, size_t number, bool *filled) {
    reader *self = context;
    tl_memory *memory = self->builder->memory;
    slot *next = &self->slots[number];
    *filled = !self->ended;
    if (self->ended) {
        return TL_OK;
    }
    size_t length;
    next->bytes.count = 0;
    TL_TRY(tl_buffer_append(memory, &next->bytes, self->carried.items, self->carried.count));
    TL_TRY(read_chunk(self, next, &length));
    self->carried.count = 0;
    if (!self->ended) {
        TL_TRY(tl_buffer_append(memory, &self->carried, next->bytes.items + length, next->bytes.count - length));
        memset(next->bytes.items + length, 0, TL_PADDING);
    }
    next->chunk = (tl_chunk){{next->bytes.items, length},
                             self->offset,
                             self->ended,
                             next->chunk.batch,
                             tl_repeats_of_slot(&self->pipeline, number)};
    self->offset += length;
    return TL_OK;
}

static tl_status deal_block(void *context, size_t number, bool *filled) {
    reader *self = context;
    slot *next = &self->slots[number];
    *filled = !self->ended;
    next->block = self->next_block++;
    self->ended |= self->next_block == tl_block_count(&self->blocks);
    next->chunk.is_last = self->ended;
    next->chunk.repeats = tl_repeats_of_slot(&self->pipeline, number);
    return TL_OK;
}

static tl_status work(void *context, size_t number, unsigned worker) {
    const reader *self = context;
    const tl_chunk_parser *parser = self->parser;
    slot *next = &self->slots[number];
    if (self->blocks.size) {
        TL_TRY(tl_read_block(&self->blocks, next->block, &next->bytes, &next->chunk));
    }
    return next->is_too_long || !next->chunk.text.data
               ? TL_OK
               : parser->parse(parser->context, &next->chunk, self->workers + worker * stride_of(parser->worker_size));
}

static void help_input(void *context) {
    tl_input_help(((const reader *)context)->input);
}

static tl_status commit(void *context, size_t number) {
    reader *self = context;
    slot *next = &self->slots[number];
    bool has_chunk = next->chunk.text.data;
    uint64_t passed = next->block * self->blocks.size;
    if (next->is_too_long || (!has_chunk && passed - self->committed > TL_MAX_STRING)) {
        return tl_fail(self->builder->error, TL_ERROR_LIMIT, "the line or record at byte %s passes the limit of 64 MiB",
                       TL_GROUPED(self->committed));
    }
    self->committed += next->chunk.text.length;
    return has_chunk ? self->parser->commit(self->parser->context, &next->chunk) : TL_OK;
}

/* Threads cost more than they give on a few chunks. Each holds about six chunks' worth of memory, and together they
 * keep to a quarter of the budget. */
static uint64_t threads_worth_having(const tl_builder *builder, uint64_t size) {
    uint64_t affordable = builder->memory->limit ? builder->memory->limit / (24 * builder->chunk_size) : UINT64_MAX;
    return TL_MIN(size / (2 * builder->chunk_size) + 1, affordable);
}

tl_status tl_parse_chunks(tl_builder *builder, tl_input *input, const tl_chunk_parser *parser) {
    int descriptor;
    uint64_t size;
    if (!tl_input_file(input, &descriptor, &size)) {
        size = tl_input_head_is_whole(input) ? tl_input_head(input).length : UINT64_MAX;
    }
    uint64_t worth = threads_worth_having(builder, size);
    tl_threads threads = tl_threads_at_most(builder->threads, worth);
    tl_pipeline stages = {NULL,   threads,    tl_input_is_slow(input),           cut_stream, work,
                          commit, help_input, tl_spare_slots_for(threads, worth)};
    size_t slot_count = tl_pipeline_slot_count(&stages);
    reader self = {
        builder,
        input,
        parser,
        .slots = tl_alloc_zero(builder->memory, slot_count, sizeof(slot)),
        .workers = tl_alloc_zero(builder->memory, threads.count, stride_of(parser->worker_size)),
        .pipeline = {stages, builder, parser->finds_repeats && size > builder->chunk_size, size, parser->list}};
    self.pipeline.stages.context = &self;
    if (parser->splits_by_end && !builder->plain && tl_input_take_rest(input, &self.blocks.span)) {
        self.blocks = (tl_blocks){builder->memory, input, parser, self.blocks.span, builder->chunk_size};
        self.pipeline.stages.fill = deal_block;
    }
    char *batches = tl_alloc_zero(builder->memory, slot_count, stride_of(parser->batch_size));
    tl_status status = TL_ERROR_MEMORY;
    if (self.slots && self.workers && batches) {
        for (size_t i = 0; i < slot_count; i++) {
            self.slots[i].chunk.batch = batches + i * stride_of(parser->batch_size);
        }
        status = tl_row_pipeline_run(&self.pipeline);
        for (size_t i = 0; i < slot_count; i++) {
            TL_VECTOR_FREE(&self.slots[i].bytes);
            if (parser->free_batch) {
                parser->free_batch(self.slots[i].chunk.batch);
            }
        }
        for (size_t i = 0; parser->free_worker && i < threads.count; i++) {
            parser->free_worker(self.workers + i * stride_of(parser->worker_size));
        }
    }
    TL_VECTOR_FREE(&self.carried);
    tl_free(self.slots);
    tl_free(self.workers);
    tl_free(batches);
    return status;
}
