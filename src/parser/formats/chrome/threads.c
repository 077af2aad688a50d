/* What pids and tids stand for: processes, threads, GPUs and tracks. Metadata names them at the end, wherever it stood.
 */
#include "parser/formats/chrome/importer.h"

static tl_os_id os_id_of(const tl_json_event *event, int64_t id, tl_event_flag is_text) {
    return event->flags & is_text ? (tl_os_id){0, (tl_string)id} : TL_OS_ID(id);
}

tl_status tl_json_find_pid(tl_json_importer *importer, const tl_json_event *event, uint32_t *pid) {
    tl_memory *memory = importer->builder->memory;
    tl_os_id id = os_id_of(event, event->pid, TL_EVENT_PID_IS_TEXT);
    uint32_t *known;
    TL_TRY(tl_map_entry(memory, &importer->pid_map, (uint64_t)id.number, id.text, &known));
    if (*known == TL_NONE) {
        TL_TRY(TL_PUSH(memory, &importer->pids, (tl_json_pid){id, TL_NONE, TL_NULL_I64, .sort_index = TL_NULL_I64}));
        *known = (uint32_t)importer->pids.count - 1;
        TL_TRY(tl_json_read_rank_label(importer, &importer->pids.items[*known]));
    }
    *pid = *known;
    if (importer->pids.items[*pid].rank == TL_NONE) {
        importer->pids.items[*pid].rank = event->rank;
    }
    return TL_OK;
}

tl_status tl_json_find_thread(tl_json_importer *importer, const tl_json_event *event, uint32_t *thread) {
    tl_memory *memory = importer->builder->memory;
    tl_os_id tid = os_id_of(event, event->tid, TL_EVENT_TID_IS_TEXT);
    uint32_t pid;
    uint32_t *known;
    TL_TRY(tl_json_find_pid(importer, event, &pid));
    TL_TRY(tl_map_entry(memory, &importer->thread_map, (uint64_t)tid.number, (uint64_t)tid.text << 32 | pid, &known));
    if (*known == TL_NONE) {
        TL_TRY(TL_PUSH(memory, &importer->threads, (tl_json_thread){pid, tid, TL_NONE, .sort_index = TL_NULL_I64}));
        *known = (uint32_t)importer->threads.count - 1;
    }
    *thread = *known;
    return TL_OK;
}

static uint32_t rank_of(const tl_json_event *event, const tl_json_pid *pid) {
    return event->rank != TL_NONE && !pid->has_rank_label ? event->rank : pid->rank;
}

/* In a merged file, one pid may be a process on each of several ranks. Events that give no rank are the first one's. */
tl_status tl_json_find_process(tl_json_importer *importer, const tl_json_event *event, uint32_t *ipid) {
    uint32_t place;
    TL_TRY(tl_json_find_pid(importer, event, &place));
    tl_json_pid *pid = &importer->pids.items[place];
    uint32_t rank = rank_of(event, pid);
    TL_TRY(tl_build_process(importer->builder, pid->id, rank == pid->rank ? 0 : rank + 1, ipid));
    TL_U32S(importer->builder->cache, PROCESS, RANK)[*ipid] = rank;
    return TL_OK;
}

tl_status tl_json_find_gpu(tl_json_importer *importer, const tl_json_event *event, int64_t device, uint32_t *gpu_id) {
    uint32_t pid;
    TL_TRY(tl_json_find_pid(importer, event, &pid));
    return tl_build_gpu(importer->builder, device, rank_of(event, &importer->pids.items[pid]), gpu_id);
}

/* 7, or "stream 7"; else TL_NULL_I64. */
static int64_t number_in(const tl_json_importer *importer, tl_os_id id) {
    if (!id.text) {
        return id.number;
    }
    tl_text text = tl_text_trim(tl_cache_text(importer->builder->cache, id.text));
    size_t start = text.length;
    while (start && tl_is_digit(text.data[start - 1])) {
        start--;
    }
    int64_t number;
    return tl_parse_integer(tl_text_after(text, start), &number) ? number : TL_NULL_I64;
}

static tl_status find_device_track(tl_json_importer *importer, const tl_json_event *event, const tl_json_track_key *key,
                                   tl_json_thread *thread, uint32_t *track) {
    tl_builder *builder = importer->builder;
    tl_json_pid *pid = &importer->pids.items[thread->pid];
    if (pid->device == TL_NULL_I64) {
        pid->device = key->device != TL_NULL_I64 ? key->device : TL_MAX(number_in(importer, pid->id), 0);
    }
    int64_t tid_number = number_in(importer, thread->tid);
    tl_track_spec spec = tl_track_of_kind(TL_STREAM_TRACK);
    spec.stream = key->stream != TL_NULL_I64 ? key->stream : tid_number;
    TL_TRY(tl_json_find_gpu(importer, event, key->device != TL_NULL_I64 ? key->device : pid->device, &spec.gpu_id));
    if (key->use == TL_FOR_RANGES) {
        spec.kind = TL_ASYNC_TRACK;
        spec.stream = TL_NULL_I64;
        TL_TRY(tl_build_string(builder, TL_LITERAL("profiled ranges"), &spec.name));
    } else if (key->use == TL_FOR_WAITS) {
        bool has_stream = spec.stream >= 0 && spec.stream != UINT32_MAX;
        return tl_build_stream_track(builder, spec.gpu_id, has_stream ? spec.stream : TL_NULL_I64, TL_NONE, true,
                                     track);
    } else if (spec.stream != tid_number || spec.stream == TL_NULL_I64) {
        /* One stream's work may run on several engines at once, each a tid of its own. */
        spec.name = thread->tid.text;
        spec.key = (uint64_t)thread->tid.number << 1;
    }
    return tl_build_track(builder, &spec, track);
}

static tl_status meet_track(tl_json_importer *importer, const tl_json_event *event, const tl_json_track_key *key,
                            uint32_t *track) {
    uint32_t place;
    TL_TRY(tl_json_find_thread(importer, event, &place));
    tl_json_thread *thread = &importer->threads.items[place];
    if (key->use == TL_FOR_HOST) {
        uint32_t ipid;
        uint32_t itid;
        TL_TRY(tl_json_find_process(importer, event, &ipid));
        TL_TRY(tl_build_thread(importer->builder, ipid, thread->tid, &itid));
        TL_TRY(tl_build_thread_track(importer->builder, itid, track));
    } else {
        TL_TRY(find_device_track(importer, event, key, thread, track));
    }
    if (key->use == TL_FOR_WORK || (key->use == TL_FOR_HOST && thread->track == TL_NONE)) {
        thread->track = *track;
    }
    return TL_OK;
}

/* A key keeps the track that it got first, so it makes no difference which of its events come here. */
tl_status tl_json_find_track_slowly(tl_json_importer *importer, const tl_json_event *event,
                                    const tl_json_track_key *key, uint32_t *track) {
    uint32_t *known;
    TL_TRY(tl_build_row_of_key(importer->builder, key, sizeof *key, &known));
    if (*known == TL_NONE) {
        TL_TRY(meet_track(importer, event, key, track));
        TL_TRY(tl_build_row_of_key(importer->builder, key, sizeof *key, &known)); /* it may have moved */
        *known = *track;
    }
    *track = *known;
    return TL_OK;
}

tl_status tl_json_import_metadata(tl_json_importer *importer, const tl_json_event *event) {
    tl_json_word what = tl_word_of(importer, event->name);
    tl_known_args known;
    uint32_t place;
    tl_read_known_args(importer, importer->record, &known);
    tl_string name = tl_known_text(&known, TL_WORD_NAME);
    int64_t sort_index = tl_known_integer(importer, &known, TL_WORD_SORT_INDEX);
    if (what == TL_WORD_THREAD_NAME || what == TL_WORD_THREAD_SORT_INDEX) {
        TL_TRY(tl_json_find_thread(importer, event, &place));
        tl_json_thread *thread = &importer->threads.items[place];
        thread->name = what == TL_WORD_THREAD_NAME && name ? name : thread->name;
        thread->sort_index = what == TL_WORD_THREAD_SORT_INDEX ? sort_index : thread->sort_index;
        return TL_OK;
    }
    if (what == TL_WORD_PROCESS_NAME || what == TL_WORD_PROCESS_LABELS || what == TL_WORD_PROCESS_SORT_INDEX) {
        TL_TRY(tl_json_find_pid(importer, event, &place));
        tl_json_pid *pid = &importer->pids.items[place];
        pid->name = what == TL_WORD_PROCESS_NAME && name ? name : pid->name;
        pid->labels = what == TL_WORD_PROCESS_LABELS ? tl_known_text(&known, TL_WORD_LABELS) : pid->labels;
        pid->sort_index = what == TL_WORD_PROCESS_SORT_INDEX ? sort_index : pid->sort_index;
        return TL_OK;
    }
    return tl_build_issue(importer->builder, TL_SEVERITY_INFO, "unknown_metadata", 1, importer->offset,
                          "metadata such as `%.80s` is not loaded",
                          tl_cache_text(importer->builder->cache, event->name).data);
}

/* PyTorch describes every GPU that a machine could have as a process, used or not. */
static bool stands_for_gpu(const tl_json_importer *importer, const tl_json_pid *pid) {
    bool is_labelled =
        importer->is_pytorch && tl_text_starts_with(tl_cache_text(importer->builder->cache, pid->labels), "GPU ");
    return pid->device != TL_NULL_I64 || is_labelled;
}

/* What is only named still gets its row. */
static tl_status add_named_rows(tl_json_importer *importer) {
    tl_builder *builder = importer->builder;
    uint32_t ipid;
    uint32_t itid;
    for (size_t i = 0; i < importer->pids.count; i++) {
        const tl_json_pid *pid = &importer->pids.items[i];
        if (pid->name && !stands_for_gpu(importer, pid)) {
            TL_TRY(tl_build_process(builder, pid->id, 0, &ipid));
        }
    }
    for (size_t i = 0; i < importer->threads.count; i++) {
        const tl_json_thread *thread = &importer->threads.items[i];
        const tl_json_pid *pid = &importer->pids.items[thread->pid];
        if (thread->name && !stands_for_gpu(importer, pid)) {
            TL_TRY(tl_build_process(builder, pid->id, 0, &ipid));
            TL_TRY(tl_build_thread(builder, ipid, thread->tid, &itid));
        }
    }
    return TL_OK;
}

/* Rows hold a text id as their name until they are given another. */
static uint32_t place_of_row(const tl_map *map, int64_t number, tl_string name, bool is_thread, uint32_t pid) {
    uint64_t text = number == TL_NULL_I64 ? name : TL_NO_STRING;
    return tl_map_get(map, text ? 0 : (uint64_t)number, is_thread ? text << 32 | pid : text);
}

static uint32_t pid_of_process(const tl_json_importer *importer, uint32_t ipid) {
    const tl_cache *cache = importer->builder->cache;
    return place_of_row(&importer->pid_map, TL_I64S(cache, PROCESS, PID)[ipid], TL_U32S(cache, PROCESS, NAME)[ipid],
                        false, 0);
}

static tl_status set_name(tl_builder *builder, tl_string name, tl_string *cell) {
    return name ? tl_build_string(builder, tl_text_trim(tl_cache_text(builder->cache, name)), cell) : TL_OK;
}

static tl_status describe_process(tl_builder *builder, const tl_json_pid *pid, uint32_t ipid) {
    tl_cache *cache = builder->cache;
    int64_t number;
    if (pid->has_rank_label) {
        TL_U32S(cache, PROCESS, RANK)[ipid] = pid->rank;
        if (tl_parse_integer(tl_json_without_label(tl_cache_text(cache, pid->id.text)), &number)) {
            TL_I64S(cache, PROCESS, PID)[ipid] = number;
        }
    }
    TL_I64S(cache, PROCESS, SORT_INDEX)[ipid] = pid->sort_index;
    return set_name(builder, pid->name, &TL_U32S(cache, PROCESS, NAME)[ipid]);
}

tl_status tl_json_apply_metadata(tl_json_importer *importer) {
    tl_builder *builder = importer->builder;
    tl_cache *cache = builder->cache;
    TL_TRY(add_named_rows(importer));
    for (uint32_t itid = 0; itid < TL_ROWS(cache, THREAD); itid++) {
        uint32_t pid = pid_of_process(importer, TL_U32S(cache, THREAD, IPID)[itid]);
        uint32_t thread = place_of_row(&importer->thread_map, TL_I64S(cache, THREAD, TID)[itid],
                                       TL_U32S(cache, THREAD, NAME)[itid], true, pid);
        if (thread != TL_NONE) {
            TL_TRY(set_name(builder, importer->threads.items[thread].name, &TL_U32S(cache, THREAD, NAME)[itid]));
            TL_I64S(cache, THREAD, SORT_INDEX)[itid] = importer->threads.items[thread].sort_index;
        }
    }
    for (uint32_t ipid = 0; ipid < TL_ROWS(cache, PROCESS); ipid++) {
        uint32_t pid = pid_of_process(importer, ipid);
        TL_TRY(pid == TL_NONE ? TL_OK : describe_process(builder, &importer->pids.items[pid], ipid));
    }
    for (size_t i = 0; i < importer->threads.count; i++) {
        const tl_json_thread *thread = &importer->threads.items[i];
        if (thread->track != TL_NONE && TL_U32S(cache, TRACK, GPU_ID)[thread->track] != TL_NONE) {
            TL_TRY(set_name(builder, thread->name, &TL_U32S(cache, TRACK, NAME)[thread->track]));
        }
    }
    return TL_OK;
}
