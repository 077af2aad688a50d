#include "parser/trackers/draft/draft.h"

tl_status tl_draft_init(tl_draft *draft, tl_memory *memory, tl_pools *pools) {
    *draft = (tl_draft){.epoch_offset = TL_NULL_I64, .rank = TL_NONE};
    tl_cache_init(&draft->cache, memory, pools);
    draft->cache.tables[TL_TABLE_SLICE].absent |= TL_COLUMN_BIT(TL_SLICE_DEPTH) | TL_COLUMN_BIT(TL_SLICE_PARENT_ID);
    return tl_table_extend(&draft->cache.tables[TL_TABLE_TRACE], 1);
}

void tl_pending_links_free(tl_pending_links *links) {
    TL_VECTOR_FREE(&links->points);
    TL_VECTOR_FREE(&links->waits);
    TL_VECTOR_FREE(&links->parents);
}

void tl_draft_free(tl_draft *draft) {
    tl_cache_free(&draft->cache);
    tl_pending_links_free(&draft->links);
}

tl_status tl_add_issue_with(tl_cache *cache, uint32_t trace, tl_severity severity, const char *kind, uint64_t count,
                            const char *format, va_list arguments) {
    if (!count) {
        return TL_OK;
    }
    uint32_t row;
    TL_TRY(TL_ADD_ROW(cache, LOAD_ISSUE, &row));
    TL_U32S(cache, LOAD_ISSUE, TRACE_ID)[row] = trace;
    TL_LABELS(cache, LOAD_ISSUE, SEVERITY)[row] = (uint8_t)severity;
    TL_I64S(cache, LOAD_ISSUE, COUNT)[row] = (int64_t)count;
    tl_pool *strings = &cache->pools->strings;
    TL_TRY(tl_pool_add_repaired(strings, tl_text_of(kind), &TL_U32S(cache, LOAD_ISSUE, KIND)[row]));
    tl_buffer message = {0};
    tl_status status = tl_buffer_vprintf(cache->memory, &message, format, arguments);
    if (status == TL_OK) {
        status = tl_pool_add_repaired(strings, (tl_text){message.items, message.count},
                                      &TL_U32S(cache, LOAD_ISSUE, MESSAGE)[row]);
    }
    TL_VECTOR_FREE(&message);
    return status;
}

tl_status tl_add_issue(tl_cache *cache, uint32_t trace, tl_severity severity, const char *kind, uint64_t count,
                       const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tl_status status = tl_add_issue_with(cache, trace, severity, kind, count, format, arguments);
    va_end(arguments);
    return status;
}

tl_status tl_add_flow(tl_cache *cache, uint32_t slice_out, uint32_t slice_in) {
    uint32_t row;
    TL_TRY(TL_ADD_ROW(cache, FLOW, &row));
    TL_U32S(cache, FLOW, SLICE_OUT)[row] = slice_out;
    TL_U32S(cache, FLOW, SLICE_IN)[row] = slice_in;
    return TL_OK;
}
