#include "base/simd.h"
#include "harness/test.h"

#if TL_HAVE_SIMD
TL_SIMD static void check_ranges(void) {
    char bytes[256];
    for (unsigned byte = 0; byte < 256; byte++) {
        bytes[byte] = (char)byte;
    }
    for (unsigned low = 0; low < 256; low++) {
        for (unsigned high = low; high < 256 && high - low < 255; high++) {
            for (unsigned first = 0; first < 256; first += TL_VECTOR_BYTES) {
                uint32_t expected = 0;
                for (unsigned i = 0; i < TL_VECTOR_BYTES; i++) {
                    expected |= (uint32_t)(first + i >= low && first + i <= high) << i;
                }
                CHECK_EQ(tl_bytes_within(tl_bytes_at(bytes + first), (char)low, (char)high), expected);
                CHECK(low < high || tl_bytes_are(tl_bytes_at(bytes + first), (char)low) == expected);
            }
        }
    }
}

TL_TEST(every_range_of_bytes_is_found)
{
    if (!tl_simd_is_usable()) {
        tl_test_skip("this machine has no vectors");
    }
    check_ranges();
}
#endif
