/* The table `collective`: a row per communication kernel, with what the format said of it (trackers/collective). */
#include "cache/kernel_name.h"
#include "parser/finish/finish.h"
#include "parser/trackers/collective/collective.h"

/* How far above its launch the range that describes a collective may be. */
enum { MOST_LEVELS = 8 };

enum { FILTER_WORDS = 2048 };

typedef struct finder {
    tl_cache *cache;
    tl_table descriptions;         /* the format's */
    tl_map described;              /* their rows, by slice */
    uint64_t filter[FILTER_WORDS]; /* a bit for each of those slices, which saves most lookups */
    tl_map counts;                 /* by GPU and group */
    tl_map operations;             /* by a kernel's short name */
    tl_map twins;                  /* by config, the same as communication */
} finder;

/* The operation that a kernel's short name mentions, or else that name. */
static tl_status operation_of_kernel(finder *self, tl_string short_name, tl_string *name) {
    uint32_t *known;
    TL_TRY(tl_map_entry(self->cache->memory, &self->operations, short_name, 0, &known));
    if (*known == TL_NONE) {
        const char *operation = tl_operation_name(tl_operation_in(tl_cache_text(self->cache, short_name)));
        *known = short_name;
        TL_TRY(operation ? tl_pool_add(&self->cache->pools->strings, tl_text_of(operation), known) : TL_OK);
    }
    *name = *known;
    return TL_OK;
}

static bool is_described(const finder *self, uint32_t slice) {
    return self->filter[slice / 64 % FILTER_WORDS] >> slice % 64 & 1 &&
           tl_map_get(&self->described, slice, 0) != TL_NONE;
}

/* The kernel's own slice if that is described, else the nearest such range around its launch, else TL_NONE. */
static uint32_t source_of(const finder *self, uint32_t work) {
    const tl_cache *cache = self->cache;
    uint32_t slice = TL_U32S(cache, GPU_SLICE, SLICE_ID)[work];
    for (unsigned level = 0; slice != TL_NONE && level < MOST_LEVELS; level++) {
        if (is_described(self, slice)) {
            return slice;
        }
        slice = level ? TL_U32S(cache, SLICE, PARENT_ID)[slice] : TL_U32S(cache, GPU_SLICE, LAUNCH_ID)[work];
    }
    return TL_NONE;
}

static tl_status add_collective(finder *self, uint32_t work, uint32_t config) {
    tl_cache *cache = self->cache;
    uint32_t source = source_of(self, work);
    tl_collective_facts facts =
        source == TL_NONE ? tl_unknown_collective()
                          : tl_collective_facts_of(&self->descriptions, tl_map_get(&self->described, source, 0));
    tl_string short_name = TL_U32S(cache, KERNEL_CONFIG, SHORT_NAME)[config];
    TL_TRY(facts.name ? TL_OK : operation_of_kernel(self, short_name, &facts.name));
    uint32_t track = TL_U32S(cache, SLICE, TRACK_ID)[TL_U32S(cache, GPU_SLICE, SLICE_ID)[work]];
    uint64_t gpu = (uint64_t)TL_U32S(cache, TRACK, GPU_ID)[track] << 32 | TL_U32S(cache, TRACK, RANK)[track];
    uint32_t *place;
    TL_TRY(tl_map_entry(cache->memory, &self->counts, gpu, facts.group, &place));
    ++*place; /* from TL_NONE to 0 the first time */
    uint32_t row;
    TL_TRY(tl_add_collective_row(cache, source, &facts, &row));
    TL_U32S(cache, COLLECTIVE, GPU_SLICE_ID)[row] = work;
    TL_I64S(cache, COLLECTIVE, SEQ)[row] = facts.seq >= 0 ? facts.seq : *place;
    TL_U32S(cache, COLLECTIVE, PEER)[row] = facts.peer;
    return TL_OK;
}

/* Marks the kernels that --comm-pattern names. */
static tl_status apply_pattern(tl_cache *cache, const regex_t *pattern) {
    tl_map matches = {0}; /* by name */
    tl_status status = TL_OK;
    for (uint32_t config = 0; status == TL_OK && config < TL_ROWS(cache, KERNEL_CONFIG); config++) {
        tl_string name = TL_U32S(cache, KERNEL_CONFIG, NAME)[config];
        uint32_t *match;
        status = tl_map_entry(cache->memory, &matches, name, 0, &match);
        if (status == TL_OK && *match == TL_NONE) {
            *match = regexec(pattern, tl_cache_text(cache, name).data, 0, NULL, 0) == 0;
        }
        if (status == TL_OK && *match) {
            TL_U32S(cache, KERNEL_CONFIG, IS_COMM)[config] = 1;
        }
    }
    tl_map_free(&matches);
    return status;
}

/* Makes one launch communication, and not the others of that kernel. */
static tl_status use_comm_twin(finder *self, uint32_t *config) {
    tl_table *configs = &self->cache->tables[TL_TABLE_KERNEL_CONFIG];
    uint32_t *twin;
    TL_TRY(tl_map_entry(self->cache->memory, &self->twins, *config, 0, &twin));
    if (*twin == TL_NONE) {
        TL_TRY(tl_table_add(configs, twin));
        tl_table_copy_row(configs, *config, *twin);
        tl_u32s(configs, TL_KERNEL_CONFIG_IS_COMM)[*twin] = 1;
    }
    *config = *twin;
    return TL_OK;
}

/* Moves the format's rows out of the table. */
static tl_status take_descriptions(finder *self) {
    tl_table *table = &self->cache->tables[TL_TABLE_COLLECTIVE];
    self->descriptions = *table;
    *table = (tl_table){table->def, table->memory};
    for (uint32_t row = self->descriptions.rows; row--;) {
        uint32_t slice = tl_u32s(&self->descriptions, TL_COLLECTIVE_SOURCE_ID)[row];
        TL_TRY(tl_map_put(self->cache->memory, &self->described, slice, 0, row));
        self->filter[slice / 64 % FILTER_WORDS] |= (uint64_t)1 << slice % 64;
    }
    return TL_OK;
}

static tl_status add_collectives(finder *self) {
    tl_cache *cache = self->cache;
    bool any = self->described.count;
    for (uint32_t config = 0; config < TL_ROWS(cache, KERNEL_CONFIG); config++) {
        any |= TL_U32S(cache, KERNEL_CONFIG, IS_COMM)[config] == 1;
    }
    /* The rows that an exported database brought stay as they are. */
    uint32_t given = TL_ROWS(cache, COLLECTIVE);
    for (uint32_t kernel = 0, next_given = 0; any && kernel < TL_ROWS(cache, GPU_KERNEL); kernel++) {
        uint32_t *config = &TL_U32S(cache, GPU_KERNEL, CONFIG)[kernel];
        uint32_t work = tl_u32s(&cache->tables[TL_TABLE_GPU_KERNEL], TL_GPU_WORK_ID)[kernel];
        if (next_given < given && TL_U32S(cache, COLLECTIVE, GPU_SLICE_ID)[next_given] == work) {
            next_given++;
        } else if (*config != TL_NONE && TL_U32S(cache, KERNEL_CONFIG, IS_COMM)[*config] == 1) {
            TL_TRY(add_collective(self, work, *config));
        } else if (*config != TL_NONE && is_described(self, TL_U32S(cache, GPU_SLICE, SLICE_ID)[work])) {
            TL_TRY(use_comm_twin(self, config));
            TL_TRY(add_collective(self, work, *config));
        }
    }
    return TL_OK;
}

tl_status tl_find_collectives(tl_finisher *finisher) {
    tl_cache *cache = finisher->cache;
    TL_TRY(finisher->options->comm_pattern ? apply_pattern(cache, finisher->options->comm_pattern) : TL_OK);
    finder self = {.cache = cache};
    tl_status status = finisher->draft ? take_descriptions(&self) : TL_OK;
    status = status == TL_OK ? add_collectives(&self) : status;
    tl_table_free(&self.descriptions);
    tl_map_free(&self.described);
    tl_map_free(&self.counts);
    tl_map_free(&self.operations);
    tl_map_free(&self.twins);
    return status == TL_OK ? tl_order_table(finisher, TL_TABLE_COLLECTIVE) : status;
}
