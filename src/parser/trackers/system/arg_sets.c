/* trace_streamer's `args` and `data_dict`. Texts are numbered as they are first used, not by their ids in the pool. */
#include "parser/trackers/system/tracker.h"

void tl_write_set_arg(const tl_system *system, uint32_t row, uint32_t set, tl_set_arg arg) {
    tl_cache *cache = system->cache;
    bool is_text = arg.type == TL_DATATYPE_TEXT;
    bool is_slice = arg.type == TL_DATATYPE_SLICE;
    TL_U32S(cache, ARGS, KEY)[row] = system->words[arg.key];
    TL_U32S(cache, ARGS, DATATYPE)[row] = is_slice ? TL_DATATYPE_INTEGER : arg.type;
    TL_U32S(cache, ARGS, ARGSET)[row] = set;
    TL_I64S(cache, ARGS, VALUE)[row] = is_text || is_slice ? TL_NULL_I64 : arg.value;
    tl_string text = arg.value ? (tl_string)arg.value : system->words[TL_WORD_EMPTY];
    TL_U32S(cache, ARGS, TEXT)[row] = is_text ? text : TL_NONE;
    TL_U32S(cache, ARGS, SLICE)[row] = is_slice ? (uint32_t)arg.value : TL_NONE;
}

tl_status tl_arg_set_add(tl_system *system, uint32_t set, tl_system_word key, tl_datatype type, int64_t value) {
    uint32_t row;
    TL_TRY(TL_ADD_ROW(system->cache, ARGS, &row));
    tl_write_set_arg(system, row, set, (tl_set_arg){key, type, value});
    return TL_OK;
}

/* ---- Sets that were reserved in vain ---- */

enum { GRAIN = 1 << 15 };

typedef struct renumbering {
    uint32_t *references;
    const uint32_t *numbers; /* by set, from `first` on */
    uint32_t first;
} renumbering;

static tl_status renumber(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const renumbering self = *(const renumbering *)context;
    for (size_t row = begin; row < end; row++) {
        uint32_t set = self.references[row];
        bool is_new = (set != TL_NONE) & (set >= self.first);
        uint32_t number = self.numbers[is_new ? set - self.first : 0];
        self.references[row] = is_new ? number : set;
    }
    return TL_OK;
}

/* The rows of args from the first that may be unused. Those of a set follow each other. */
typedef struct numbering {
    const uint32_t *sets; /* by row; TL_NONE if it is unused */
    uint8_t *keeps;       /* by row */
    uint32_t *totals;     /* per range: how many sets begin in it, and then the first one's number */
    uint32_t *numbers;
    uint32_t first_set;
} numbering;

TL_INLINE bool begins_set(const uint32_t *sets, size_t row) {
    return sets[row] != TL_NONE && (!row || sets[row] != sets[row - 1]);
}

static tl_status count_sets(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const numbering self = *(const numbering *)context;
    uint32_t total = 0;
    for (size_t row = begin; row < end; row++) {
        self.keeps[row] = self.sets[row] != TL_NONE;
        total += begins_set(self.sets, row);
    }
    self.totals[begin / GRAIN] = total;
    return TL_OK;
}

static tl_status number_sets(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const numbering self = *(const numbering *)context;
    uint32_t next = self.totals[begin / GRAIN];
    for (size_t row = begin; row < end; row++) {
        if (begins_set(self.sets, row)) {
            self.numbers[self.sets[row] - self.first_set] = next++;
        }
    }
    return TL_OK;
}

static void drop_unused(tl_system *system, numbering *self, size_t rows) {
    tl_cache *cache = system->cache;
    tl_threads threads = system->builder->threads;
    tl_parallel_ranges(threads, rows, GRAIN, count_sets, self);
    uint32_t next = self->first_set;
    for (size_t range = 0; range * GRAIN < rows; range++) {
        uint32_t count = self->totals[range];
        self->totals[range] = next;
        next += count;
    }
    tl_parallel_ranges(threads, rows, GRAIN, number_sets, self);
    tl_table_truncate(&cache->tables[TL_TABLE_ARG_SET], next);
    tl_table_drop_rows(threads, &cache->tables[TL_TABLE_ARGS], system->first_arg_row, self->keeps);
    tl_parallel_ranges(threads, TL_ROWS(cache, ARGS), GRAIN, renumber,
                       &(renumbering){TL_U32S(cache, ARGS, ARGSET), self->numbers, self->first_set});
    tl_parallel_ranges(threads, TL_ROWS(cache, THREAD_STATE), GRAIN, renumber,
                       &(renumbering){TL_U32S(cache, THREAD_STATE, ARG_SETID), self->numbers, self->first_set});
    tl_parallel_ranges(threads, TL_ROWS(cache, IRQ), GRAIN, renumber,
                       &(renumbering){TL_U32S(cache, IRQ, ARGSETID), self->numbers, self->first_set});
}

tl_status tl_drop_unused_arg_sets(tl_system *system, uint32_t first_set) {
    tl_cache *cache = system->cache;
    size_t rows = TL_ROWS(cache, ARGS) - system->first_arg_row;
    if (!rows) {
        return TL_OK;
    }
    numbering self = {TL_U32S(cache, ARGS, ARGSET) + system->first_arg_row, tl_alloc(system->memory, rows, 1),
                      tl_alloc(system->memory, rows / GRAIN + 1, sizeof *self.totals),
                      tl_alloc_zero(system->memory, TL_ROWS(cache, ARG_SET) - first_set + 1, sizeof *self.numbers),
                      first_set};
    tl_status status = self.keeps && self.totals && self.numbers ? TL_OK : TL_ERROR_MEMORY;
    if (status == TL_OK) {
        drop_unused(system, &self, rows);
    }
    tl_free(self.keeps);
    tl_free(self.totals);
    tl_free(self.numbers);
    return status;
}

/* ---- The dictionary ---- */

/* Turns a tl_string into its row of data_dict. `rows` has that by tl_string, plus 1. */
TL_INLINE tl_status look_up(tl_cache *cache, uint32_t *rows, uint32_t *cell) {
    tl_string text = *cell;
    if (TL_UNLIKELY(!rows[text])) {
        TL_TRY(TL_ADD_ROW(cache, DATA_DICT, cell));
        TL_U32S(cache, DATA_DICT, DATA)[*cell] = text;
        rows[text] = *cell + 1;
    }
    *cell = rows[text] - 1;
    return TL_OK;
}

static tl_status fill_dictionary(tl_cache *cache, uint32_t first, uint32_t *rows) {
    uint32_t *keys = TL_U32S(cache, ARGS, KEY);
    uint32_t *texts = TL_U32S(cache, ARGS, TEXT);
    for (uint32_t row = first, end = TL_ROWS(cache, ARGS); row < end; row++) {
        TL_TRY(look_up(cache, rows, &keys[row]));
        TL_TRY(texts[row] == TL_NONE ? TL_OK : look_up(cache, rows, &texts[row]));
    }
    return TL_OK;
}

tl_status tl_arg_sets_end(tl_system *system) {
    if (TL_ROWS(system->cache, ARGS) == system->first_arg_row) {
        return TL_OK;
    }
    uint32_t *rows = tl_alloc_zero(system->memory, system->cache->pools->strings.count, sizeof *rows);
    tl_status status = rows ? fill_dictionary(system->cache, system->first_arg_row, rows) : TL_ERROR_MEMORY;
    tl_free(rows);
    return status;
}
