/* The fast back end: worker threads read and decode runs of leaf pages, whose rows are then visited in order. */
#include "base/pipeline.h"
#include "parser/database/record.h"
#include "parser/database/tree.h"

/* A batch's pages and cells stay in the CPU's cache between decoding and visiting. */
enum { BATCH_BYTES = 128 * 1024, MAX_RECORD_SIZE = INT32_MAX };

/* Kept in a row's spare type. The spare cell holds the rowid of a decoded row, and else where in the batch it is. */
typedef enum row_state {
    ROW_DECODED,
    ROW_OVERFLOWS, /* its chain of pages is read in turn, so that of two rows that claim a page the first gets it */
    ROW_CORRUPT,
} row_state;

typedef struct batch {
    const uint32_t *pages;
    size_t page_count;
    uint8_t *bytes;
    uint8_t *types;
    int64_t *cells;
    size_t rows;
    size_t capacity;
} batch;

typedef struct decoder {
    tl_scan *scan;
    const tl_database *database;
    tl_tree tree;
    tl_record_plan plan;
    size_t width; /* cells in a row, the spare one included */
    size_t pages_per_batch;
    size_t next_leaf;
    batch *batches;
    tl_buffer long_record;
} decoder;

static tl_status fill(void *context, size_t slot, bool *filled) {
    decoder *self = context;
    size_t count = TL_MIN(self->pages_per_batch, self->tree.leaves.count - self->next_leaf);
    *filled = count > 0;
    self->batches[slot].pages = self->tree.leaves.items + self->next_leaf;
    self->batches[slot].page_count = count;
    self->next_leaf += count;
    return TL_OK;
}

/* Pages that follow each other in the file take one read. */
static tl_status read_pages(const decoder *self, batch *run) {
    size_t page_size = self->database->page_size;
    if (!run->bytes) {
        run->bytes = tl_alloc(self->database->memory, self->pages_per_batch * page_size + TL_RECORD_PADDING, 1);
        if (!run->bytes) {
            return TL_ERROR_MEMORY;
        }
    }
    for (size_t first = 0, end = 1; first < run->page_count; first = end++) {
        while (end < run->page_count && run->pages[end] == run->pages[end - 1] + 1) {
            end++;
        }
        TL_TRY(tl_database_read(self->database, tl_page_offset(self->database, run->pages[first]),
                                run->bytes + first * page_size, (end - first) * page_size));
    }
    memset(run->bytes + run->page_count * page_size, 0, TL_RECORD_PADDING);
    return self->database->descriptor < 0 ? TL_OK
                                          : tl_input_advance(self->database->input, run->page_count * page_size);
}

/* New rows are all NULL. No record writes the cells of absent columns, so those stay so. */
static tl_status reserve_rows(const decoder *self, batch *run, size_t extra) {
    if (run->rows + extra <= run->capacity) {
        return TL_OK;
    }
    size_t capacity = TL_MAX(run->rows + extra, run->capacity + run->capacity / 2);
    uint8_t *types = tl_realloc(self->database->memory, run->types, capacity, self->width);
    run->types = types ? types : run->types;
    int64_t *cells =
        types ? tl_realloc(self->database->memory, run->cells, capacity * self->width, sizeof *cells) : NULL;
    if (!cells) {
        return TL_ERROR_MEMORY;
    }
    run->cells = cells;
    for (size_t cell = run->capacity * self->width; cell < capacity * self->width; cell++) {
        types[cell] = TL_NULL;
        cells[cell] = TL_NULL_I64;
    }
    run->capacity = capacity;
    return TL_OK;
}

typedef struct leaf_cell {
    uint64_t size; /* of its record */
    uint64_t rowid;
    size_t record; /* where that begins in the batch */
} leaf_cell;

TL_INLINE leaf_cell read_cell(const uint8_t *bytes, size_t offset) {
    leaf_cell cell;
    cell.record = (size_t)(tl_record_varint(tl_record_varint(bytes + offset, &cell.size), &cell.rowid) - bytes);
    return cell;
}

/* The longest record that a leaf holds whole, and how much it holds of a longer one, as SQLite's format has them. */
TL_INLINE uint32_t max_local_size(uint32_t usable) {
    return usable - 35;
}

static size_t local_size(uint32_t usable, uint64_t size) {
    uint32_t least = (usable - 12) * 32 / 255 - 23;
    uint64_t fitting = least + (size - least) % (usable - 4);
    return fitting <= max_local_size(usable) ? fitting : least;
}

/* Adds the cell at `offset` in the batch, whose page ends at `end`, as a row. */
TL_INLINE void decode_cell(const decoder *self, batch *run, size_t offset, size_t end) {
    uint8_t *types = run->types + run->rows * self->width;
    int64_t *cells = run->cells + run->rows * self->width;
    uint32_t usable = self->database->usable_size;
    leaf_cell cell = read_cell(run->bytes, offset);
    row_state state = ROW_CORRUPT;
    if (TL_UNLIKELY(cell.size > max_local_size(usable))) {
        if (cell.size <= MAX_RECORD_SIZE && cell.record + local_size(usable, cell.size) + 4 <= end) {
            state = ROW_OVERFLOWS;
        }
    } else if (cell.record + cell.size <= end &&
               tl_record_decode(&self->plan, run->bytes, cell.record, cell.size, (int64_t)cell.rowid, types, cells)) {
        state = ROW_DECODED;
    }
    types[self->width - 1] = (uint8_t)state;
    cells[self->width - 1] = (int64_t)(state == ROW_DECODED ? cell.rowid : offset);
    run->rows++;
}

static void add_corrupt_row(const decoder *self, batch *run, size_t offset) {
    size_t spare = ++run->rows * self->width - 1;
    run->types[spare] = ROW_CORRUPT;
    run->cells[spare] = (int64_t)offset;
}

static tl_status decode_page(const decoder *self, batch *run, size_t place) {
    size_t start = place * self->database->page_size;
    const uint8_t *page = run->bytes + start;
    uint32_t usable = self->database->usable_size;
    uint32_t header = tl_page_header_at(run->pages[place]);
    uint32_t count = tl_big_endian_16(page + header + TL_PAGE_CELL_COUNT_AT);
    uint32_t pointers_end = header + TL_LEAF_HEADER_SIZE + 2 * count;
    /* Only a root may be empty. */
    bool is_sound = page[header] == TL_PAGE_LEAF && pointers_end <= usable &&
                    (count || run->pages[place] == self->scan->table->root_page);
    TL_TRY(reserve_rows(self, run, is_sound ? count : 1));
    if (!is_sound) {
        add_corrupt_row(self, run, start);
        return TL_OK;
    }
    for (uint32_t pointer = header + TL_LEAF_HEADER_SIZE; pointer < pointers_end; pointer += 2) {
        uint32_t offset = tl_big_endian_16(page + pointer);
        if (TL_LIKELY(offset >= pointers_end && offset < usable)) {
            decode_cell(self, run, start + offset, start + usable);
        } else {
            add_corrupt_row(self, run, start + pointer);
        }
    }
    return TL_OK;
}

static tl_status work(void *context, size_t slot, unsigned worker) {
    (void)worker;
    const decoder *self = context;
    batch run = self->batches[slot]; /* a copy, as slots share cache lines */
    run.rows = 0;
    tl_status status = read_pages(self, &run);
    for (size_t place = 0; place < run.page_count && status == TL_OK; place++) {
        status = decode_page(self, &run, place);
    }
    self->batches[slot] = run;
    return status;
}

/* Visits a row that was not decoded, if its overflow pages make it whole. */
static tl_status commit_other(decoder *self, const batch *run, uint8_t *types, int64_t *cells) {
    size_t offset = (size_t)cells[self->width - 1];
    if (types[self->width - 1] == ROW_OVERFLOWS) {
        leaf_cell cell = read_cell(run->bytes, offset);
        tl_text local = {(const char *)run->bytes + cell.record, local_size(self->database->usable_size, cell.size)};
        tl_buffer *record = &self->long_record;
        TL_TRY(tl_tree_read_overflow(&self->tree, local, tl_big_endian_32(run->bytes + cell.record + local.length),
                                     cell.size, record));
        if (record->count == cell.size && tl_record_decode(&self->plan, (const uint8_t *)record->items, 0, cell.size,
                                                           (int64_t)cell.rowid, types, cells)) {
            return self->scan->visit(self->scan->context, &(tl_row){(int64_t)cell.rowid, types, cells, record->items});
        }
    }
    size_t page_size = self->database->page_size;
    tl_scan_lose(self->scan, tl_page_offset(self->database, run->pages[offset / page_size]) + offset % page_size);
    return TL_OK;
}

static tl_status commit(void *context, size_t slot) {
    decoder *self = context;
    const batch run = self->batches[slot];
    size_t width = self->width;
    for (size_t first = 0; first < run.rows * width; first += width) {
        if (TL_LIKELY(run.types[first + width - 1] == ROW_DECODED)) {
            tl_row row = {run.cells[first + width - 1], run.types + first, run.cells + first, (const char *)run.bytes};
            TL_TRY(self->scan->visit(self->scan->context, &row));
        } else {
            TL_TRY(commit_other(self, &run, run.types + first, run.cells + first));
        }
    }
    return TL_OK;
}

static tl_status run_pipeline(decoder *self) {
    size_t leaves = self->tree.leaves.count;
    self->pages_per_batch = TL_MIN(leaves, BATCH_BYTES / self->database->page_size);
    size_t batches = (leaves + self->pages_per_batch - 1) / self->pages_per_batch;
    tl_pipeline pipeline = {self, (unsigned)TL_MIN(self->database->builder->threads, batches), .fill = fill,
                            .work = work, .commit = commit};
    size_t slots = tl_pipeline_slots(pipeline.threads);
    self->batches = tl_alloc_zero(self->database->memory, slots, sizeof(batch));
    if (!self->batches) {
        return TL_ERROR_MEMORY;
    }
    tl_status status = tl_pipeline_run(&pipeline);
    for (size_t slot = 0; slot < slots; slot++) {
        tl_free(self->batches[slot].bytes);
        tl_free(self->batches[slot].types);
        tl_free(self->batches[slot].cells);
    }
    tl_free(self->batches);
    return status;
}

tl_status tl_pages_scan(tl_scan *scan) {
    decoder self = {scan, scan->database, .width = scan->column_count + 1};
    tl_status status = tl_record_plan_init(&self.plan, scan);
    if (status == TL_OK) {
        status = tl_tree_find(&self.tree, scan);
    }
    if (status == TL_OK && self.tree.leaves.count) {
        status = run_pipeline(&self);
    }
    TL_VECTOR_FREE(&self.long_record);
    tl_tree_free(&self.tree);
    tl_record_plan_free(&self.plan);
    return status;
}

tl_status tl_pages_count(tl_scan *scan, uint64_t *rows) {
    tl_tree tree;
    tl_status status = tl_tree_find(&tree, scan);
    for (size_t place = 0; place < tree.leaves.count && status == TL_OK; place++) {
        uint32_t page = tree.leaves.items[place];
        uint8_t header[TL_LEAF_HEADER_SIZE];
        status = tl_database_read(scan->database, tl_page_offset(scan->database, page) + tl_page_header_at(page),
                                  header, sizeof header);
        if (status == TL_OK && header[0] == TL_PAGE_LEAF) {
            *rows += tl_big_endian_16(header + TL_PAGE_CELL_COUNT_AT);
        }
    }
    tl_tree_free(&tree);
    return status;
}
