/* What all of the reports' table functions share: cells of the cache as values, and arithmetic on times. */
#ifndef TL_REPORT_CELLS_H
#define TL_REPORT_CELLS_H

#include "report/report.h"
#include "tables/table_function.h"

TL_INLINE tl_value tl_number_value(int64_t cell) {
    return cell == TL_NULL_I64 ? tl_null_value() : tl_integer_value(cell);
}

/* NULL for an id that is not below `count`. */
TL_INLINE tl_value tl_id_value(uint32_t id, uint32_t count) {
    return id < count ? tl_integer_value(id) : tl_null_value();
}

TL_INLINE tl_value tl_string_value(const tl_cache *cache, tl_string string) {
    return string ? tl_text_value(tl_cache_text(cache, string)) : tl_null_value();
}

/* ---- Times saturate, so that no input makes one overflow ---- */

/* 0 if `end` is not after `start`. */
TL_INLINE int64_t tl_time_between(int64_t start, int64_t end) {
    int64_t length;
    return end <= start ? 0 : __builtin_sub_overflow(end, start, &length) ? INT64_MAX : length;
}

/* `time` is not negative. */
TL_INLINE void tl_add_time(int64_t *total, int64_t time) {
    *total = __builtin_add_overflow(*total, time, total) ? INT64_MAX : *total;
}

#endif
