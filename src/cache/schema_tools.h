/* The tables of inputs that have no timeline: LLFI-GPU profiles and MPI_T variable definitions. */
#ifndef TL_CACHE_SCHEMA_TOOLS_H
#define TL_CACHE_SCHEMA_TOOLS_H

#define TL_TOOLS_TABLES(X) X(PROFILING, profiling)

enum {
    TL_PROFILING_ID,
    TL_PROFILING_THREAD,
    TL_PROFILING_INSTRUCTIONS,
    TL_PROFILING_DYNAMIC_KERNEL,
    TL_PROFILING_STATIC_KERNEL,
    TL_PROFILING_TRACE_ID
};

#endif
