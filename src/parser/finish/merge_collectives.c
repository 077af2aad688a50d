/* Matches the collectives of all segments (ranks/match.h). That comes before their tables merge, since --align-clocks
 * moves segments by what it finds; the results are written afterwards. */
#include "parser/finish/merge.h"

/* A lone export knows what was found when all its ranks were there, and may hold only a piece of them. */
static bool is_matched_already(const tl_merger *merger) {
    const tl_cache *cache = &merger->segments[0]->cache;
    bool has_any = false;
    for (uint32_t row = 0; merger->segment_count == 1 && row < TL_ROWS(cache, COLLECTIVE); row++) {
        has_any |= TL_U32S(cache, COLLECTIVE, INSTANCE)[row] != TL_NONE;
    }
    return has_any && !merger->options->comm_pattern && !merger->options->open->align_clocks;
}

/* Leaves in `starts`, which is all zero, where the parts of each trace begin. */
static void count_parts(const tl_merger *merger, uint32_t *starts) {
    uint32_t first = 0;
    for (uint32_t i = 0; i < merger->segment_count; first += TL_ROWS(&merger->segments[i++]->cache, TRACE)) {
        const tl_cache *cache = &merger->segments[i]->cache;
        for (uint32_t row = 0; row < TL_ROWS(cache, COLLECTIVE); row++) {
            starts[first + (TL_ROWS(cache, TRACE) > 1 ? tl_part_of(cache, row).trace : 0)]++;
        }
    }
    for (uint32_t trace = 0, before = 0; trace < first; trace++) {
        before += starts[trace];
        starts[trace] = before - starts[trace];
    }
}

/* Lists the parts trace after trace, as loading the files one by one would. `ends` is room for a number per trace. */
static void list_parts(const tl_merger *merger, uint32_t *ends) {
    const tl_matching *matching = &merger->matching;
    count_parts(merger, ends);
    for (uint32_t i = 0, first = 0; i < merger->segment_count; first += TL_ROWS(&merger->segments[i++]->cache, TRACE)) {
        const tl_cache *cache = &merger->segments[i]->cache;
        for (uint32_t row = 0; row < TL_ROWS(cache, COLLECTIVE); row++) {
            tl_part part = tl_part_of(cache, row);
            part.ts = tl_time_plus(part.ts, merger->offsets[i]);
            part.trace += first;
            matching->parts[ends[part.trace]++] = part;
        }
        for (uint32_t trace = 0; trace < TL_ROWS(cache, TRACE); trace++) {
            matching->traces[first + trace] = tl_matched_trace_of(cache, trace);
        }
    }
}

tl_status tl_match_ranks(tl_merger *merger) {
    tl_memory *memory = merger->cache->memory;
    uint64_t parts = 0;
    uint32_t traces = 0;
    for (size_t i = 0; i < merger->segment_count; i++) {
        parts += TL_ROWS(&merger->segments[i]->cache, COLLECTIVE);
        traces += TL_ROWS(&merger->segments[i]->cache, TRACE);
    }
    if (!parts || parts >= TL_NONE || is_matched_already(merger)) {
        return TL_OK;
    }
    tl_matching *matching = &merger->matching;
    *matching =
        (tl_matching){memory, &merger->cache->pools->strings, .part_count = (uint32_t)parts, .trace_count = traces};
    matching->parts = tl_alloc(memory, parts, sizeof *matching->parts);
    matching->traces = tl_alloc(memory, traces, sizeof *matching->traces);
    merger->part_ends = tl_alloc_zero(memory, traces, sizeof *merger->part_ends);
    if (!matching->parts || !matching->traces || !merger->part_ends) {
        return TL_ERROR_MEMORY;
    }
    list_parts(merger, merger->part_ends);
    return tl_match_collectives(matching);
}

static int64_t skew_or_zero(const tl_matched_trace *trace) {
    return trace->skew == TL_NULL_I64 ? 0 : trace->skew;
}

/* A segment moves as a whole, by the skew of its first trace. */
tl_status tl_align_clocks(tl_merger *merger) {
    tl_matched_trace *traces = merger->options->open->align_clocks ? merger->matching.traces : NULL;
    for (size_t i = 0; traces && i < merger->segment_count; traces += TL_ROWS(&merger->segments[i++]->cache, TRACE)) {
        merger->offsets[i] = tl_time_plus(merger->offsets[i], -skew_or_zero(traces));
        for (uint32_t trace = 1; trace < TL_ROWS(&merger->segments[i]->cache, TRACE); trace++) {
            int64_t apart = tl_time_plus(skew_or_zero(&traces[trace]), -skew_or_zero(traces));
            traces->has_spread |= apart > TL_NOTABLE_SKEW || apart < -TL_NOTABLE_SKEW;
        }
    }
    return TL_OK;
}

static tl_status warn_of_unaligned(tl_cache *cache, uint32_t trace, const tl_matched_trace *found) {
    TL_TRY(tl_add_issue(cache, trace, TL_SEVERITY_WARNING, "clocks_not_aligned", found && found->has_spread,
                        "it holds ranks whose clocks differ, and --align-clocks moves only whole files; give each "
                        "rank's own file"));
    bool is_unknown = TL_ROWS(cache, TRACE) > 1 && TL_I64S(cache, TRACE, SKEW)[trace] == TL_NULL_I64;
    return tl_add_issue(cache, trace, TL_SEVERITY_WARNING, "unknown_skew", is_unknown,
                        "no collectives tie its clock to the first rank's, so --align-clocks leaves it as it is");
}

tl_status tl_record_matches(tl_merger *merger) {
    tl_cache *cache = merger->cache;
    const tl_matching *matching = &merger->matching;
    uint32_t *numbers = matching->parts ? tl_alloc_none(cache->memory, matching->part_count) : NULL;
    if (matching->parts && !numbers) {
        return TL_ERROR_MEMORY;
    }
    /* The rows of one trace have kept their order. Instances are numbered as they begin. */
    for (uint32_t trace = matching->trace_count; trace--;) {
        merger->part_ends[trace] = trace ? merger->part_ends[trace - 1] : 0;
        TL_I64S(cache, TRACE, SKEW)[trace] = matching->traces[trace].skew;
    }
    for (uint32_t row = 0, count = 0; numbers && row < matching->part_count; row++) {
        uint32_t slice = TL_U32S(cache, GPU_SLICE, SLICE_ID)[TL_U32S(cache, COLLECTIVE, GPU_SLICE_ID)[row]];
        uint32_t trace = TL_U32S(cache, TRACK, TRACE_ID)[TL_U32S(cache, SLICE, TRACK_ID)[slice]];
        const tl_part *part = &matching->parts[merger->part_ends[trace]++];
        if (part->instance != TL_NONE && numbers[part->instance] == TL_NONE) {
            numbers[part->instance] = count++;
        }
        TL_U32S(cache, COLLECTIVE, INSTANCE)[row] = part->instance == TL_NONE ? TL_NONE : numbers[part->instance];
        TL_U32S(cache, COLLECTIVE, PEER)[row] = part->peer;
        TL_I64S(cache, COLLECTIVE, WAIT)[row] = part->wait;
        TL_I64S(cache, COLLECTIVE, KEPT_WAITING)[row] = part->kept_waiting;
    }
    tl_free(numbers);
    for (uint32_t trace = 0; merger->options->open->align_clocks && trace < TL_ROWS(cache, TRACE); trace++) {
        TL_TRY(warn_of_unaligned(cache, trace, matching->traces ? &matching->traces[trace] : NULL));
    }
    return TL_OK;
}
