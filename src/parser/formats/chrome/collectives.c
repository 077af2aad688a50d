/* PyTorch puts these arguments on the operator `record_param_comms`, and newer versions copy them to its kernel. The
 * names are those of torch/csrc/profiler/util.h. */
#include "parser/formats/chrome/collectives.h"

#include "base/digits.h"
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

static tl_status text_of(tl_pools *pools, tl_value value, tl_string *id) {
    char digits[TL_DIGITS_SIZE];
    tl_text text = value.type == TL_INTEGER ? (tl_text){digits, tl_format_integer(value.integer, digits)}
                   : value.type == TL_TEXT  ? (tl_text){value.text, value.length}
                                            : TL_LITERAL("");
    return text.length ? tl_pool_add(&pools->strings, text, id) : TL_OK;
}

/* The first argument with each key. */
static void find_args(const tl_pools *pools, const uint32_t *record, const tl_string keys[KEY_COUNT],
                      tl_value args[KEY_COUNT]) {
    unsigned seen = 0;
    tl_arg_reader reader = tl_arg_read(pools, record);
    for (tl_arg arg; tl_arg_next(&reader, &arg);) {
        for (unsigned key = 0; key < KEY_COUNT; key++) {
            if (arg.key == keys[key] && !(seen >> key & 1)) {
                args[key] = tl_arg_value(pools, arg);
                seen |= 1U << key;
            }
        }
    }
}

typedef struct description {
    uint32_t slice;
    tl_collective_facts facts;
} description;

typedef TL_VECTOR(description) descriptions;

static tl_status describe(const tl_cache *cache, uint32_t slice, const tl_string keys[KEY_COUNT], descriptions *found) {
    tl_value args[KEY_COUNT] = {0};
    find_args(cache->pools, tl_slice_record(cache, slice), keys, args);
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
    TL_TRY(text_of(cache->pools, args[OPERATION], &facts.name));
    TL_TRY(text_of(cache->pools, args[GROUP], &facts.group));
    TL_TRY(text_of(cache->pools, args[MEMBERS], &facts.members));
    return TL_PUSH(cache->memory, found, (description){slice, facts});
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
    const tl_string *keys;
    descriptions *found; /* per range */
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
        if (has_field(cache->pools, record, self->keys[OPERATION])) {
            TL_TRY(describe(cache, (uint32_t)slice, self->keys, &self->found[begin / GRAIN]));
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
    search self = {cache, keys, tl_alloc_zero(builder->memory, ranges, sizeof *self.found)};
    if (!self.found) {
        return TL_ERROR_MEMORY;
    }
    tl_status status = tl_parallel_ranges(builder->threads, TL_ROWS(cache, SLICE), GRAIN, search_slices, &self);
    for (descriptions *found = self.found; found < self.found + ranges; found++) {
        for (size_t i = 0; status == TL_OK && i < found->count; i++) {
            status = tl_build_collective(builder, found->items[i].slice, &found->items[i].facts);
        }
        TL_VECTOR_FREE(found);
    }
    tl_free(self.found);
    return status;
}
