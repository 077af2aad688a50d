/* Which vector instructions this machine has. Code for them is compiled in always, and chosen at run time. */
#ifndef TL_BASE_CPU_H
#define TL_BASE_CPU_H

#include <stdbool.h>

#if defined(__x86_64__)
#define TL_X86 1
/* Marks a function that may run only where tl_cpu_has_avx2() holds. */
#define TL_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

static inline bool tl_cpu_has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}

/* The same for AVX-512 with shuffles of bytes: Ice Lake, Zen 4 and later. */
#define TL_AVX512 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi")))

static inline bool tl_cpu_has_avx512(void) {
    return __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") && tl_cpu_has_avx2();
}
#else
#define TL_X86 0
#endif

/* For a loop that waits for another core. */
static inline void tl_cpu_relax(void) {
#if TL_X86
    __builtin_ia32_pause();
#endif
}

/* Every 64-bit Arm has NEON. */
#if defined(__aarch64__)
#define TL_NEON 1
#else
#define TL_NEON 0
#endif

#endif
