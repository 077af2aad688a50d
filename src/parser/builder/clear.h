/* For a parser that has to start over. */
#ifndef TL_PARSER_BUILDER_CLEAR_H
#define TL_PARSER_BUILDER_CLEAR_H

#include "parser/builder/builder.h"

/* Drops every row and issue, and keeps the loader's settings. The builder must hold no earlier part of the trace. */
static inline tl_status tl_builder_clear(tl_builder *builder) {
    const tl_builder before = *builder;
    tl_pools *pools = before.cache->pools;
    tl_builder_free(builder);
    tl_cache_free(before.cache);
    tl_cache_init(before.cache, before.memory, pools);
    tl_status status = tl_builder_init(builder, before.cache, before.error);
    builder->threads = before.threads;
    builder->plain = before.plain;
    builder->chunk_size = before.chunk_size;
    builder->format = before.format;
    return status;
}

#endif
