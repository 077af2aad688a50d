#include "export/packets.h"

#include "cache/exported.h"

enum { SEQUENCE = 1, MAX_KEY_STEPS = 16, MAX_GAP = 32 };

tl_status tl_packets_end(tl_packet_writer *self) {
    TL_VECTOR_FREE(&self->interned.bytes);
    tl_map_free(&self->iids);
    return self->interned.status;
}

size_t tl_packet_begin(tl_packet_writer *self, uint32_t content, const int64_t *ts) {
    self->packet = tl_open_message(self->sink, TL_PB_TRACE_PACKET);
    if (ts) {
        tl_put_number(self->sink, TL_PB_PACKET_TIMESTAMP, (uint64_t)tl_timeline_time(self->timeline, *ts));
    }
    tl_put_number(self->sink, TL_PB_PACKET_SEQUENCE, SEQUENCE);
    if (!self->has_begun) {
        tl_put_number(self->sink, TL_PB_PACKET_FLAGS, TL_PB_FLAG_STATE_CLEARED);
        self->has_begun = true;
    }
    return tl_open_message(self->sink, content);
}

void tl_packet_end(tl_packet_writer *self, size_t content) {
    tl_close_message(self->sink, content);
    if (self->interned.bytes.count) {
        tl_put_bytes(self->sink, TL_PB_PACKET_INTERNED,
                     (tl_text){self->interned.bytes.items, self->interned.bytes.count});
        self->interned.bytes.count = 0;
    }
    tl_close_message(self->sink, self->packet);
}

void tl_packet_interned(tl_packet_writer *self, uint32_t field, uint32_t table, tl_text text) {
    uint64_t key = (uint64_t)text.length << 8 | table;
    uint32_t iid = tl_map_get(&self->iids, key, (uintptr_t)text.data);
    if (iid == TL_NONE) {
        iid = (uint32_t)self->iids.count + 1;
        if (tl_map_put(self->sink->memory, &self->iids, key, (uintptr_t)text.data, iid) != TL_OK) {
            self->interned.status = TL_ERROR_MEMORY;
        }
        size_t entry = tl_open_message(&self->interned, table);
        tl_put_number(&self->interned, TL_PB_ENTRY_IID, iid);
        tl_put_bytes(&self->interned, TL_PB_ENTRY_TEXT, text);
        tl_close_message(&self->interned, entry);
    }
    tl_put_number(self->sink, field, iid);
}

/* ---- Arguments ---- */

static size_t open_named(tl_packet_writer *self, uint32_t field, tl_text name) {
    size_t annotation = tl_open_message(self->sink, field);
    tl_packet_interned(self, TL_PB_ANNOTATION_NAME_IID, TL_PB_INTERNED_KEY, name);
    return annotation;
}

static void put_value(tl_packet_writer *self, tl_value value) {
    if (value.type == TL_INTEGER) {
        tl_put_number(self->sink, TL_PB_ANNOTATION_INTEGER, (uint64_t)value.integer);
    } else if (value.type == TL_REAL) {
        tl_put_fixed64(self->sink, TL_PB_ANNOTATION_REAL, tl_load_u64(&value.real));
    } else if (value.type == TL_TEXT) {
        tl_packet_interned(self, TL_PB_ANNOTATION_TEXT_IID, TL_PB_INTERNED_TEXT, (tl_text){value.text, value.length});
    }
}

static void put_facts(tl_packet_writer *self, const tl_facts *facts) {
    size_t table = open_named(self, TL_PB_ANNOTATION_MEMBER, tl_text_of(facts->table));
    for (unsigned at = 0; at < facts->count; at++) {
        size_t column = open_named(self, TL_PB_ANNOTATION_MEMBER, tl_text_of(facts->items[at].column));
        put_value(self, facts->items[at].value);
        tl_close_message(self->sink, column);
    }
    tl_close_message(self->sink, table);
}

/* One step of a key such as a.b[0]. */
typedef struct key_step {
    tl_text name; /* without data for an element of an array */
    size_t place;
    /* While its annotation is open. */
    size_t message;
    size_t elements;
} key_step;

/* Returns how many steps there are. A key that would not come back from them just as it is stays in one. */
static size_t split_key(tl_text key, key_step steps[MAX_KEY_STEPS]) {
    const char *at = key.data;
    const char *end = at + key.length;
    size_t count = 0;
    for (bool is_sound = true; is_sound && count < MAX_KEY_STEPS;) {
        bool is_element = count && *at == '[';
        const char *start = at + (count != 0);
        at = start + strcspn(start, is_element ? "]" : ".[");
        int64_t place = 0;
        is_sound =
            at > start && (!is_element || (*at == ']' && tl_is_digit(*start) && (*start != '0' || at == start + 1) &&
                                           tl_parse_integer(tl_text_between(start, at), &place)));
        steps[count++] = (key_step){is_element ? (tl_text){0} : tl_text_between(start, at), (size_t)place};
        at += is_sound && is_element;
        if (is_sound && at == end) {
            return count;
        }
        is_sound = is_sound && (*at == '.' || *at == '[');
    }
    steps[0] = (key_step){key};
    return 1;
}

/* The annotations that are open, from the outermost in. */
typedef struct key_path {
    size_t depth;
    key_step steps[MAX_KEY_STEPS];
} key_path;

static void close_steps(const tl_packet_writer *self, key_path *path, size_t depth) {
    while (path->depth > depth) {
        tl_close_message(self->sink, path->steps[--path->depth].message);
    }
}

/* How many of the open annotations a key can go on in; SIZE_MAX if it would leave a long gap in an array. */
static size_t count_shared(const key_path *path, const key_step *steps, size_t count) {
    size_t shared = 0;
    while (shared + 1 < TL_MIN(count, path->depth) && path->steps[shared].place == steps[shared].place &&
           tl_text_equal(path->steps[shared].name, steps[shared].name)) {
        shared++;
    }
    /* Elements only ever follow each other, and an annotation has either them or members. */
    if (shared && (!steps[shared].name.data != !path->steps[shared].name.data ||
                   (!steps[shared].name.data && steps[shared].place < path->steps[shared - 1].elements))) {
        shared = 0;
    }
    for (size_t at = shared; at < count; at++) {
        size_t written = shared && at == shared ? path->steps[at - 1].elements : 0;
        if (!steps[at].name.data && steps[at].place - written > MAX_GAP) {
            return SIZE_MAX;
        }
    }
    return shared;
}

/* Perfetto turns the dots and brackets of a name into underscores, so a key becomes the tree that it came from. */
static void put_arg(tl_packet_writer *self, key_path *path, tl_text key, tl_value value) {
    key_step steps[MAX_KEY_STEPS];
    size_t count = split_key(key, steps);
    size_t shared = count_shared(path, steps, count);
    if (shared == SIZE_MAX) {
        steps[0].name = key;
        count = 1;
        shared = 0;
    }
    close_steps(self, path, shared);
    for (; path->depth < count; path->depth++) {
        key_step *step = &path->steps[path->depth];
        *step = steps[path->depth];
        if (step->name.data || !path->depth) {
            step->message =
                open_named(self, path->depth ? TL_PB_ANNOTATION_MEMBER : TL_PB_EVENT_ANNOTATION, step->name);
            continue;
        }
        while (step[-1].elements++ < step->place) {
            size_t gap = tl_open_message(self->sink, TL_PB_ANNOTATION_ELEMENT);
            tl_put_number(self->sink, TL_PB_ANNOTATION_GAP, 1);
            tl_put_bytes(self->sink, TL_PB_ANNOTATION_TEXT, TL_LITERAL(""));
            tl_close_message(self->sink, gap);
        }
        step->message = tl_open_message(self->sink, TL_PB_ANNOTATION_ELEMENT);
    }
    put_value(self, value);
}

void tl_packet_args(tl_packet_writer *self, tl_fact_cursor *cursor, uint32_t slice) {
    tl_arg_reader reader = tl_arg_read(self->cache->pools, tl_slice_record(self->cache, slice));
    key_path path;
    path.depth = 0;
    for (tl_arg arg; tl_next_own_arg(&reader, &arg);) {
        put_arg(self, &path, tl_cache_text(self->cache, arg.key), tl_arg_value(self->cache->pools, arg));
    }
    close_steps(self, &path, 0);
    size_t ours = open_named(self, TL_PB_EVENT_ANNOTATION, TL_LITERAL(TL_FACTS_KEY));
    for (size_t source = 0; source < cursor->plan->on_slices.count; source++) {
        tl_facts facts;
        if (tl_facts_of_slice(cursor, slice, source, &facts)) {
            put_facts(self, &facts);
        }
    }
    tl_close_message(self->sink, ours);
}

void tl_packet_record(tl_packet_writer *self, const tl_facts *facts) {
    size_t record = tl_packet_begin(self, TL_PB_PACKET_RECORD, NULL);
    size_t ours = open_named(self, TL_PB_EVENT_ANNOTATION, TL_LITERAL(TL_FACTS_KEY));
    put_facts(self, facts);
    tl_close_message(self->sink, ours);
    tl_packet_end(self, record);
}
