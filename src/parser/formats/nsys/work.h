/* What the tables of a GPU's streams have in common. The state of each begins with its recent streams. */
#ifndef TL_FORMATS_NSYS_WORK_H
#define TL_FORMATS_NSYS_WORK_H

#include "parser/formats/nsys/nsys.h"

#define TL_NSYS_WORK_COLUMNS \
    "start", "end", "correlationId", "deviceId", "contextId", "greenContextId", "streamId", "globalPid"
enum { CORRELATION = TL_ID_CELL, DEVICE, CONTEXT, GREEN_CONTEXT, STREAM, PROCESS, OWN_COLUMNS };

/* The tracks of recent streams: work alternates between a few. */
enum { TL_NSYS_RECENT_STREAMS = 64 };

typedef struct tl_nsys_stream {
    int64_t process, device, context, stream;
    uint32_t track;
    bool is_set;
} tl_nsys_stream;

/* Sets the track of `found`. */
tl_status tl_nsys_look_up_stream(tl_nsys *nsys, tl_nsys_stream *found, bool for_waits);

TL_INLINE tl_status tl_nsys_work_track(tl_nsys *nsys, int64_t process, int64_t device, int64_t context, int64_t stream,
                                       bool for_waits, uint32_t *track) {
    tl_nsys_stream *recent = nsys->table.state;
    recent += ((uint64_t)stream + tl_nsys_process_key(process) * 7) % TL_NSYS_RECENT_STREAMS;
    if (TL_UNLIKELY(!recent->is_set || recent->process != process || recent->device != device ||
                    recent->context != context || recent->stream != stream)) {
        *recent = (tl_nsys_stream){process, device, context, stream, .is_set = true};
        TL_TRY(tl_nsys_look_up_stream(nsys, recent, for_waits));
    }
    *track = recent->track;
    return TL_OK;
}

/* `work->slice` is TL_NONE if the row is skipped. */
TL_INLINE tl_status tl_nsys_work_slice(tl_nsys *nsys, const tl_row *row, tl_slice_kind kind, tl_string name,
                                       bool has_args, tl_gpu_work *work) {
    uint32_t green_context = tl_row_u32(row, GREEN_CONTEXT);
    *work = (tl_gpu_work){
        .slice = TL_NONE,
        .context = tl_row_u32(row, CONTEXT),
        .green_context = green_context ? green_context : TL_NONE,
        .launch = TL_NONE,
        .correlation = tl_row_integer(row, CORRELATION),
    };
    tl_slice slice;
    TL_TRY(tl_nsys_interval(nsys, row, kind, &slice));
    if (slice.ts == TL_NULL_I64) {
        return TL_OK;
    }
    slice.name = name;
    TL_TRY(tl_nsys_work_track(nsys, tl_row_integer(row, PROCESS), tl_row_integer(row, DEVICE),
                              tl_row_integer(row, CONTEXT), tl_row_integer(row, STREAM), kind == TL_KIND_SYNC,
                              &slice.track));
    if (has_args) {
        TL_TRY(tl_nsys_finish_args(nsys, row, &slice.args));
    }
    return tl_build_slice(nsys->builder, &slice, &work->slice);
}

tl_status tl_nsys_read_kernels(tl_nsys *nsys);
tl_status tl_nsys_read_event_records(tl_nsys *nsys);

/* Adds to builder->args which recording of the event a wait is for, in the words of the PyTorch profiler. */
tl_status tl_nsys_describe_event_wait(tl_nsys *nsys, const tl_row *row, uint32_t event, uint32_t number);

#endif
