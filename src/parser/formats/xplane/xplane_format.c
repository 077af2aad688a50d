/*
 * XPlane, which JAX, TensorFlow and PyTorch/XLA write: one XSpace message of planes.
 *
 * The file is read whole, because a plane may need one that comes after it. The compiled programs are noted first,
 * and then each plane's lines are loaded. What their events mean is in trackers/xla.
 */
#include "parser/formats/format.h"
#include "parser/formats/xplane/plane.h"
#include "parser/trackers/activity/activity.h"

enum { SPACE_PLANE = 1, SPACE_ERROR, SPACE_WARNING, PLANE_TAG = SPACE_PLANE << 3 | TL_WIRE_BYTES };

enum { MOST_QUOTED = 300 };

typedef struct loader {
    tl_space space;
    TL_VECTOR(tl_text) planes;
    bool is_cut_off;
    tl_text last_device; /* the name of such a plane that has events */
    int64_t pid;
    int64_t start_time; /* in Unix time */
} loader;

/* What there is of the plane that begins `bytes`, which may end before it does. Its `data` is NULL if none begins. */
static tl_text start_of_plane(tl_text bytes) {
    uint64_t length;
    const char *end = bytes.data + bytes.length;
    const char *at = bytes.length && bytes.data[0] == PLANE_TAG ? tl_proto_varint(bytes.data + 1, end, &length) : NULL;
    return (tl_text){at, at ? TL_MIN(length, (size_t)(end - at)) : 0};
}

/* A Perfetto trace also begins with a message in field 1, but that has no text in its field 2. */
static tl_match detect(tl_text head) {
    enum { SHORTEST_NAME = 4 };
    bool is_damaged = false;
    tl_proto plane = tl_proto_open(start_of_plane(head), &is_damaged);
    tl_proto_field field = {0};
    if (tl_proto_next(&plane, &field) && field.number == TL_PLANE_ID && field.type == TL_WIRE_VARINT) {
        tl_proto_next(&plane, &field);
    }
    bool is_name = !is_damaged && field.number == TL_PLANE_NAME && field.bytes.length >= SHORTEST_NAME;
    for (size_t i = 0; is_name && i < field.bytes.length; i++) {
        is_name = field.bytes.data[i] >= ' ' && field.bytes.data[i] <= '~';
    }
    return is_name ? TL_MATCH_EXACT : TL_MATCH_NO;
}

static tl_status list_planes(loader *self, tl_text bytes) {
    tl_builder *builder = self->space.builder;
    tl_proto space = tl_proto_open(bytes, &self->is_cut_off);
    for (tl_proto_field field; tl_proto_next(&space, &field);) {
        TL_TRY(field.number == SPACE_PLANE ? TL_PUSH(builder->memory, &self->planes, field.bytes) : TL_OK);
        TL_TRY(tl_build_issue(builder, TL_SEVERITY_WARNING, "profiler_warning",
                              field.number == SPACE_ERROR || field.number == SPACE_WARNING,
                              field.bytes.data - bytes.data, "the profiler says: %.*s",
                              (int)TL_MIN(field.bytes.length, (size_t)MOST_QUOTED), field.bytes.data));
    }
    tl_text last = start_of_plane(tl_text_between(space.at, space.end));
    return last.length ? TL_PUSH(builder->memory, &self->planes, last) : TL_OK;
}

static tl_proto_field own_stat(const tl_plane *plane, const char *key) {
    return tl_plane_find_stat(plane, plane->message, TL_PLANE_STAT, key);
}

static int64_t own_integer(const tl_plane *plane, const char *key) {
    tl_proto_field stat = own_stat(plane, key);
    return stat.number && stat.type == TL_WIRE_VARINT ? (int64_t)stat.value : TL_NULL_I64;
}

/* Each type of event in the plane of metadata is a program. Older versions use its id as the type's. */
static tl_status note_programs(loader *self, tl_plane *plane) {
    for (size_t i = 0; i < plane->event_types.count; i++) {
        tl_proto type = tl_proto_open(plane->event_types.items[i].message, &self->space.is_damaged);
        tl_proto_field id = tl_plane_find_stat(plane, type, TL_EVENT_TYPE_STAT, "program_id");
        tl_text proto = tl_plane_find_stat(plane, type, TL_EVENT_TYPE_STAT, "Hlo Proto").bytes;
        id = id.number ? id : tl_proto_find(type, TL_EVENT_TYPE_ID);
        TL_TRY(proto.length ? tl_hlo_add_program(&self->space.hlo, (int64_t)id.value, proto) : TL_OK);
    }
    return TL_OK;
}

static tl_status describe_device(tl_builder *builder, const tl_plane *plane, int64_t device) {
    tl_cache *cache = builder->cache;
    uint32_t gpu;
    TL_TRY(tl_build_gpu(builder, device, TL_NONE, &gpu));
    tl_text name = own_stat(plane, "gpu_device_name").bytes;
    name = name.length ? name : own_stat(plane, "device_type_string").bytes;
    if (TL_U32S(cache, GPU, NAME)[gpu]) { /* a TPU's SparseCores have further planes */
        return TL_OK;
    }
    TL_U32S(cache, GPU, SM_COUNT)[gpu] = tl_narrow(own_integer(plane, "core_count"));
    TL_I64S(cache, GPU, MEMORY_BYTES)[gpu] = own_integer(plane, "memory_size");
    return name.length ? tl_build_string(builder, name, &TL_U32S(cache, GPU, NAME)[gpu]) : TL_OK;
}

/* The planes "/host:..." are one process. Any other that is no device's stands for itself. */
static tl_status find_process(loader *self, const tl_plane *plane, uint32_t *ipid) {
    tl_builder *builder = self->space.builder;
    tl_string name;
    TL_TRY(tl_build_string(builder, plane->name, &name));
    if (!tl_text_starts_with(plane->name, "/host:")) {
        return tl_build_process(builder, (tl_os_id){0, name}, 0, ipid);
    }
    self->pid = self->pid != TL_NULL_I64 ? self->pid : TL_MAX(own_integer(plane, "process_id"), 0);
    TL_TRY(tl_build_process(builder, TL_OS_ID(self->pid), 0, ipid));
    tl_string *cell = &TL_U32S(builder->cache, PROCESS, NAME)[*ipid];
    *cell = *cell ? *cell : name;
    return TL_OK;
}

static tl_status load_lines(loader *self, tl_plane *plane) {
    tl_builder *builder = self->space.builder;
    int64_t device = tl_xla_device_of(plane->name);
    uint32_t slices = TL_ROWS(builder->cache, SLICE);
    uint32_t ipid = TL_NONE;
    self->start_time = TL_MAX(self->start_time, own_integer(plane, "profile_start_time"));
    tl_proto lines = plane->message;
    for (tl_proto_field field; tl_proto_next(&lines, &field);) {
        if (field.number == TL_PLANE_LINE) {
            TL_TRY(device == TL_NULL_I64 && ipid == TL_NONE ? find_process(self, plane, &ipid) : TL_OK);
            TL_TRY(tl_plane_load_line(plane, tl_proto_enter(&lines, &field), ipid));
        }
    }
    if (TL_ROWS(builder->cache, SLICE) == slices) {
        return TL_OK;
    }
    self->last_device = tl_text_starts_with(plane->name, "/device:") ? plane->name : self->last_device;
    return device == TL_NULL_I64 ? TL_OK : describe_device(builder, plane, device);
}

/* Visits the planes of metadata, or all the others. */
static tl_status visit_planes(loader *self, bool of_metadata, tl_status (*visit)(loader *, tl_plane *)) {
    for (size_t i = 0; i < self->planes.count; i++) {
        tl_text name =
            tl_proto_find(tl_proto_open(self->planes.items[i], &self->space.is_damaged), TL_PLANE_NAME).bytes;
        if (tl_text_is(name, "/host:metadata") == of_metadata) {
            tl_plane plane;
            tl_status status = tl_plane_open(&plane, &self->space, self->planes.items[i]);
            status = status == TL_OK ? visit(self, &plane) : status;
            tl_plane_close(&plane);
            TL_TRY(status);
        }
    }
    return TL_OK;
}

static tl_status report_damage(const loader *self, size_t size) {
    tl_builder *builder = self->space.builder;
    uint32_t loaded = TL_ROWS(builder->cache, SLICE);
    if (self->is_cut_off && !loaded) {
        return tl_fail(builder->error, TL_ERROR_FORMAT,
                       "this XPlane is cut off or corrupt before the names of any events; copy or record it again");
    }
    if (self->is_cut_off) {
        return tl_build_issue(builder, TL_SEVERITY_ERROR, "truncated", 1, (int64_t)size,
                              "cut off or corrupt; loaded the %s events whose names come before that, in its %s bytes",
                              TL_GROUPED(loaded), TL_GROUPED(size));
    }
    TL_TRY(tl_build_issue(builder, TL_SEVERITY_ERROR, "corrupt", self->space.is_damaged || self->space.hlo.is_damaged,
                          TL_NULL_I64, "a part of a plane is corrupt, and the rest of that part is lost"));
    return tl_build_issue(builder, TL_SEVERITY_WARNING, "bad_event", self->space.unnamed_events, TL_NULL_I64,
                          "an event has a type that its plane does not list; skipped");
}

static tl_status load(loader *self, tl_text bytes) {
    tl_builder *builder = self->space.builder;
    tl_text head = {bytes.data, TL_MIN(bytes.length, (size_t)TL_HEAD_SIZE)};
    if (tl_text_find(head, "\xef\xbf\xbd") && tl_utf8_is_valid(bytes)) {
        return tl_fail(builder->error, TL_ERROR_FORMAT,
                       "this XPlane was saved as text, which replaced many of its bytes; copy the original as binary");
    }
    TL_TRY(tl_xla_init(&self->space.xla, builder));
    TL_TRY(list_planes(self, bytes));
    TL_TRY(visit_planes(self, true, note_programs));
    TL_TRY(visit_planes(self, false, load_lines));
    if (self->last_device.length && !TL_ROWS(builder->cache, GPU_SLICE)) {
        TL_TRY(tl_build_issue(builder, TL_SEVERITY_WARNING, "unknown_device", 1, self->last_device.data - bytes.data,
                              "the plane `%.*s` has no line of work that Tracelith knows; reports show no GPU work",
                              (int)TL_MIN(self->last_device.length, (size_t)MOST_QUOTED), self->last_device.data));
    }
    /* Later versions count from the profile's start, and earlier ones from 1970. */
    if (self->start_time > 0 && self->space.earliest_line < self->start_time / 2) {
        builder->draft.epoch_offset = self->start_time;
    }
    return report_damage(self, bytes.length);
}

static tl_status parse(tl_builder *builder, tl_input *input) {
    loader self = {{builder, .hlo = {builder}, .earliest_line = INT64_MAX}, .pid = TL_NULL_I64};
    tl_buffer bytes = {0};
    tl_status status = tl_input_read_all(input, &bytes);
    self.space.start = bytes.items;
    status = status == TL_OK ? load(&self, (tl_text){bytes.items, bytes.count}) : status;
    tl_xla_free(&self.space.xla);
    tl_hlo_free(&self.space.hlo);
    tl_map_free(&self.space.graphs);
    tl_space_free_batches(&self.space);
    TL_VECTOR_FREE(&self.space.graph_kernels);
    TL_VECTOR_FREE(&self.planes);
    TL_VECTOR_FREE(&bytes);
    return status;
}

const tl_format tl_xplane_format = {"xplane", detect, parse};
