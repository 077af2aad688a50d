/* Which annotations are training steps. */
#include "parser/finish/finish.h"

enum { UNJUDGED, STEP, NO_STEP };

static bool is_step_name(const tl_finisher *finisher, tl_text name) {
    return finisher->step_pattern ? regexec(finisher->step_pattern, name.data, 0, NULL, 0) == 0
                                  : tl_text_starts_with(name, "ProfilerStep#");
}

static bool trailing_number(tl_text name, int64_t *number) {
    size_t start = name.length;
    while (start > 0 && tl_is_digit(name.data[start - 1])) {
        start--;
    }
    return tl_parse_integer(tl_text_after(name, start), number);
}

/* `seen` counts each process's steps, with a last entry for those of no process. */
static tl_status add_step(tl_cache *cache, uint32_t slice, uint32_t *seen) {
    uint32_t ipid = TL_U32S(cache, TRACK, IPID)[TL_U32S(cache, SLICE, TRACK_ID)[slice]];
    int64_t number;
    uint32_t place = seen[TL_MIN(ipid, TL_ROWS(cache, PROCESS))]++;
    if (!trailing_number(tl_cache_text(cache, TL_U32S(cache, SLICE, NAME)[slice]), &number)) {
        number = place;
    }
    uint32_t row;
    TL_TRY(TL_ADD_ROW(cache, STEP, &row));
    TL_U32S(cache, STEP, SLICE_ID)[row] = slice;
    TL_I64S(cache, STEP, NUMBER)[row] = number;
    return TL_OK;
}

tl_status tl_find_steps(tl_finisher *finisher) {
    tl_cache *cache = finisher->cache;
    uint8_t *verdicts = tl_alloc_zero(cache->memory, cache->pools->strings.count, 1);
    uint32_t *seen = tl_alloc_zero(cache->memory, (size_t)TL_ROWS(cache, PROCESS) + 1, sizeof *seen);
    tl_status status = verdicts && seen ? TL_OK : TL_ERROR_MEMORY;
    for (uint32_t row = 0; status == TL_OK && row < TL_ROWS(cache, ANNOTATION); row++) {
        uint32_t slice = TL_U32S(cache, ANNOTATION, SLICE_ID)[row];
        tl_string name = TL_U32S(cache, SLICE, NAME)[slice];
        if (verdicts[name] == UNJUDGED) {
            verdicts[name] = name && is_step_name(finisher, tl_cache_text(cache, name)) ? STEP : NO_STEP;
        }
        if (verdicts[name] == STEP && TL_LABELS(cache, ANNOTATION, STYLE)[row] != TL_STYLE_MARK &&
            !tl_slice_is_final(cache, slice)) {
            status = add_step(cache, slice, seen);
        }
    }
    tl_free(verdicts);
    tl_free(seen);
    return status == TL_OK ? tl_order_table(finisher, TL_TABLE_STEP) : status;
}
