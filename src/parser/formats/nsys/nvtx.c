/* NVTX ranges and marks, with their domains, categories and payloads. */
#include "parser/formats/nsys/nccl.h"
#include "parser/formats/nsys/payload.h"

static const char *const columns[] = {"start",      "end",         "eventType",   "globalTid",    "domainId",
                                      "category",   "text",        "textId",      "endGlobalTid", "uint64Value",
                                      "int64Value", "doubleValue", "uint32Value", "int32Value",   "floatValue",
                                      "jsonTextId", "jsonText",    "binaryData",  "color"};
enum {
    TYPE = TL_NSYS_END + 1,
    THREAD,
    DOMAIN,
    CATEGORY,
    TEXT,
    TEXT_ID,
    END_THREAD,
    FIRST_NUMBER,
    JSON_ID = FIRST_NUMBER + 6,
    JSON,
    BLOB,
    ARGS
};

/* eventType. NVTXT's are those of events imported from a text file. */
enum {
    NAME_CATEGORY = 33,
    MARK = 34,
    NAME_THREAD = 39,
    PUSH_POP = 59,
    START_END = 60,
    NVTXT_CATEGORY = 64,
    NVTXT_MARK = 65,
    NVTXT_PUSH_POP = 70,
    NVTXT_START_END = 71,
    CREATE_DOMAIN = 75,
};

typedef struct nvtx {
    tl_map domains;    /* by process and domain */
    tl_map categories; /* by process, then domain and category */
    tl_payload_schemas schemas;
    tl_u32_vector nccl_ranges;
    tl_string payload_key, category_key, json_key, mpi_domain, mpi_source;
} nvtx;

static tl_status read_name(tl_nsys *nsys, const tl_row *row, tl_string *name) {
    return tl_row_type(row, TEXT_ID) != TL_NULL ? tl_nsys_string_at(nsys, row, TEXT_ID, name)
                                                : tl_row_string(nsys->builder, row, TEXT, name);
}

static uint64_t category_key(const tl_row *row) {
    return (uint64_t)tl_row_u32(row, DOMAIN) << 32 | tl_row_u32(row, CATEGORY);
}

static tl_string name_in(const tl_map *names, uint64_t a, uint64_t b) {
    uint32_t name = tl_map_get(names, a, b);
    return name == TL_NONE ? TL_NO_STRING : name;
}

static bool is_definition(const tl_row *row) {
    int64_t type = tl_row_integer(row, TYPE);
    return type == CREATE_DOMAIN || type == NAME_THREAD || type == NAME_CATEGORY || type == NVTXT_CATEGORY;
}

/* A first pass, since a name may stand after its first use. */
static tl_status add_definition(void *context, const tl_row *row) {
    tl_nsys *nsys = context;
    nvtx *state = nsys->table.state;
    int64_t type = tl_row_integer(row, TYPE);
    if (!is_definition(row)) {
        return TL_OK;
    }
    tl_string name;
    TL_TRY(read_name(nsys, row, &name));
    int64_t thread = tl_row_integer(row, THREAD);
    if (type == NAME_THREAD) {
        return tl_map_put(nsys->memory, &nsys->nvtx_thread_names, (uint64_t)thread, 0, name);
    }
    if (type == CREATE_DOMAIN) {
        return tl_map_put(nsys->memory, &state->domains, tl_nsys_process_key(thread),
                          (uint64_t)tl_row_integer(row, DOMAIN), name);
    }
    return tl_map_put(nsys->memory, &state->categories, tl_nsys_process_key(thread), category_key(row), name);
}

static tl_status read_args(tl_nsys *nsys, const nvtx *state, const tl_row *row, tl_args *args) {
    tl_arg_writer *writer = &nsys->builder->args;
    if (tl_row_type(row, CATEGORY) != TL_NULL) {
        tl_string name =
            name_in(&state->categories, tl_nsys_process_key(tl_row_integer(row, THREAD)), category_key(row));
        TL_TRY(name ? tl_arg_add_text(writer, state->category_key, name)
                    : tl_nsys_add_arg(nsys, state->category_key, row, CATEGORY));
    }
    for (size_t column = FIRST_NUMBER; column < JSON_ID; column++) {
        if (tl_row_type(row, column) != TL_NULL) {
            TL_TRY(tl_nsys_add_arg(nsys, state->payload_key, row, column));
            break;
        }
    }
    if (tl_row_type(row, JSON_ID) != TL_NULL) {
        tl_string json;
        TL_TRY(tl_nsys_string_at(nsys, row, JSON_ID, &json));
        TL_TRY(tl_arg_add_text(writer, state->json_key, json));
    } else if (tl_row_type(row, JSON) != TL_NULL) {
        TL_TRY(tl_nsys_add_arg(nsys, state->json_key, row, JSON));
    }
    if (tl_row_text(row, BLOB).length) {
        TL_TRY(tl_payload_add_args(nsys, &state->schemas, tl_row_integer(row, DOMAIN), tl_row_text(row, BLOB)));
    }
    return tl_nsys_finish_args(nsys, row, args);
}

/* 0 for a row that is no event. */
static tl_annotation_style style_of(int64_t type) {
    switch (type) {
    case PUSH_POP:
    case NVTXT_PUSH_POP:
        return TL_STYLE_PUSH_POP;
    case START_END:
    case NVTXT_START_END:
        return TL_STYLE_START_END;
    case MARK:
    case NVTXT_MARK:
        return TL_STYLE_MARK;
    default:
        return 0;
    }
}

static tl_status add_annotation(tl_nsys *nsys, const tl_row *row, uint32_t slice, tl_string domain,
                                tl_annotation_style style) {
    tl_cache *cache = nsys->builder->cache;
    uint32_t annotation;
    TL_TRY(tl_build_annotation(nsys->builder, slice, domain, style, &annotation));
    TL_U32S(cache, ANNOTATION, RANGE_ID)[annotation] = (uint32_t)TL_MIN((uint64_t)row->rowid, TL_NONE);
    int64_t end_thread = tl_row_integer(row, END_THREAD);
    if (end_thread == TL_NULL_I64 || end_thread == tl_row_integer(row, THREAD)) {
        return TL_OK;
    }
    return tl_nsys_thread(nsys, end_thread, &TL_U32S(cache, ANNOTATION, END_ITID)[annotation]);
}

static tl_status add_mpi_event(tl_cache *cache, uint32_t slice, tl_string source) {
    uint32_t event;
    TL_TRY(TL_ADD_ROW(cache, MPI_EVENT, &event));
    TL_U32S(cache, MPI_EVENT, SLICE_ID)[event] = slice;
    TL_U32S(cache, MPI_EVENT, SOURCE)[event] = source;
    return TL_OK;
}

static tl_status add_event(void *context, const tl_row *row) {
    tl_nsys *nsys = context;
    nvtx *state = nsys->table.state;
    tl_annotation_style style = style_of(tl_row_integer(row, TYPE));
    if (!style) {
        nsys->skipped_rows++;
        return TL_OK;
    }
    int64_t thread = tl_row_integer(row, THREAD);
    tl_string domain = name_in(&state->domains, tl_nsys_process_key(thread), (uint64_t)tl_row_integer(row, DOMAIN));
    /* Before it had tables for MPI, Nsight Systems recorded those calls in a domain of this name. */
    bool is_mpi_call = domain == state->mpi_domain && style == TL_STYLE_PUSH_POP;
    tl_slice slice;
    TL_TRY(tl_nsys_interval(nsys, row, is_mpi_call ? TL_KIND_MPI : TL_KIND_ANNOTATION, &slice));
    if (slice.ts == TL_NULL_I64) {
        return TL_OK;
    }
    slice.dur = style == TL_STYLE_MARK ? 0 : slice.dur;
    TL_TRY(read_name(nsys, row, &slice.name));
    TL_TRY(style == TL_STYLE_START_END ? tl_nsys_track_for(nsys, thread, TL_NSYS_START_END_RANGES, &slice.track)
                                       : tl_nsys_thread_track(nsys, thread, &slice.track));
    TL_TRY(read_args(nsys, state, row, &slice.args));
    uint32_t id;
    TL_TRY(tl_build_slice(nsys->builder, &slice, &id));
    TL_TRY(is_mpi_call ? add_mpi_event(nsys->builder->cache, id, state->mpi_source) : TL_OK);
    bool is_nccl = style == TL_STYLE_PUSH_POP && tl_is_nccl_function(tl_cache_text(nsys->builder->cache, slice.name));
    TL_TRY(is_nccl ? TL_PUSH(nsys->memory, &state->nccl_ranges, id) : TL_OK);
    nsys->builder->is_repeatable &= !is_mpi_call && !is_nccl && style != TL_STYLE_MARK;
    return add_annotation(nsys, row, id, domain, style);
}

static tl_status read_events(tl_nsys *nsys, nvtx *state) {
    TL_TRY(tl_build_string(nsys->builder, TL_LITERAL("payload"), &state->payload_key));
    TL_TRY(tl_build_string(nsys->builder, TL_LITERAL("category"), &state->category_key));
    TL_TRY(tl_build_string(nsys->builder, TL_LITERAL("json"), &state->json_key));
    TL_TRY(tl_build_string(nsys->builder, TL_LITERAL("MPI"), &state->mpi_domain));
    TL_TRY(tl_build_string(nsys->builder, TL_LITERAL("nvtx"), &state->mpi_source));
    TL_TRY(tl_payload_read_schemas(nsys, &state->schemas));
    TL_TRY(tl_nsys_read(nsys, (tl_nsys_table){"NVTX_EVENTS", columns, END_THREAD, add_definition, .state = state,
                                              .is_wanted = is_definition}));
    TL_TRY(tl_nsys_read(
        nsys, (tl_nsys_table){"NVTX_EVENTS", TL_NSYS_COLUMNS(columns), add_event, ARGS, state, TL_REPEATS_BY_ROWID}));
    return tl_nccl_describe_collectives(nsys->builder, &state->nccl_ranges, state->json_key);
}

tl_status tl_nsys_read_nvtx(tl_nsys *nsys) {
    nvtx state = {0};
    tl_status status = read_events(nsys, &state);
    tl_map_free(&state.domains);
    tl_map_free(&state.categories);
    tl_payload_schemas_free(&state.schemas);
    TL_VECTOR_FREE(&state.nccl_ranges);
    return status;
}
