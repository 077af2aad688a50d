/* Loops that the compiler vectorises, compiled once for every machine and once for AVX2. */
#ifndef TL_BASE_DISPATCH_H
#define TL_BASE_DISPATCH_H

#include "base/cpu.h"

/* Defines `static void NAME PARAMETERS` from the TL_INLINE function NAME_loop. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#if TL_X86
#define TL_VECTORISED(name, parameters, arguments) \
    TL_AVX2 static void name##_avx2 parameters {   \
        name##_loop arguments;                     \
    }                                              \
    static void name parameters {                  \
        if (tl_cpu_has_avx2()) {                   \
            name##_avx2 arguments;                 \
        } else {                                   \
            name##_loop arguments;                 \
        }                                          \
    }
#else
#define TL_VECTORISED(name, parameters, arguments) \
    static void name parameters {                  \
        name##_loop arguments;                     \
    }
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
