#include "report/analysis/analysis.h"

#include "base/map.h"
#include "base/sort.h"

void *tl_analysis_alloc(tl_analysis *analysis, size_t count, size_t size) {
    if (TL_RESERVE(analysis->memory, &analysis->blocks, 1) != TL_OK) {
        return NULL;
    }
    /* Arrays of middling size share huge pages, which the system provides several times as fast as small ones. */
    enum { MIDDLING = TL_LARGE_BLOCK / 16 };
    void *block;
    if (count >= MIDDLING / size && count < TL_LARGE_BLOCK / size) {
        block = tl_slabs_alloc(analysis->memory, &analysis->slabs, count * size, SIZE_MAX);
        block = block ? memset(block, 0, count * size) : NULL;
    } else {
        block = tl_alloc_zero(analysis->memory, count, size);
    }
    return analysis->blocks.items[analysis->blocks.count++] = block;
}

tl_status tl_analysis_sort(tl_analysis *analysis, const int64_t *keys, size_t count, uint32_t **order) {
    TL_TRY(count < TL_NONE ? TL_SCRATCH(analysis, *order, count) : TL_ERROR_LIMIT);
    TL_TRY(tl_sort_by_i64(analysis->memory, analysis->call->sql->threads, keys, count, *order));
    return tl_sql_check(analysis->call->sql);
}

void tl_analysis_drop_unlaunched(tl_analysis *analysis) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < analysis->work_count; i++) {
        if (analysis->work[i].launch != TL_NONE) {
            analysis->work[kept++] = analysis->work[i];
        }
    }
    analysis->work_count = kept;
}

static tl_call_class class_of_call(tl_text name) {
    bool is_async = tl_text_find(name, "Async");
    if (tl_text_find(name, "Synchronize")) {
        return TL_CALL_SYNC;
    }
    if (tl_text_find(name, "Memcpy") && !tl_text_find(name, "Graph")) {
        return is_async ? TL_CALL_ASYNC_COPY : TL_CALL_COPY;
    }
    if (!is_async && (tl_text_find(name, "Malloc") || tl_text_find(name, "MemAlloc") ||
                      tl_text_find(name, "HostAlloc") || tl_text_find(name, "HostRegister"))) {
        return TL_CALL_ALLOCATE;
    }
    return !is_async && tl_text_find(name, "Free") ? TL_CALL_FREE : TL_CALL_OTHER;
}

tl_call_class tl_classify_call(const tl_analysis *analysis, uint8_t *known, uint32_t slice) {
    tl_string name = TL_U32S(analysis->cache, SLICE, NAME)[slice];
    if (!known[name]) {
        known[name] = (uint8_t)class_of_call(tl_cache_text(analysis->cache, name));
    }
    return known[name];
}

/* ROCm does some copies with kernels. */
static tl_work_class class_of_config(const tl_cache *cache, uint32_t config) {
    tl_text name = tl_cache_text(cache, TL_U32S(cache, KERNEL_CONFIG, NAME)[config]);
    if (tl_text_starts_with(name, "MEMORY_COPY_") || tl_text_starts_with(name, "__amd_rocclr_copyBuffer")) {
        return TL_CLASS_MEMCPY;
    }
    return TL_U32S(cache, KERNEL_CONFIG, IS_COMM)[config] == 1 ? TL_CLASS_COMM : TL_CLASS_COMPUTE;
}

static tl_status gather_work(tl_analysis *self, const tl_selected *selected) {
    const tl_cache *cache = self->cache;
    uint8_t *classes;
    TL_TRY(TL_SCRATCH(self, classes, TL_ROWS(cache, KERNEL_CONFIG)));
    TL_TRY(TL_SCRATCH(self, self->work, TL_ROWS(cache, GPU_SLICE)));
    for (uint32_t config = 0; config < TL_ROWS(cache, KERNEL_CONFIG); config++) {
        classes[config] = (uint8_t)class_of_config(cache, config);
    }
    const uint32_t *kernel_work = tl_u32s(&cache->tables[TL_TABLE_GPU_KERNEL], TL_GPU_WORK_ID);
    for (uint32_t id = 0, kernel = 0; id < TL_ROWS(cache, GPU_SLICE); id++) {
        bool is_kernel = kernel < TL_ROWS(cache, GPU_KERNEL) && kernel_work[kernel] == id;
        uint32_t config = is_kernel ? TL_U32S(cache, GPU_KERNEL, CONFIG)[kernel++] : TL_NONE;
        uint32_t slice = TL_U32S(cache, GPU_SLICE, SLICE_ID)[id];
        if (!tl_slice_is_selected(selected, slice) || !tl_slice_has_timestamp(self, slice)) {
            continue;
        }
        bool is_copy = TL_LABELS(cache, GPU_SLICE, KIND)[id] == TL_WORK_MEMCPY;
        uint32_t launch = TL_U32S(cache, GPU_SLICE, LAUNCH_ID)[id];
        int64_t start = TL_MAX(self->ts[slice], selected->from);
        self->work[self->work_count++] = (tl_work){
            .start = start,
            .end = TL_MAX(start, TL_MIN(tl_believed_end(&self->doubts, id, tl_slice_end(self, slice)), selected->to)),
            .id = id,
            .slice = slice,
            .launch = launch != TL_NONE && tl_slice_has_timestamp(self, launch) ? launch : TL_NONE,
            .stream = self->track[slice],
            .gpu = TL_MIN(TL_U32S(cache, TRACK, GPU_ID)[self->track[slice]], TL_ROWS(cache, GPU)),
            .class = config != TL_NONE ? classes[config]
                     : is_copy         ? TL_CLASS_MEMCPY
                                       : TL_CLASS_COMPUTE,
        };
    }
    return tl_sql_check(self->call->sql);
}

static tl_status find_range_ends(tl_analysis *self) {
    TL_TRY(TL_SCRATCH(self, self->range_ends, TL_ROWS(self->cache, GPU_SLICE)));
    tl_map ends = {0};
    tl_status status = TL_OK;
    for (uint32_t i = self->work_count; i-- && status == TL_OK;) {
        const tl_work *work = &self->work[i];
        uint32_t *end;
        status = tl_map_entry(self->memory, &ends, self->selected->range_of[work->slice], work->gpu, &end);
        if (status == TL_OK) {
            self->range_ends[work->id] = *end = *end == TL_NONE ? work->id : *end;
        }
    }
    tl_map_free(&ends);
    return status;
}

tl_status tl_run_analysis(tl_call *call) {
    const tl_analysis_def *def = call->context;
    const tl_cache *cache = call->sql->cache;
    tl_analysis self = {call,
                        cache,
                        call->sql->memory,
                        tl_sql_selected(call->sql),
                        TL_I64S(cache, SLICE, TS),
                        TL_I64S(cache, SLICE, DUR),
                        TL_U32S(cache, SLICE, TRACK_ID)};
    tl_status status = tl_recall_doubts(cache, self.memory, &self.doubts);
    status = status == TL_OK ? gather_work(&self, def->sees_all_work ? &TL_EVERYTHING : self.selected) : status;
    status = status == TL_OK && self.selected->range_of && !def->sees_all_work ? find_range_ends(&self) : status;
    status = status == TL_OK ? def->run(&self) : status;
    for (size_t i = 0; i < self.blocks.count; i++) {
        tl_free(self.blocks.items[i]);
    }
    TL_VECTOR_FREE(&self.blocks);
    tl_slabs_close(&self.slabs);
    tl_doubts_free(&self.doubts);
    return status;
}
