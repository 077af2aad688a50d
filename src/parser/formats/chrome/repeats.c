/* Takes from a batch the events that need not be imported in turn: repeats (trackers/draft/repeats.h), and the launch
 * flows that would be dropped. */
#include "parser/formats/chrome/importer.h"

enum { HOST_KEY = 4, DEVICE_KEY = HOST_KEY + (sizeof(tl_json_device_event) + 15) / 16 * 2 };

/* A whole slice, with nothing to repair or to link. */
TL_INLINE bool is_usual(const tl_json_event *event) {
    return event->phase == 'X' && event->ts != TL_NULL_I64 && event->dur >= 0 &&
           !(event->flags & (TL_EVENT_FLOW_IN | TL_EVENT_FLOW_OUT));
}

TL_INLINE bool is_usual_on_device(const tl_json_device_event *found) {
    return (found->kind == TL_KIND_GPU || found->kind == TL_KIND_GPU_ANNOTATION) && !found->is_on_host &&
           !found->onnx_operator;
}

/* `rest` is all that decides its rows beside its track and category. */
TL_INLINE void begin_key(const tl_json_event *event, tl_json_word category, uint32_t rest, uint64_t *key) {
    key[0] = (uint64_t)event->pid;
    key[1] = (uint64_t)event->tid;
    key[2] = (uint64_t)event->category << 32 | (tl_is_pytorch_category(category) ? event->rank : TL_NONE);
    key[3] = (uint64_t)rest << 32 | (uint64_t)(event->correlation != TL_NULL_I64) << 16 | event->flags;
}

typedef struct progress {
    tl_repeats *repeats;
    size_t others;
    tl_repeat *next;
    const tl_model *last; /* of the host: a profiler writes a thread's events of one category together */
} progress;

TL_INLINE void add_repeat(progress *self, const tl_json_event *event, const tl_model *model, tl_string name) {
    int64_t id = model->kind == TL_KIND_ANNOTATION ? TL_NULL_I64 : event->correlation;
    *self->next++ = (tl_repeat){model, event->ts, event->dur, id, name, event->args};
}

TL_INLINE tl_status take_host_slice(progress *self, const tl_json_event *event, tl_json_word category,
                                    tl_slice_kind kind, bool *is_taken) {
    uint64_t words[HOST_KEY];
    tl_model_key key = {words, HOST_KEY};
    begin_key(event, category, kind, words);
    if (TL_UNLIKELY(!self->last || !tl_model_has_key(self->last, key))) {
        size_t place;
        self->last = tl_find_model(self->repeats->models, key, &place);
        if (!self->last) {
            return tl_offer_model(self->repeats, self->others, key);
        }
    }
    add_repeat(self, event, self->last, event->name);
    *is_taken = true;
    return TL_OK;
}

TL_INLINE tl_status take_device_slice(progress *self, const tl_json_event *event, tl_json_word category,
                                      const tl_json_device_event *found, bool *is_taken) {
    if (!is_usual_on_device(found)) {
        return TL_OK;
    }
    uint64_t words[DEVICE_KEY];
    tl_model_key key = {words, DEVICE_KEY};
    begin_key(event, category, event->name, words);
    words[DEVICE_KEY - 1] = 0;
    memcpy(words + HOST_KEY, found, sizeof *found);
    size_t place;
    const tl_model *model = tl_find_model(self->repeats->models, key, &place);
    if (TL_UNLIKELY(!model)) {
        return tl_offer_model(self->repeats, self->others, key);
    }
    add_repeat(self, event, model, model->name);
    *is_taken = true;
    return TL_OK;
}

TL_INLINE tl_status end_run(const progress *self) {
    tl_repeats *repeats = self->repeats;
    return tl_add_repeats(repeats, self->others, (size_t)(self->next - repeats->list.items) - repeats->list.count);
}

tl_status tl_json_take_repeats(const tl_json_importer *importer, tl_json_batch *batch, tl_repeats *repeats) {
    bool drops_launch_flows = importer->has_correlated_calls;
    tl_json_event *events = batch->events.items;
    TL_TRY(TL_RESERVE(importer->builder->memory, &repeats->list, batch->events.count + 1));
    progress self = {repeats, .next = repeats->list.items};
    for (size_t i = 0, count = batch->events.count; i < count; i++) {
        const tl_json_event *event = &events[i];
        tl_json_word category = tl_word_of(importer, event->category);
        bool is_taken = false;
        if (is_usual(event)) {
            TL_TRY(
                tl_is_device_category(category)
                    ? take_device_slice(&self, event, category, &batch->device_events.items[event->device_event],
                                        &is_taken)
                    : take_host_slice(&self, event, category, tl_json_host_kind(importer, event, category), &is_taken));
        } else if (event->phase == 's' || event->phase == 't' || event->phase == 'f') {
            is_taken =
                drops_launch_flows && event->ts != TL_NULL_I64 && tl_json_is_launch_flow(importer, event, category);
        }
        if (!is_taken) {
            TL_TRY(end_run(&self));
            events[self.others++] = *event;
        }
    }
    batch->repeats = repeats;
    batch->taken_events = batch->events.count - self.others;
    batch->events.count = self.others;
    return end_run(&self);
}
