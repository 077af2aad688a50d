/* Counters of CPUs, clocks, GPUs and processes: rows of `counter`, with those of trace_streamer's tables over them. */
#include "parser/trackers/system/tracker.h"

/* Beside tl_filter_type: a counter that trace_streamer does not have. */
enum { GPU_COUNTER = 0 };

/* The kernel's idle states count from 0, and it writes -1 on leaving them. Here 0 is awake. */
enum { DEEPEST_IDLE_STATE = 10 };

typedef struct counter_key {
    unsigned type;
    tl_string name;
    uint32_t owner; /* a CPU, a process or a GPU's number */
    uint32_t ipid;  /* for a process's share of a GPU's counter */
    const char *unit;
    tl_event_kind event;
} counter_key;

static tl_status add_filter(tl_system *system, const counter_key *key, uint32_t track) {
    tl_cache *cache = system->cache;
    uint32_t row;
    TL_TRY(TL_ADD_ROW(cache, MEASURE_FILTER, &row));
    TL_U32S(cache, MEASURE_FILTER, ID)[row] = track;
    TL_LABELS(cache, MEASURE_FILTER, TYPE)[row] = (uint8_t)key->type;
    TL_U32S(cache, MEASURE_FILTER, SOURCE_ARG_SET_ID)[row] = key->owner;
    if (key->type == TL_FILTER_PROCESS) {
        TL_TRY(TL_ADD_ROW(cache, PROCESS_MEASURE_FILTER, &row));
        TL_U32S(cache, PROCESS_MEASURE_FILTER, ID)[row] = track;
        TL_U32S(cache, PROCESS, MEM_COUNT)[key->owner] = 1;
        return TL_OK;
    }
    if (key->type == TL_FILTER_CPU) {
        TL_TRY(TL_ADD_ROW(cache, CPU_MEASURE_FILTER, &row));
        TL_U32S(cache, CPU_MEASURE_FILTER, ID)[row] = track;
        TL_U32S(cache, CPU_MEASURE_FILTER, CPU)[row] = key->owner;
        return TL_OK;
    }
    tl_table *table =
        &cache->tables[key->type < TL_FILTER_CLK_RATE ? TL_TABLE_CLOCK_EVENT_FILTER : TL_TABLE_CLK_EVENT_FILTER];
    TL_TRY(tl_table_add(table, &row));
    tl_u32s(table, TL_CLOCK_EVENT_FILTER_ID)[row] = track;
    tl_u32s(table, TL_CLOCK_EVENT_FILTER_CPU)[row] = key->owner;
    return tl_build_string(system->builder, tl_text_of(tl_event_name(key->event)),
                           &tl_u32s(table, TL_CLOCK_EVENT_FILTER_TYPE)[row]);
}

/* Phones report their GPU's frequency and load as clocks, such as gpufreq and gpuload. */
static tl_status place_clock(tl_system *system, const counter_key *key, tl_track_spec *spec) {
    bool is_rate = key->type == TL_FILTER_CLOCK_RATE || key->type == TL_FILTER_CLK_RATE;
    if (is_rate && tl_text_find_any_case(tl_cache_text(system->cache, key->name), "gpu")) {
        return tl_build_gpu(system->builder, 0, TL_NONE, &spec->gpu_id);
    }
    tl_track_spec group = tl_track_of_kind(TL_GROUP_TRACK);
    TL_TRY(tl_build_string(system->builder, tl_text_of(tl_event_name(key->event)), &group.name));
    return tl_build_track(system->builder, &group, &spec->parent_id);
}

static tl_status add_counter(tl_system *system, const counter_key *key) {
    tl_track_spec spec = tl_track_of_kind(TL_COUNTER_TRACK);
    spec.name = key->name;
    spec.key = (uint64_t)key->owner << 32 | key->type;
    if (key->unit) {
        TL_TRY(tl_build_string(system->builder, tl_text_of(key->unit), &spec.unit));
    }
    if (key->type == TL_FILTER_PROCESS) {
        spec.ipid = key->owner;
    } else if (key->type == TL_FILTER_CPU && key->owner <= TL_MAX_CPU) {
        TL_TRY(tl_cpu_track(system, key->owner, &spec.parent_id));
    } else if (key->type == GPU_COUNTER) {
        spec.ipid = key->ipid;
        TL_TRY(tl_build_gpu(system->builder, key->owner, TL_NONE, &spec.gpu_id));
    } else {
        TL_TRY(place_clock(system, key, &spec));
    }
    tl_counter_state counter = {.measures = key->type == GPU_COUNTER         ? TL_TABLE_COUNT
                                            : key->type == TL_FILTER_PROCESS ? TL_TABLE_PROCESS_MEASURE
                                                                             : TL_TABLE_MEASURE,
                                .last_row = TL_NONE};
    TL_TRY(tl_build_track(system->builder, &spec, &counter.track));
    TL_TRY(TL_PUSH(system->memory, &system->counters, counter));
    return key->type == GPU_COUNTER ? TL_OK : add_filter(system, key, counter.track);
}

TL_INLINE tl_status find_sample(tl_system *system, const counter_key *key, double real, int64_t integer,
                                tl_samples *samples) {
    uint64_t what = (uint64_t)key->name << 32 | key->owner;
    uint64_t whose = (uint64_t)key->ipid << 32 | key->type;
    uint32_t place = tl_map_get(&system->counter_places, what, whose);
    if (TL_UNLIKELY(place == TL_NONE)) {
        place = (uint32_t)system->counters.count;
        TL_TRY(add_counter(system, key));
        TL_TRY(tl_map_put(system->memory, &system->counter_places, what, whose, place));
    }
    samples->items[samples->count++] = (struct tl_sample){place, real, integer};
    return TL_OK;
}

TL_INLINE tl_status find_integer(tl_system *system, const counter_key *key, int64_t value, tl_samples *samples) {
    return find_sample(system, key, (double)value, value, samples);
}

tl_status tl_marker_samples(tl_system *system, const tl_event *event, uint32_t itid, tl_samples *samples) {
    counter_key key = {TL_FILTER_PROCESS, event->marker.name, TL_NONE, TL_NONE, NULL, TL_EVENT_MARKER};
    samples->count = 0;
    TL_TRY(tl_process_of_marker(system, event, itid, &key.owner));
    if (event->marker.phase != TL_PHASE_REAL_COUNTER) {
        return find_integer(system, &key, event->marker.value, samples);
    }
    double real;
    memcpy(&real, &event->marker.value, sizeof real);
    return find_sample(system, &key, real, __builtin_fabs(real) < 0x1p63 ? (int64_t)real : TL_NULL_I64, samples);
}

static tl_status find_clock(tl_system *system, const tl_event *event, counter_key *key, tl_samples *samples) {
    /* The kinds of event and of filter are in the same order. */
    key->type = TL_FILTER_CLOCK_RATE + (unsigned)(event->kind - TL_EVENT_CLOCK_RATE);
    key->name = event->values.text;
    int64_t value = event->values.first;
    if (event->kind >= TL_EVENT_CLK_RATE) {
        key->owner = 0;
        key->unit = event->kind == TL_EVENT_CLK_RATE ? "Hz" : NULL;
        value = event->kind == TL_EVENT_CLK_RATE ? value : event->kind == TL_EVENT_CLK_ENABLE;
    } else {
        key->unit = NULL;
    }
    return find_integer(system, key, value, samples);
}

tl_status tl_kernel_samples(tl_system *system, const tl_event *event, tl_samples *samples) {
    counter_key key = {TL_FILTER_CPU, TL_NO_STRING, (uint32_t)event->values.id, TL_NONE, "kHz", event->kind};
    int64_t value = event->values.first;
    samples->count = 0;
    switch (event->kind) {
    case TL_EVENT_CPU_IDLE:
        key.name = system->words[TL_WORD_CPU_IDLE];
        key.unit = NULL;
        return find_integer(system, &key, (uint64_t)value > DEEPEST_IDLE_STATE ? 0 : value + 1, samples);
    case TL_EVENT_CPU_FREQUENCY:
        key.name = system->words[TL_WORD_CPU_FREQUENCY];
        return find_integer(system, &key, value, samples);
    case TL_EVENT_CPU_LIMITS:
        key.name = system->words[TL_WORD_CPU_MAX];
        TL_TRY(find_integer(system, &key, value, samples));
        key.name = system->words[TL_WORD_CPU_MIN];
        return find_integer(system, &key, event->values.second, samples);
    case TL_EVENT_GPU_FREQUENCY:
        key.type = GPU_COUNTER;
        key.name = system->words[TL_WORD_GPU_FREQUENCY];
        return find_integer(system, &key, value, samples);
    case TL_EVENT_GPU_MEMORY:
        key.type = GPU_COUNTER;
        key.name = system->words[TL_WORD_GPU_MEMORY];
        key.unit = "bytes";
        if (tl_pid_of_gpu_memory(event)) {
            TL_TRY(tl_process_of_pid(system, tl_pid_of_gpu_memory(event), TL_NULL_I64, &key.ipid));
        }
        return find_integer(system, &key, value, samples);
    default:
        return find_clock(system, event, &key, samples);
    }
}

void tl_end_sample(tl_system *system, uint32_t counter, int64_t ts) {
    const tl_counter_state *state = &system->counters.items[counter];
    if (state->last_row != TL_NONE) {
        tl_i64s(&system->cache->tables[state->measures], TL_MEASURE_DUR)[state->last_row] =
            tl_time_between(state->last_ts, ts);
    }
}

tl_status tl_add_samples(tl_system *system, const tl_samples *samples, int64_t ts) {
    tl_cache *cache = system->cache;
    for (const struct tl_sample *sample = samples->items; sample < samples->items + samples->count; sample++) {
        tl_counter_state *counter = &system->counters.items[sample->counter];
        uint32_t row;
        TL_TRY(TL_ADD_ROW(cache, COUNTER, &row));
        TL_I64S(cache, COUNTER, TS)[row] = ts;
        TL_U32S(cache, COUNTER, TRACK_ID)[row] = counter->track;
        TL_F64S(cache, COUNTER, VALUE)[row] = sample->real;
        if (counter->measures != TL_TABLE_COUNT) {
            tl_table *table = &cache->tables[counter->measures];
            tl_end_sample(system, sample->counter, ts);
            TL_TRY(tl_table_add(table, &counter->last_row));
            counter->last_ts = ts;
            tl_i64s(table, TL_MEASURE_VALUE)[counter->last_row] = sample->integer;
            tl_u32s(table, TL_MEASURE_ROW)[counter->last_row] = row;
        }
    }
    return TL_OK;
}

/* The samples of a GPU's counters are rows of gpu_counter too. */
tl_status tl_counters_end(tl_system *system) {
    tl_cache *cache = system->cache;
    uint32_t end = TL_ROWS(cache, GPU_COUNTER_OBJECT) ? TL_ROWS(cache, COUNTER) : 0;
    const uint32_t *tracks = TL_U32S(cache, COUNTER, TRACK_ID);
    const uint32_t *flags = TL_U32S(cache, TRACK, FLAGS);
    for (uint32_t sample = system->first_counter_row; sample < end; sample++) {
        if (flags[tracks[sample]] & TL_TRACK_GPU_COUNTER) {
            uint32_t row;
            TL_TRY(TL_ADD_ROW(cache, GPU_COUNTER, &row));
            TL_U32S(cache, GPU_COUNTER, ROW)[row] = sample;
        }
    }
    return TL_OK;
}
