/* Chrome's trace event JSON, one event to a line. */
#include <math.h>

#include "base/digits.h"
#include "base/json_string.h"
#include "cache/args.h"
#include "cache/exported.h"
#include "export/facts.h"
#include "export/stream.h"

/* ---- Values ---- */

static void put_string(tl_sink *sink, tl_text text) {
    char *room = tl_sink_room(sink, tl_json_string_size(text));
    sink->bytes.count += room ? (size_t)(tl_write_json_string(room, text) - room) : 0;
}

static void put_value(tl_sink *sink, tl_value value) {
    if (value.type == TL_INTEGER) {
        tl_sink_integer(sink, value.integer);
    } else if (value.type == TL_TEXT) {
        put_string(sink, (tl_text){value.text, value.length});
    } else if (value.type == TL_NULL) {
        tl_sink_text(sink, "null");
    } else if (isinf(value.real)) {
        tl_sink_text(sink, value.real > 0 ? "1e999" : "-1e999");
    } else {
        char *room = tl_sink_room(sink, TL_DIGITS_SIZE);
        sink->bytes.count += room ? tl_format_real(value.real, room) : 0;
    }
}

static void put_microseconds(tl_sink *sink, const char *key, int64_t nanoseconds) {
    tl_sink_text(sink, key);
    tl_sink_put(sink, "-", nanoseconds < 0);
    uint64_t size = nanoseconds < 0 ? -(uint64_t)nanoseconds : (uint64_t)nanoseconds;
    tl_sink_integer(sink, (int64_t)(size / 1000));
    const char fraction[] = {'.', (char)('0' + size / 100 % 10), (char)('0' + size / 10 % 10), (char)('0' + size % 10)};
    tl_sink_put(sink, fraction, size % 1000 ? sizeof fraction : 0);
}

static void put_optional(tl_sink *sink, const tl_cache *cache, const char *key, tl_string text) {
    if (text) {
        tl_sink_text(sink, key);
        put_string(sink, tl_cache_text(cache, text));
    }
}

static void put_facts(tl_sink *sink, const tl_facts *facts) {
    put_string(sink, tl_text_of(facts->table));
    for (unsigned at = 0; at < facts->count; at++) {
        tl_sink_text(sink, at ? ",\"" : ":{\"");
        tl_sink_text(sink, facts->items[at].column);
        tl_sink_text(sink, "\":");
        put_value(sink, facts->items[at].value);
    }
    tl_sink_text(sink, "}");
}

/* ---- Events. Each but the first begins with the comma after the one before. ---- */

static void begin_event(tl_sink *sink, char phase, int64_t pid, int64_t tid) {
    tl_sink_text(sink, ",\n{\"ph\":\"");
    tl_sink_put(sink, &phase, 1);
    tl_sink_text(sink, "\",\"pid\":");
    tl_sink_integer(sink, pid);
    tl_sink_text(sink, ",\"tid\":");
    tl_sink_integer(sink, tid);
}

static void begin_on_lane(tl_sink *sink, const tl_timeline *timeline, char phase, uint32_t lane) {
    const tl_timeline_lane *on = &timeline->lanes.items[lane];
    begin_event(sink, phase, timeline->groups.items[on->group].pid, on->tid);
}

static void put_record(tl_sink *sink, const tl_facts *facts, bool is_first) {
    tl_sink_put(sink, ",", !is_first);
    tl_sink_text(sink, "\n{\"ph\":\"M\",\"pid\":0,\"tid\":0,\"name\":\"" TL_RECORD_NAME "\",\"args\":{\"" TL_FACTS_KEY
                       "\":{");
    put_facts(sink, facts);
    tl_sink_text(sink, "}}}");
}

static tl_status render_records(const void *context, size_t begin, size_t end, tl_sink *sink) {
    const tl_fact_plan *plan = context;
    if (begin == 0) {
        tl_sink_text(sink, "{\"displayTimeUnit\":\"ns\",\"baseTimeNanoseconds\":");
        tl_sink_integer(sink, plan->timeline->base_time);
        tl_sink_text(sink, ",\"traceEvents\":[");
    }
    for (size_t record = begin; record < end; record++) {
        tl_facts facts;
        tl_facts_of_record(plan, record, &facts);
        put_record(sink, &facts, record == 0);
    }
    return TL_OK;
}

/* Names a process or a thread, and gives its place. */
static void put_metadata(tl_sink *sink, const char *subject, int32_t pid, int32_t tid, tl_text name, int64_t place) {
    begin_event(sink, 'M', pid, tid);
    tl_sink_text(sink, subject);
    tl_sink_text(sink, "_name\",\"args\":{\"name\":");
    put_string(sink, name);
    tl_sink_text(sink, "}}");
    begin_event(sink, 'M', pid, tid);
    tl_sink_text(sink, subject);
    tl_sink_text(sink, "_sort_index\",\"args\":{\"sort_index\":");
    tl_sink_integer(sink, TL_MAX(place, 0));
    tl_sink_text(sink, "}}");
}

static tl_status render_groups(const void *context, size_t begin, size_t end, tl_sink *sink) {
    const tl_timeline *timeline = ((const tl_fact_plan *)context)->timeline;
    for (const tl_timeline_group *group = timeline->groups.items + begin; group < timeline->groups.items + end;
         group++) {
        put_metadata(sink, ",\"name\":\"process", group->pid, group->pid, group->name, group->sort_index);
    }
    return TL_OK;
}

static tl_status render_lanes(const void *context, size_t begin, size_t end, tl_sink *sink) {
    const tl_timeline *timeline = ((const tl_fact_plan *)context)->timeline;
    const tl_cache *cache = timeline->cache;
    for (const tl_timeline_lane *lane = timeline->lanes.items + begin; lane < timeline->lanes.items + end; lane++) {
        if (lane->has_slices) {
            put_metadata(sink, ",\"name\":\"thread", timeline->groups.items[lane->group].pid, lane->tid,
                         tl_cache_text(cache, TL_U32S(cache, TRACK, NAME)[lane->track]),
                         TL_I64S(cache, TRACK, SORT_INDEX)[lane->track]);
        }
    }
    return TL_OK;
}

static void put_args(tl_sink *sink, tl_fact_cursor *cursor, uint32_t slice) {
    const tl_cache *cache = cursor->plan->timeline->cache;
    tl_sink_text(sink, ",\"args\":{");
    tl_arg_reader reader = tl_arg_read(cache->pools, tl_slice_record(cache, slice));
    for (tl_arg arg; tl_next_own_arg(&reader, &arg);) {
        put_string(sink, tl_cache_text(cache, arg.key));
        tl_sink_text(sink, ":");
        put_value(sink, tl_arg_value(cache->pools, arg));
        tl_sink_text(sink, ",");
    }
    tl_sink_text(sink, "\"" TL_FACTS_KEY "\":{");
    for (size_t source = 0; source < cursor->plan->on_slices.count; source++) {
        tl_facts facts;
        if (tl_facts_of_slice(cursor, slice, source, &facts)) {
            tl_sink_put(sink, ",", source != 0);
            put_facts(sink, &facts);
        }
    }
    tl_sink_text(sink, "}}");
}

static tl_status render_slices(const void *context, size_t begin, size_t end, tl_sink *sink) {
    tl_fact_cursor cursor = tl_facts_from_slice(context, (uint32_t)begin);
    const tl_timeline *timeline = cursor.plan->timeline;
    const tl_cache *cache = timeline->cache;
    for (uint32_t slice = (uint32_t)begin; slice < end; slice++) {
        int64_t dur = TL_I64S(cache, SLICE, DUR)[slice];
        begin_on_lane(sink, timeline, dur == TL_NULL_I64 ? 'B' : 'X', timeline->slice_lanes[slice]);
        put_microseconds(sink, ",\"ts\":", tl_timeline_time(timeline, TL_I64S(cache, SLICE, TS)[slice]));
        if (dur != TL_NULL_I64) {
            put_microseconds(sink, ",\"dur\":", dur);
        }
        put_optional(sink, cache, ",\"cat\":", TL_U32S(cache, SLICE, CATEGORY)[slice]);
        put_optional(sink, cache, ",\"name\":", TL_U32S(cache, SLICE, NAME)[slice]);
        put_args(sink, &cursor, slice);
        tl_sink_text(sink, "}");
    }
    return TL_OK;
}

/* A viewer binds an arrow to the innermost slice at its time. So where a slice's first child begins with it, the time
 * moves on to a moment that the slice has to itself, if one comes soon. */
static int64_t own_moment(const tl_cache *cache, uint32_t slice, int64_t latest) {
    enum { SLICES_TO_TRY = 64 };
    const int64_t *times = TL_I64S(cache, SLICE, TS);
    const int64_t *durations = TL_I64S(cache, SLICE, DUR);
    int64_t moment = times[slice];
    for (uint32_t next = slice + 1; next < TL_ROWS(cache, SLICE) && times[next] <= moment; next++) {
        if (next - slice > SLICES_TO_TRY) {
            return times[slice];
        }
        if (TL_U32S(cache, SLICE, PARENT_ID)[next] == slice) {
            int64_t end = tl_end_of(times[next], durations[next]);
            moment = TL_MAX(moment, end + (end < INT64_MAX));
        }
    }
    return moment < tl_end_of(times[slice], durations[slice]) && moment <= latest ? moment : times[slice];
}

static void put_flow_point(tl_sink *sink, const tl_timeline *timeline, uint32_t slice, bool is_start, int64_t ts,
                           uint64_t id) {
    begin_on_lane(sink, timeline, is_start ? 's' : 'f', timeline->slice_lanes[slice]);
    put_microseconds(sink, ",\"ts\":", tl_timeline_time(timeline, ts));
    tl_sink_text(sink, ",\"cat\":\"" TL_FLOW_NAME "\",\"name\":\"" TL_FLOW_NAME "\",\"id\":");
    tl_sink_integer(sink, (int64_t)id);
    tl_sink_text(sink, is_start ? "}" : ",\"bp\":\"e\"}");
}

/* Arrows run forward in time for a viewer, even where clocks that differ make ours run back. */
static tl_status render_flows(const void *context, size_t begin, size_t end, tl_sink *sink) {
    const tl_timeline *timeline = ((const tl_fact_plan *)context)->timeline;
    const tl_cache *cache = timeline->cache;
    for (size_t flow = begin; flow < end; flow++) {
        uint32_t out = TL_U32S(cache, FLOW, SLICE_OUT)[flow];
        uint32_t in = TL_U32S(cache, FLOW, SLICE_IN)[flow];
        int64_t arrival = own_moment(cache, TL_MAX(out, in), INT64_MAX);
        uint64_t id = tl_export_flow_id(out, in);
        put_flow_point(sink, timeline, TL_MIN(out, in), true, own_moment(cache, TL_MIN(out, in), arrival), id);
        put_flow_point(sink, timeline, TL_MAX(out, in), false, arrival, id);
    }
    return TL_OK;
}

/* Viewers ignore a counter's tid; ours is its track. */
static void put_sample(tl_sink *sink, const tl_timeline *timeline, uint32_t sample) {
    const tl_cache *cache = timeline->cache;
    uint32_t track = TL_U32S(cache, COUNTER, TRACK_ID)[sample];
    const tl_timeline_lane *lane = &timeline->lanes.items[track];
    tl_string unit = TL_U32S(cache, TRACK, UNIT)[track];
    begin_event(sink, 'C', timeline->groups.items[lane->group].pid, track);
    put_microseconds(sink, ",\"ts\":", tl_timeline_time(timeline, TL_I64S(cache, COUNTER, TS)[sample]));
    tl_sink_text(sink, ",\"name\":");
    put_string(sink, tl_cache_text(cache, TL_U32S(cache, TRACK, NAME)[track]));
    if (lane->has_twin) {
        tl_sink_text(sink, ",\"id\":");
        tl_sink_integer(sink, track);
    }
    tl_sink_text(sink, ",\"args\":{");
    put_string(sink, unit ? tl_cache_text(cache, unit) : TL_LITERAL("value"));
    tl_sink_text(sink, ":");
    put_value(sink, (tl_value){TL_REAL, .real = TL_F64S(cache, COUNTER, VALUE)[sample]});
    tl_sink_text(sink, "}}");
}

static tl_status render_samples(const void *context, size_t begin, size_t end, tl_sink *sink) {
    const tl_fact_plan *plan = context;
    for (uint32_t sample = (uint32_t)begin; sample < end; sample++) {
        tl_facts facts;
        if (tl_facts_of_odd_sample(plan, sample, &facts)) {
            put_record(sink, &facts, false);
        } else {
            put_sample(sink, plan->timeline, sample);
        }
        if (tl_facts_of_sample_slice(plan, sample, &facts)) {
            put_record(sink, &facts, false);
        }
    }
    return TL_OK;
}

static tl_status render_end(const void *context, size_t begin, size_t end, tl_sink *sink) {
    (void)context, (void)begin, (void)end;
    tl_sink_text(sink, "\n]}\n");
    return TL_OK;
}

tl_status tl_export_json(const tl_export_job *job) {
    tl_timeline timeline;
    tl_fact_plan plan = {0};
    tl_status status = tl_timeline_lay_out(job, &timeline);
    status = status == TL_OK ? tl_facts_plan(&timeline, &plan) : status;
    const tl_section sections[] = {
        {plan.record_count, render_records},
        {timeline.groups.count, render_groups},
        {timeline.lanes.count, render_lanes},
        {TL_ROWS(job->cache, SLICE), render_slices},
        {TL_ROWS(job->cache, FLOW), render_flows},
        {TL_ROWS(job->cache, COUNTER), render_samples},
        {1, render_end},
    };
    status = status == TL_OK ? tl_export_sections(job, sections, TL_COUNT(sections), &plan) : status;
    tl_facts_free(&plan);
    tl_timeline_free(&timeline);
    return status;
}
