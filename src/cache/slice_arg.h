/* The columns of slice_arg, decoded from the slices' records as they are read. */
#ifndef TL_CACHE_SLICE_ARG_H
#define TL_CACHE_SLICE_ARG_H

#include "cache/descriptor.h"

extern const tl_computed_def tl_slice_arg_slice;
extern const tl_computed_def tl_slice_arg_key;
extern const tl_computed_def tl_slice_arg_value;

#endif
