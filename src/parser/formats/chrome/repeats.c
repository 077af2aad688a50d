/* Takes from a batch the events that need not be imported in turn: repeats (trackers/draft/repeats.h), and the launch
 * flows that would be dropped. */
#include "parser/formats/chrome/importer.h"
#include "parser/formats/chrome/templates.h"

enum { HOST_KEY = 4, MOST_DEVICE_WORDS = 32 };

/* A whole slice, with nothing to repair or to link. */
TL_INLINE bool is_usual(const tl_json_event *event) {
    return event->phase == 'X' && event->ts != TL_NULL_I64 && event->dur >= 0 &&
           !(event->flags & (TL_EVENT_FLOW_IN | TL_EVENT_FLOW_OUT));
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
    const tl_model *last; /* of the host: a profiler writes a thread's events of one category together */
} progress;

/* What an event repeats. */
typedef struct finding {
    const tl_model *model; /* NULL if there is none */
    tl_string name;
    uint64_t key_words; /* those of its record that decide this, from tl_word_bit */
} finding;

static tl_status find_or_offer(const progress *self, tl_model_key key, finding *found) {
    size_t place;
    found->model = tl_find_model(self->repeats->models, key, &place);
    return found->model ? TL_OK : tl_offer_model(self->repeats, self->others, key);
}

TL_INLINE tl_status find_host_model(progress *self, const tl_json_event *event, tl_json_word category,
                                    tl_slice_kind kind, finding *found) {
    uint64_t words[HOST_KEY];
    tl_model_key key = {words, HOST_KEY};
    begin_key(event, category, kind, words);
    *found = (finding){self->last, event->name};
    if (TL_UNLIKELY(!self->last || !tl_model_has_key(self->last, key))) {
        TL_TRY(find_or_offer(self, key, found));
        self->last = found->model;
    }
    return TL_OK;
}

/* Copies from a record its shape and the values that the importer may read, with nested ones by their group. Gives how
 * many words that is, which is above MOST_DEVICE_WORDS if they do not fit. */
static size_t copy_known_args(const tl_json_importer *importer, const uint32_t *record, uint64_t *words,
                              uint64_t *copied) {
    struct tl_arg_level level = tl_arg_level_of(importer->builder->cache->pools, record);
    size_t count = 0;
    words[count++] = record[0];
    for (; level.field < level.end && count <= MOST_DEVICE_WORDS; level.field++) {
        tl_arg_type type = *level.field & TL_ARG_TYPE_MASK;
        unsigned size = tl_arg_words(type);
        if (size && (type == TL_ARG_GROUP || tl_word_of(importer, *level.field >> TL_ARG_TYPE_BITS) >= TL_WORD_NAME)) {
            words[count++] = size == 2 ? tl_load_u64(level.word) : *level.word;
            *copied |= tl_word_bit((size_t)(level.word - record));
        }
        level.word += size;
    }
    return count;
}

static tl_status find_device_model(const progress *self, const tl_json_importer *importer, const tl_json_batch *batch,
                                   const tl_json_event *event, tl_json_word category, finding *found) {
    uint64_t words[HOST_KEY + MOST_DEVICE_WORDS + 2];
    size_t count = event->args.count ? copy_known_args(importer, batch->words.items + event->args.place,
                                                       words + HOST_KEY, &found->key_words)
                                     : 0;
    if (count > MOST_DEVICE_WORDS) {
        return TL_OK;
    }
    begin_key(event, category, event->name, words);
    words[HOST_KEY + count] = 0;
    TL_TRY(find_or_offer(self, (tl_model_key){words, (HOST_KEY + count + 1) / 2 * 2}, found));
    found->name = found->model ? found->model->name : TL_NO_STRING;
    return TL_OK;
}

/* The event's template remembers the model, if none of its holes has a say in that. */
static tl_status find_model(progress *self, const tl_json_importer *importer, const tl_json_batch *batch,
                            const tl_json_event *event, finding *found) {
    tl_json_word category = tl_word_of(importer, event->category);
    *found = (finding){0};
    TL_TRY(tl_is_device_category(category)
               ? find_device_model(self, importer, batch, event, category, found)
               : find_host_model(self, event, category, tl_json_host_kind(importer, event, category), found));
    tl_json_template *template = event->template;
    if (template && !template->varies_in_track && !(template->varying_words & found->key_words)) {
        template->model = found->model;
        template->model_name = found->name;
    }
    return TL_OK;
}

TL_INLINE void add_repeat(tl_repeat *repeat, const tl_json_event *event, const tl_model *model, tl_string name) {
    int64_t id = model->kind == TL_KIND_ANNOTATION ? TL_NULL_I64 : event->correlation;
    *repeat = (tl_repeat){model, event->ts, event->dur, id, name, event->args};
}

TL_INLINE tl_status end_run(const progress *self, const tl_repeat *next) {
    tl_repeats *repeats = self->repeats;
    return tl_add_repeats(repeats, self->others, (size_t)(next - repeats->list.items) - repeats->list.count);
}

tl_status tl_json_take_repeats(const tl_json_importer *importer, tl_json_batch *batch, tl_repeats *repeats) {
    bool drops_launch_flows = importer->has_correlated_calls;
    tl_json_event *events = batch->events.items;
    TL_TRY(TL_RESERVE(importer->builder->memory, &repeats->list, batch->events.count + 1));
    progress self = {repeats};
    tl_repeat *next = repeats->list.items;
    for (size_t i = 0, count = batch->events.count; i < count; i++) {
        const tl_json_event *event = &events[i];
        if (event->template && event->template->model) {
            add_repeat(next++, event, event->template->model, event->template->model_name);
            continue;
        }
        if (is_usual(event)) {
            finding found;
            TL_TRY(find_model(&self, importer, batch, event, &found));
            if (found.model) {
                add_repeat(next++, event, found.model, found.name);
                continue;
            }
        } else if (tl_phase_is_flow(event->phase) && drops_launch_flows && event->ts != TL_NULL_I64 &&
                   tl_json_is_launch_flow(importer, event, tl_word_of(importer, event->category))) {
            continue;
        }
        TL_TRY(end_run(&self, next));
        events[self.others++] = *event;
    }
    batch->repeats = repeats;
    batch->taken_events = batch->events.count - self.others;
    batch->events.count = self.others;
    return end_run(&self, next);
}
