/*
 * A pipeline (base/pipeline.h) whose `commit` adds rows to a draft. It moves two things out of turn:
 *
 *  - Writing the rows of repeats (repeats.h). A worker does that before it works on the slot's next piece.
 *  - Having the system clear fresh pages, which takes longer than writing rows. Every few pieces, the pages that the
 *    next few will need are noted, and workers fetch them between pieces.
 */
#ifndef TL_TRACKERS_DRAFT_ROW_PIPELINE_H
#define TL_TRACKERS_DRAFT_ROW_PIPELINE_H

#include "base/pipeline.h"
#include "parser/trackers/draft/repeats.h"

typedef struct tl_row_pipeline {
    tl_pipeline stages;
    tl_builder *builder;
    bool finds_repeats;
    uint64_t input_size;       /* UINT64_MAX if unknown */
    tl_any_vector list;        /* optional: one of the format's own, which `commit` grows by tl_build_grow_list */
    struct tl_row_slot *slots; /* its own */
} tl_row_pipeline;

tl_status tl_row_pipeline_run(tl_row_pipeline *pipeline);

/* For `work` to fill and `commit` to commit. They are empty when `work` begins. */
tl_repeats *tl_repeats_of_slot(const tl_row_pipeline *pipeline, size_t slot);

#endif
