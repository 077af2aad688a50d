#include "base/simd.h"

#if TL_X86
#define TIMES_4(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__
#define FILLED_1(byte) \
    { TIMES_4(TIMES_4(byte, byte)) }
#define FILLED_4(byte) FILLED_1(byte), FILLED_1((byte) + 1), FILLED_1((byte) + 2), FILLED_1((byte) + 3)
#define FILLED_16(byte) FILLED_4(byte), FILLED_4((byte) + 4), FILLED_4((byte) + 8), FILLED_4((byte) + 12)
#define FILLED_64(byte) FILLED_16(byte), FILLED_16((byte) + 16), FILLED_16((byte) + 32), FILLED_16((byte) + 48)

const struct tl_vector_constants tl_vector_constants = {
    .filled = {FILLED_64(0), FILLED_64(64), FILLED_64(128), FILLED_64(192)},
    .shift_right = {TIMES_4(TIMES_4(-1)), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
    .tens = {TIMES_4(10, 1, 10, 1)},
    .hundreds = {TIMES_4(100, 1)},
    .ten_thousands = {TIMES_4(10000, 1)},
};
#endif
