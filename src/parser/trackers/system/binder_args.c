/* The arguments of binder slices, as rows of args and as records. Their wording is that which users' queries compare
 * with. Pieces of the sides get their rows in turn, and are written side by side. */
#include <stdio.h>

#include "base/pipeline.h"
#include "parser/trackers/system/binder.h"

enum { ROOT_OBJECT = 0x04, STATUS_CODE = 0x08, ACCEPTS_FILES = 0x10 };
enum { SEND_ARGS = 7 };

typedef struct piece {
    const tl_binder_side *sides;
    size_t count;
    uint32_t first_set;
    uint32_t first_row;
    tl_u32_vector words;
    TL_VECTOR(tl_args) records; /* by side */
} piece;

typedef struct worker {
    tl_arg_writer record;
    tl_map texts; /* (number, which text) to its string */
    char apart[128];
} worker;

typedef struct writing {
    tl_system *system;
    size_t piece_size;
    size_t next_side;
    piece *pieces;
    worker *workers;
} writing;

static tl_status spell(const tl_system *system, worker *self, tl_system_word what, uint32_t number, tl_set_arg *arg) {
    uint32_t *text;
    TL_TRY(tl_map_entry(system->memory, &self->texts, number, what, &text));
    if (*text == TL_NONE) {
        char words[256];
        if (what == TL_WORD_CODE) {
            snprintf(words, sizeof words, "0x%x Java Layer Dependent", number);
        } else {
            snprintf(words, sizeof words, "0x%x%s%s%s%s%s", number,
                     number & TL_BINDER_ONE_WAY ? " this is a one-way call: async, no return; " : "",
                     number & ROOT_OBJECT ? " contents are the components root object; " : "",
                     number & STATUS_CODE ? " contents are a 32-bit status code; " : "",
                     number & ACCEPTS_FILES ? " allow replies with file descriptors; " : "",
                     number ? "" : " No Flags Set");
        }
        TL_TRY(tl_pool_add(&system->cache->pools->strings, tl_text_trim(tl_text_of(words)), text));
    }
    *arg = (tl_set_arg){what, TL_DATATYPE_TEXT, *text};
    return TL_OK;
}

/* A delivery has its call's arguments, which come before it. */
static bool is_delivery(const tl_binder_side *side) {
    return side->is_one_way && side->is_server;
}

static bool names_peer_slice(const tl_binder_side *side) {
    return side->peer != TL_NONE && !side->is_one_way;
}

static uint32_t count_args(const tl_binder_side *side) {
    return SEND_ARGS * (uint32_t)side->has_send + 2U * (side->data_size != TL_NULL_I64) + 2U * side->has_peer_thread +
           names_peer_slice(side);
}

static tl_status list_args(const tl_system *system, worker *self, const tl_binder_side *side, tl_set_arg *next) {
    if (side->has_send) {
        *next++ = (tl_set_arg){TL_WORD_TRANSACTION_ID, TL_DATATYPE_INTEGER, side->send.transaction};
        *next++ = (tl_set_arg){TL_WORD_DESTINATION_NODE, TL_DATATYPE_INTEGER, side->send.node};
        *next++ = (tl_set_arg){TL_WORD_DESTINATION_PROCESS, TL_DATATYPE_INTEGER, side->send.process};
        *next++ = (tl_set_arg){TL_WORD_IS_REPLY, TL_DATATYPE_BOOLEAN, side->is_server};
        TL_TRY(spell(system, self, TL_WORD_FLAGS, side->send.flags, next++));
        TL_TRY(spell(system, self, TL_WORD_CODE, side->send.code, next++));
        *next++ = (tl_set_arg){TL_WORD_CALLING_TID, TL_DATATYPE_INTEGER, tl_tid_of(system, side->itid)->number};
    }
    if (side->data_size != TL_NULL_I64) {
        *next++ = (tl_set_arg){TL_WORD_DATA_SIZE, TL_DATATYPE_INTEGER, side->data_size};
        *next++ = (tl_set_arg){TL_WORD_OFFSETS_SIZE, TL_DATATYPE_INTEGER, side->offsets_size};
    }
    if (side->has_peer_thread) {
        *next++ = (tl_set_arg){TL_WORD_DESTINATION_THREAD, TL_DATATYPE_INTEGER, side->peer_tid};
        *next++ = (tl_set_arg){TL_WORD_DESTINATION_NAME, TL_DATATYPE_TEXT, side->peer_name};
    }
    if (names_peer_slice(side)) {
        *next =
            (tl_set_arg){TL_WORD_DESTINATION_SLICE, TL_DATATYPE_SLICE, system->binder->sides.items[side->peer].slice};
    }
    return TL_OK;
}

static tl_status give_rows(void *context, size_t slot, bool *filled) {
    writing *self = context;
    tl_cache *cache = self->system->cache;
    piece *own = &self->pieces[slot];
    own->sides = self->system->binder->sides.items + self->next_side;
    own->count = TL_MIN(self->system->binder->sides.count - self->next_side, self->piece_size);
    own->first_set = TL_ROWS(cache, ARG_SET);
    own->first_row = TL_ROWS(cache, ARGS);
    for (const tl_binder_side *side = own->sides; side < own->sides + own->count; side++) {
        TL_ROWS(cache, ARG_SET) += !is_delivery(side);
        TL_ROWS(cache, ARGS) += count_args(side);
    }
    self->next_side += own->count;
    *filled = own->count > 0;
    return TL_OK;
}

static tl_status write_rows(void *context, size_t slot, unsigned number) {
    const writing *whole = context;
    const tl_system *system = whole->system;
    worker *self = &whole->workers[number];
    piece *own = &whole->pieces[slot];
    uint32_t set = own->first_set;
    uint32_t row = own->first_row;
    own->words.count = 0;
    TL_TRY(TL_RESERVE(system->memory, &own->records, own->count));
    for (size_t i = 0; i < own->count; i++) {
        const tl_binder_side *side = &own->sides[i];
        tl_set_arg list[TL_MOST_BINDER_ARGS];
        TL_TRY(list_args(system, self, side, list));
        for (const tl_set_arg *arg = list, *end = list + count_args(side); arg < end; arg++) {
            tl_write_set_arg(system, row++, set, *arg);
            TL_TRY(arg->type == TL_DATATYPE_SLICE ? TL_OK : tl_record_set_arg(system, &self->record, *arg));
        }
        TL_TRY(tl_arg_finish(&self->record, &own->words, &own->records.items[i]));
        if (!is_delivery(side)) {
            TL_U32S(system->cache, CALLSTACK, ARGSETID)[side->row] = set++;
            TL_U32S(system->cache, SLICE, ARG_COUNT)[side->slice] = own->records.items[i].count;
        }
    }
    return TL_OK;
}

static tl_status attach_records(void *context, size_t slot) {
    const writing *self = context;
    tl_cache *cache = self->system->cache;
    const piece *own = &self->pieces[slot];
    uint32_t base;
    TL_TRY(tl_build_append_args(self->system->builder, &own->words, &base));
    for (size_t i = 0; i < own->count; i++) {
        const tl_binder_side *side = &own->sides[i];
        if (is_delivery(side)) {
            const tl_binder_side *call = &self->system->binder->sides.items[side->peer];
            TL_U32S(cache, CALLSTACK, ARGSETID)[side->row] = TL_U32S(cache, CALLSTACK, ARGSETID)[call->row];
            TL_U32S(cache, SLICE, ARGS)[side->slice] = TL_U32S(cache, SLICE, ARGS)[call->slice];
            TL_U32S(cache, SLICE, ARG_COUNT)[side->slice] = TL_U32S(cache, SLICE, ARG_COUNT)[call->slice];
        } else if (own->records.items[i].count) {
            TL_U32S(cache, SLICE, ARGS)[side->slice] = base + own->records.items[i].place;
        }
    }
    return TL_OK;
}

static tl_status write_pieces(writing *self, tl_threads threads) {
    for (unsigned number = 0; number < threads.count; number++) {
        TL_TRY(tl_arg_writer_init(&self->workers[number].record, self->system->memory, self->system->cache->pools));
    }
    return tl_pipeline_run(&(tl_pipeline){self, threads, false, give_rows, write_rows, attach_records});
}

tl_status tl_binder_end(tl_system *system) {
    size_t count = system->binder ? system->binder->sides.count : 0;
    if (!count) {
        return TL_OK;
    }
    TL_TRY(tl_table_reserve(&system->cache->tables[TL_TABLE_ARG_SET], count));
    TL_TRY(tl_table_reserve(&system->cache->tables[TL_TABLE_ARGS], count * TL_MOST_BINDER_ARGS));
    writing self = {system, system->builder->chunk_size / 128 + 1};
    tl_threads threads =
        system->builder->plain ? TL_ONE_THREAD : tl_threads_at_most(system->builder->threads, count / self.piece_size);
    size_t slots = tl_pipeline_slots(threads);
    self.pieces = tl_alloc_zero(system->memory, slots, sizeof *self.pieces);
    self.workers = tl_alloc_zero(system->memory, threads.count, sizeof *self.workers);
    tl_status status = TL_ERROR_MEMORY;
    if (self.pieces && self.workers) {
        status = write_pieces(&self, threads);
        for (size_t slot = 0; slot < slots; slot++) {
            TL_VECTOR_FREE(&self.pieces[slot].words);
            TL_VECTOR_FREE(&self.pieces[slot].records);
        }
        for (unsigned number = 0; number < threads.count; number++) {
            tl_arg_writer_free(&self.workers[number].record);
            tl_map_free(&self.workers[number].texts);
        }
    }
    tl_free(self.pieces);
    tl_free(self.workers);
    return status;
}
