/* Takes rows out of a table that nothing refers to. */
#include <string.h>

#include "cache/table.h"

typedef struct dropping {
    tl_table *table;
    uint32_t first;
    const uint8_t *keeps;
} dropping;

TL_INLINE void drop_cells(char *cells, const uint8_t *keeps, size_t count, size_t width) {
    for (size_t row = 0, kept = 0; row < count; row++) {
        memmove(cells + kept * width, cells + row * width, width);
        kept += keeps[row] != 0;
    }
}

static tl_status drop_from_column(void *context, size_t column, unsigned worker) {
    (void)worker;
    const dropping *self = context;
    size_t width = tl_table_width(self->table, (unsigned)column);
    size_t count = self->table->rows - self->first;
    char *cells = width ? (char *)self->table->cells[column] + self->first * width : NULL;
    if (width == sizeof(uint64_t)) {
        drop_cells(cells, self->keeps, count, sizeof(uint64_t));
    } else if (width == sizeof(uint32_t)) {
        drop_cells(cells, self->keeps, count, sizeof(uint32_t));
    } else if (width) {
        drop_cells(cells, self->keeps, count, sizeof(uint8_t));
    }
    return TL_OK;
}

void tl_table_drop_rows(tl_threads threads, tl_table *table, uint32_t first, const uint8_t *keeps) {
    enum { ROWS_PER_THREAD = 1 << 14 };
    uint32_t count = table->rows - first;
    uint32_t kept = 0;
    for (uint32_t row = 0; row < count; row++) {
        kept += keeps[row] != 0;
    }
    if (kept < count) {
        tl_parallel_for(tl_threads_at_most(threads, count / ROWS_PER_THREAD), table->def->column_count,
                        drop_from_column, &(dropping){table, first, keeps});
        tl_table_truncate(table, first + kept);
    }
}
