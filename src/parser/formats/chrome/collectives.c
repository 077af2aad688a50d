/* PyTorch puts these arguments on the operator `record_param_comms`, and newer versions copy them to its kernel. The
 * names are those of torch/csrc/profiler/util.h. */
#include "parser/formats/chrome/collectives.h"

#include "parser/readers/json/scanner.h"
#include "parser/trackers/collective/collective.h"

enum { OPERATION, INPUT, OUTPUT, ELEMENT, GROUP, MEMBERS, GROUP_SIZE, SEQUENCE, SOURCE, DESTINATION, KEY_COUNT };
static const char *const key_names[KEY_COUNT] = {
    "Collective name", "In msg nelems", "Out msg nelems", "dtype",    "Process Group Name", "Process Group Ranks",
    "Group size",      "Seq",           "Src Rank",       "Dst Rank",
};

static int64_t element_size(tl_value type) {
    static const struct {
        const char *prefix;
        int size;
    } sizes[] = {
        {"Float8", 1}, {"Float4", 1}, {"Float", 4},  {"BFloat16", 2},    {"Half", 2},         {"Double", 8},
        {"Long", 8},   {"Int", 4},    {"Short", 2},  {"Char", 1},        {"Byte", 1},         {"Bool", 1},
        {"UInt16", 2}, {"UInt32", 4}, {"UInt64", 8}, {"ComplexHalf", 4}, {"ComplexFloat", 8}, {"ComplexDouble", 16},
    };
    for (size_t i = 0; type.type == TL_TEXT && i < TL_COUNT(sizes); i++) {
        if (tl_text_starts_with((tl_text){type.text, type.length}, sizes[i].prefix)) {
            return sizes[i].size;
        }
    }
    return 0;
}

static int64_t count_of(tl_value value) {
    int64_t number = tl_json_whole_number(value);
    return number >= 0 ? number : TL_NULL_I64;
}

static tl_status text_of(tl_builder *builder, tl_value value, tl_string *id) {
    if (value.type == TL_INTEGER) {
        return tl_build_printf(builder, id, "%lld", (long long)value.integer);
    }
    bool has_text = value.type == TL_TEXT && value.length;
    return has_text ? tl_build_string(builder, (tl_text){value.text, value.length}, id) : TL_OK;
}

static tl_status describe(tl_builder *builder, uint32_t slice, const tl_string keys[KEY_COUNT]) {
    const tl_pools *pools = builder->cache->pools;
    tl_value args[KEY_COUNT] = {0};
    unsigned seen = 0;
    tl_arg_reader reader = tl_arg_read(pools, tl_slice_record(builder->cache, slice));
    for (tl_arg arg; tl_arg_next(&reader, &arg);) {
        for (unsigned key = 0; key < KEY_COUNT; key++) {
            if (arg.key == keys[key] && !(seen >> key & 1)) {
                args[key] = tl_arg_value(pools, arg);
                seen |= 1U << key;
            }
        }
    }
    if (args[OPERATION].type != TL_TEXT) {
        return TL_OK;
    }
    tl_collective_facts facts = tl_unknown_collective();
    int64_t elements = TL_MAX(count_of(args[INPUT]), count_of(args[OUTPUT]));
    int64_t size = element_size(args[ELEMENT]);
    if (elements < 0 || !size || __builtin_mul_overflow(elements, size, &facts.bytes)) {
        facts.bytes = TL_NULL_I64;
    }
    facts.group_size = count_of(args[GROUP_SIZE]);
    facts.seq = count_of(args[SEQUENCE]);
    int64_t peer = TL_MAX(count_of(args[SOURCE]), count_of(args[DESTINATION]));
    facts.peer = peer >= 0 && peer < TL_NONE ? (uint32_t)peer : TL_NONE;
    TL_TRY(text_of(builder, args[OPERATION], &facts.name));
    TL_TRY(text_of(builder, args[GROUP], &facts.group));
    TL_TRY(text_of(builder, args[MEMBERS], &facts.members));
    return tl_build_collective(builder, slice, &facts);
}

static bool has_field(const tl_pools *pools, const uint32_t *record, tl_string key) {
    struct tl_arg_level level = tl_arg_level_of(pools, record);
    while (level.field < level.end && *level.field >> TL_ARG_TYPE_BITS != key) {
        level.field++;
    }
    return level.field < level.end;
}

enum { GRAIN = 1 << 16 };

typedef struct search {
    const tl_cache *cache;
    tl_string key;
    tl_u32_vector *found; /* per range, the slices that have it */
} search;

static tl_status search_slices(void *context, size_t begin, size_t end, unsigned worker) {
    (void)worker;
    const search *self = context;
    const tl_cache *cache = self->cache;
    enum { REMEMBERED = 1024 };
    tl_string other_shapes[REMEMBERED] = {0}; /* lists of keys that are known not to be a collective's */
    const uint32_t *places = TL_U32S(cache, SLICE, ARGS);
    for (size_t slice = begin; slice < end; slice++) {
        const uint32_t *record = places[slice] == TL_NONE ? NULL : cache->arg_words.items + places[slice];
        if (!record || other_shapes[record[0] % REMEMBERED] == record[0]) {
            continue;
        }
        if (has_field(cache->pools, record, self->key)) {
            TL_TRY(TL_PUSH(cache->memory, &self->found[begin / GRAIN], (uint32_t)slice));
        } else {
            other_shapes[record[0] % REMEMBERED] = record[0];
        }
    }
    return TL_OK;
}

tl_status tl_json_describe_collectives(tl_builder *builder) {
    const tl_cache *cache = builder->cache;
    tl_string keys[KEY_COUNT];
    for (size_t key = 0; key < KEY_COUNT; key++) {
        keys[key] = tl_pool_find(&cache->pools->strings, tl_text_of(key_names[key]));
    }
    if (!keys[OPERATION]) {
        return TL_OK;
    }
    size_t ranges = (size_t)TL_ROWS(cache, SLICE) / GRAIN + 1;
    search self = {cache, keys[OPERATION], tl_alloc_zero(builder->memory, ranges, sizeof *self.found)};
    if (!self.found) {
        return TL_ERROR_MEMORY;
    }
    tl_status status = tl_parallel_ranges(builder->threads, TL_ROWS(cache, SLICE), GRAIN, search_slices, &self);
    for (tl_u32_vector *slices = self.found; slices < self.found + ranges; slices++) {
        for (size_t i = 0; status == TL_OK && i < slices->count; i++) {
            status = describe(builder, slices->items[i], keys);
        }
        TL_VECTOR_FREE(slices);
    }
    tl_free(self.found);
    return status;
}
