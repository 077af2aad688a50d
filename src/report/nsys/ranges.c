#include "report/nsys/ranges.h"

static uint32_t trace_of(const tl_cache *cache, uint32_t slice) {
    return TL_U32S(cache, TRACK, TRACE_ID)[TL_U32S(cache, SLICE, TRACK_ID)[slice]];
}

static tl_status end_open_ranges(tl_ranges *ranges) {
    const tl_cache *cache = ranges->cache;
    int64_t *last = tl_alloc(ranges->call->sql->memory, TL_ROWS(cache, TRACE), sizeof *last);
    if (!last) {
        return TL_ERROR_MEMORY;
    }
    for (uint32_t trace = 0; trace < TL_ROWS(cache, TRACE); trace++) {
        last[trace] = INT64_MIN;
    }
    for (uint32_t annotation = 0; annotation < TL_ROWS(cache, ANNOTATION); annotation++) {
        uint32_t slice = TL_U32S(cache, ANNOTATION, SLICE_ID)[annotation];
        int64_t end = tl_end_of(TL_I64S(cache, SLICE, TS)[slice], TL_MAX(0, TL_I64S(cache, SLICE, DUR)[slice]));
        last[trace_of(cache, slice)] = TL_MAX(last[trace_of(cache, slice)], end);
    }
    for (size_t place = 0; place < ranges->all.count; place++) {
        tl_range *range = &ranges->all.items[place];
        range->end = TL_MIN(range->end, last[trace_of(cache, tl_range_slice(ranges, range))]);
    }
    tl_free(last);
    return TL_OK;
}

/* That of a later annotation: they lie too far apart among the slices for the processor to foresee them. */
TL_INLINE void prefetch_slice(const tl_cache *cache, size_t annotation) {
    enum { AHEAD = 16 };
    uint32_t slice = TL_U32S(cache, ANNOTATION, SLICE_ID)[TL_MIN(annotation + AHEAD, TL_ROWS(cache, ANNOTATION) - 1U)];
    __builtin_prefetch(TL_I64S(cache, SLICE, TS) + slice);
    __builtin_prefetch(TL_I64S(cache, SLICE, DUR) + slice);
    __builtin_prefetch(TL_U32S(cache, SLICE, NAME) + slice);
    __builtin_prefetch(TL_U32S(cache, SLICE, TRACK_ID) + slice);
}

tl_status tl_ranges_find(tl_ranges *ranges, tl_call *call, tl_range_choice choice) {
    const tl_cache *cache = call->sql->cache;
    *ranges = (tl_ranges){call, cache, tl_sql_selected(call->sql)};
    TL_TRY(TL_RESERVE(call->sql->memory, &ranges->all, TL_ROWS(cache, ANNOTATION)));
    bool any_is_open = false;
    for (uint32_t annotation = 0; annotation < TL_ROWS(cache, ANNOTATION); annotation++) {
        prefetch_slice(cache, annotation);
        uint8_t style = TL_LABELS(cache, ANNOTATION, STYLE)[annotation];
        uint32_t slice = TL_U32S(cache, ANNOTATION, SLICE_ID)[annotation];
        uint32_t itid = tl_nsys_thread_of(cache, slice);
        bool has_one_thread = itid != TL_NONE && TL_U32S(cache, ANNOTATION, END_ITID)[annotation] == TL_NONE;
        if (style == TL_STYLE_MARK || (choice == TL_RANGES_PUSH_POP && style != TL_STYLE_PUSH_POP) ||
            (choice == TL_RANGES_OF_ONE_THREAD && !has_one_thread)) {
            continue;
        }
        int64_t ts = TL_I64S(cache, SLICE, TS)[slice];
        int64_t end = tl_end_of(ts, TL_I64S(cache, SLICE, DUR)[slice]);
        any_is_open |= end == INT64_MAX;
        ranges->all.items[ranges->all.count++] =
            (tl_range){ts, end, annotation, itid, TL_U32S(cache, SLICE, NAME)[slice], .parent = TL_NONE};
    }
    return any_is_open ? end_open_ranges(ranges) : TL_OK;
}

void tl_ranges_free(tl_ranges *ranges) {
    TL_VECTOR_FREE(&ranges->all);
    TL_VECTOR_FREE(&ranges->label);
    TL_VECTOR_FREE(&ranges->stack);
}

tl_status tl_ranges_nest(tl_ranges *ranges) {
    uint32_t threads = TL_ROWS(ranges->cache, THREAD);
    uint32_t *latest = tl_alloc(ranges->call->sql->memory, (size_t)threads + 1, sizeof *latest);
    if (!latest) {
        return TL_ERROR_MEMORY;
    }
    memset(latest, 0xff, ((size_t)threads + 1) * sizeof *latest);
    tl_range *all = ranges->all.items;
    for (uint32_t place = 0; place < ranges->all.count; place++) {
        tl_range *range = &all[place];
        if (range->itid == TL_NONE) {
            continue;
        }
        /* The latest range and its ancestors are the thread's stack. One that is passed over never returns to it. */
        uint32_t parent = latest[range->itid];
        while (parent != TL_NONE && all[parent].end < range->end) {
            parent = all[parent].parent;
        }
        latest[range->itid] = place;
        if (parent != TL_NONE) {
            range->parent = parent;
            range->level = all[parent].level + 1;
            all[parent].children++;
            tl_add_time(&all[parent].children_time, tl_time_between(range->ts, range->end));
        }
    }
    tl_free(latest);
    return TL_OK;
}

tl_status tl_range_group(const tl_ranges *ranges, const tl_range *range, tl_map *groups, uint32_t *group,
                         bool *is_new) {
    uint64_t domain = TL_U32S(ranges->cache, ANNOTATION, DOMAIN)[range->annotation];
    return tl_group_of(ranges->call->sql->memory, groups, domain << 32 | range->name,
                       TL_LABELS(ranges->cache, ANNOTATION, STYLE)[range->annotation], group, is_new);
}

tl_status tl_range_name_cells(tl_ranges *ranges, const tl_range *range, tl_value cells[TL_RANGE_NAME_CELLS]) {
    const tl_cache *cache = ranges->cache;
    tl_text parts[] = {tl_cache_text(cache, TL_U32S(cache, ANNOTATION, DOMAIN)[range->annotation]), TL_LITERAL(":"),
                       tl_cache_text(cache, range->name)};
    ranges->label.count = 0;
    for (size_t part = 0; part < TL_COUNT(parts); part++) {
        TL_TRY(tl_buffer_append(ranges->call->sql->memory, &ranges->label, parts[part].data, parts[part].length));
    }
    uint8_t style = TL_LABELS(cache, ANNOTATION, STYLE)[range->annotation];
    cells[0] = tl_text_value((tl_text){ranges->label.items, ranges->label.count});
    cells[1] = style ? tl_text_value(tl_text_of(tl_annotation_table.columns[TL_ANNOTATION_STYLE].labels[style]))
                     : tl_null_value();
    return TL_OK;
}

/* Its row in the profiler's own table; where there is none, its slice. */
static uint32_t id_of(const tl_ranges *ranges, const tl_range *range) {
    uint32_t id = TL_U32S(ranges->cache, ANNOTATION, RANGE_ID)[range->annotation];
    return id == TL_NONE ? tl_range_slice(ranges, range) : id;
}

/* ":3:4:5", outermost first, and so written from its end. */
static tl_status stack_of(tl_ranges *ranges, const tl_range *range, tl_value *cell) {
    size_t size = ((size_t)range->level + 1) * sizeof ":4294967295";
    TL_TRY(TL_RESERVE(ranges->call->sql->memory, &ranges->stack, size));
    char *end = ranges->stack.items + size - 1;
    char *start = end;
    *end = '\0';
    for (;; range = &ranges->all.items[range->parent]) {
        uint32_t id = id_of(ranges, range);
        do {
            *--start = (char)('0' + id % 10);
        } while (id /= 10);
        *--start = ':';
        if (range->parent == TL_NONE) {
            break;
        }
    }
    *cell = tl_text_value(tl_text_between(start, end));
    return TL_OK;
}

tl_status tl_range_cells(tl_ranges *ranges, const tl_range *range, tl_value cells[TL_RANGE_CELLS]) {
    TL_TRY(tl_range_name_cells(ranges, range, cells));
    cells += TL_RANGE_NAME_CELLS;
    *cells++ = tl_integer_value(range->ts);
    *cells++ = tl_integer_value(tl_time_between(range->ts, range->end));
    tl_nsys_thread_cells(ranges->cache, range->itid, cells);
    cells += 2;
    *cells++ = tl_integer_value(range->level);
    *cells++ = tl_integer_value(range->children);
    *cells++ = tl_integer_value(range->children_time);
    *cells++ = tl_integer_value(id_of(ranges, range));
    *cells++ =
        range->parent == TL_NONE ? tl_null_value() : tl_integer_value(id_of(ranges, &ranges->all.items[range->parent]));
    TL_TRY(stack_of(ranges, range, cells++));
    *cells = tl_integer_value(trace_of(ranges->cache, tl_range_slice(ranges, range)));
    return TL_OK;
}

/* ---- nsys_range_stacks: each push/pop range, with its place among the others ---- */

static tl_status list_stacks(tl_call *call) {
    tl_ranges ranges;
    tl_status status = tl_ranges_find(&ranges, call, TL_RANGES_PUSH_POP);
    status = status == TL_OK ? tl_ranges_nest(&ranges) : status;
    for (size_t place = 0; place < ranges.all.count && status == TL_OK; place++) {
        if (tl_range_is_selected(&ranges, &ranges.all.items[place])) {
            tl_value cells[TL_RANGE_CELLS];
            status = tl_range_cells(&ranges, &ranges.all.items[place], cells);
            status = status == TL_OK ? tl_call_add_row(call, cells) : status;
        }
    }
    tl_ranges_free(&ranges);
    return status;
}

const tl_table_function tl_nsys_range_stacks = {"nsys_range_stacks", TL_RANGE_COLUMNS, .run = list_stacks};

/* ---- nsys_range_times: the ranges' durations, by name and style ---- */

typedef struct range_times {
    tl_ranges ranges;
    tl_map groups;
    TL_VECTOR(const tl_range *) first_ranges;
    tl_samples durations;
} range_times;

static tl_status add_times(tl_call *call, range_times *times) {
    tl_memory *memory = call->sql->memory;
    TL_TRY(tl_ranges_find(&times->ranges, call, TL_RANGES_ALL));
    TL_TRY(tl_samples_reserve(memory, &times->durations, times->ranges.all.count));
    const tl_range *all = times->ranges.all.items;
    for (uint32_t place = 0; place < times->ranges.all.count; place++) {
        if (tl_range_is_selected(&times->ranges, &all[place])) {
            uint32_t group;
            bool is_new;
            TL_TRY(tl_range_group(&times->ranges, &all[place], &times->groups, &group, &is_new));
            TL_TRY(is_new ? TL_PUSH(memory, &times->first_ranges, &all[place]) : TL_OK);
            TL_TRY(tl_samples_add(memory, &times->durations, group, tl_time_between(all[place].ts, all[place].end)));
        }
    }
    TL_TRY(tl_samples_summarize(call->sql, &times->durations, times->first_ranges.count));
    for (size_t group = 0; group < times->first_ranges.count; group++) {
        tl_value cells[TL_RANGE_NAME_CELLS + TL_STATISTICS_CELLS];
        TL_TRY(tl_range_name_cells(&times->ranges, times->first_ranges.items[group], cells));
        tl_statistics_cells(&times->durations.statistics[group], cells + TL_RANGE_NAME_CELLS);
        TL_TRY(tl_call_add_row(call, cells));
    }
    return TL_OK;
}

static tl_status list_times(tl_call *call) {
    range_times times = {0};
    tl_status status = add_times(call, &times);
    tl_ranges_free(&times.ranges);
    tl_map_free(&times.groups);
    TL_VECTOR_FREE(&times.first_ranges);
    tl_samples_free(&times.durations);
    return status;
}

const tl_table_function tl_nsys_range_times = {"nsys_range_times", TL_RANGE_NAME_COLUMNS ", " TL_STATISTICS_COLUMNS(""),
                                               .run = list_times};
