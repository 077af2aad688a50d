/* The fast back end: worker threads read and decode runs of leaf pages, whose rows are then visited in order. */
#include "parser/readers/sqlite/decode_avx512.h"
#include "parser/readers/sqlite/row_repeats.h"
#include "parser/readers/sqlite/tree.h"
#include "parser/trackers/draft/row_pipeline.h"

enum { MAX_RECORD_SIZE = INT32_MAX };

/* A row has a spare cell after its columns. That one's type is the row's state; its content is the rowid of a decoded
 * row, and else where in the batch it is. */
typedef enum row_state {
    ROW_DECODED = 0, /* as tl_avx512_decode leaves it */
    ROW_OVERFLOWS,   /* its chain of pages is read in turn, so that of two rows that claim a page the first gets it */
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
    tl_repeats *repeats; /* they are not among the rows */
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
    tl_row_pipeline pipeline;
    const batch *committing;
    tl_record_reader *readers;        /* per worker, and one for long records */
    tl_avx512_reader *avx512_readers; /* per worker */
    tl_row_predictor *predictors;     /* likewise, if the scan looks for repeats */
    unsigned workers;
    tl_buffer long_record;
} decoder;

static tl_status fill(void *context, size_t slot, bool *filled) {
    decoder *self = context;
    /* Rows are visited in turn until their models have been learned, so the first batches are short. */
    size_t most =
        self->pipeline.finds_repeats ? TL_MIN(self->next_leaf / 2 + 1, self->pages_per_batch) : self->pages_per_batch;
    size_t count = TL_MIN(most, self->tree.leaves.count - self->next_leaf);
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

static tl_status reserve_rows(const decoder *self, batch *run, size_t extra) {
    if (run->rows + extra <= run->capacity) {
        return TL_OK;
    }
    size_t capacity = TL_MAX(run->rows + extra, run->capacity + run->capacity / 2);
    size_t count = capacity * self->width + TL_RECORD_BLOCK;
    uint8_t *types = tl_realloc(self->database->memory, run->types, count, 1);
    run->types = types ? types : run->types;
    int64_t *cells = types ? tl_realloc(self->database->memory, run->cells, count, sizeof *cells) : NULL;
    if (!cells) {
        return TL_ERROR_MEMORY;
    }
    run->cells = cells;
    run->capacity = capacity;
    return TL_OK;
}

/* How much a leaf holds of a record that is too long for it. */
static size_t local_size(uint32_t usable, uint64_t size) {
    uint32_t least = (usable - 12) * 32 / 255 - 23;
    uint64_t fitting = least + (size - least) % (usable - 4);
    return fitting <= tl_max_local_size(usable) ? fitting : least;
}

/* Adds the cell at `offset` in the batch, whose page ends at `end`, as a row. */
TL_INLINE tl_status decode_cell(const decoder *self, tl_record_reader *reader, batch *run, size_t offset, size_t end) {
    size_t width = self->width;
    uint8_t *types = run->types + run->rows * width;
    int64_t *cells = run->cells + run->rows++ * width;
    uint32_t usable = self->database->usable_size;
    tl_record record = tl_record_of_cell(run->bytes, offset);
    tl_status status = TL_ERROR_FORMAT;
    if (TL_LIKELY(record.size <= tl_max_local_size(usable) && record.offset + record.size <= end)) {
        status = tl_record_decode(reader, record, types, cells);
    }
    if (TL_LIKELY(status == TL_OK)) {
        types[width - 1] = ROW_DECODED;
        cells[width - 1] = record.rowid;
        return TL_OK;
    }
    bool overflows = record.size > tl_max_local_size(usable) && record.size <= MAX_RECORD_SIZE &&
                     record.offset + local_size(usable, record.size) + sizeof(uint32_t) <= end;
    types[width - 1] = overflows ? ROW_OVERFLOWS : ROW_CORRUPT;
    cells[width - 1] = (int64_t)offset;
    return status == TL_ERROR_FORMAT ? TL_OK : status;
}

static void add_corrupt_row(const decoder *self, batch *run, size_t offset) {
    size_t spare = ++run->rows * self->width - 1;
    run->types[spare] = ROW_CORRUPT;
    run->cells[spare] = (int64_t)offset;
}

static tl_status decode_with_avx512(const decoder *self, unsigned worker, batch *run, tl_leaf *leaf) {
    size_t first = run->rows * self->width;
    uint32_t before = leaf->pointer;
    TL_TRY(tl_avx512_decode(&self->avx512_readers[worker], &self->readers[worker], leaf, run->types + first,
                            run->cells + first));
    run->rows += (leaf->pointer - before) / 2;
    return TL_OK;
}

static tl_status decode_page(const decoder *self, unsigned worker, batch *run, size_t place) {
    tl_record_reader *reader = &self->readers[worker];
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
    tl_leaf leaf = {run->bytes, start, header + TL_LEAF_HEADER_SIZE, pointers_end, usable};
    for (; leaf.pointer < pointers_end; leaf.pointer += 2) {
        TL_TRY(run->repeats->models
                   ? tl_take_repeated_rows(&self->predictors[worker], reader, &leaf, run->repeats, run->rows)
                   : decode_with_avx512(self, worker, run, &leaf));
        if (leaf.pointer == pointers_end) {
            break;
        }
        uint32_t offset = tl_big_endian_16(page + leaf.pointer);
        if (TL_LIKELY(offset >= pointers_end && offset < usable)) {
            TL_TRY(decode_cell(self, reader, run, start + offset, start + usable));
        } else {
            add_corrupt_row(self, run, start + leaf.pointer);
        }
    }
    return TL_OK;
}

TL_INLINE tl_row row_at(const batch *run, size_t first, size_t width) {
    return (tl_row){run->cells[first + width - 1], run->types + first, run->cells + first, (const char *)run->bytes};
}

static void drop_unwanted_rows(const decoder *self, batch *run) {
    size_t width = self->width;
    size_t kept = 0;
    for (size_t first = 0; first < run->rows * width; first += width) {
        tl_row row = row_at(run, first, width);
        if (run->types[first + width - 1] != ROW_DECODED || self->scan->shortcuts.is_wanted(&row)) {
            memmove(run->types + kept * width, row.types, width);
            memmove(run->cells + kept++ * width, row.cells, width * sizeof *row.cells);
        }
    }
    run->rows = kept;
}

static tl_status work(void *context, size_t slot, unsigned worker) {
    const decoder *self = context;
    batch run = self->batches[slot]; /* a copy, as slots share cache lines */
    run.rows = 0;
    run.repeats = tl_repeats_of_slot(&self->pipeline, slot);
    tl_status status = read_pages(self, &run);
    for (size_t place = 0; place < run.page_count && status == TL_OK; place++) {
        status = decode_page(self, worker, &run, place);
    }
    if (status == TL_OK && self->scan->shortcuts.is_wanted) {
        drop_unwanted_rows(self, &run);
    }
    self->batches[slot] = run;
    return status;
}

/* TL_ERROR_FORMAT if its chain of pages is broken, or it is corrupt. */
static tl_status decode_long_record(decoder *self, tl_record record, uint8_t *types, int64_t *cells) {
    const uint8_t *start = record.bytes + record.offset;
    tl_text local = {(const char *)start, local_size(self->database->usable_size, record.size)};
    TL_TRY(tl_tree_read_overflow(&self->tree, local, tl_big_endian_32(start + local.length), record.size,
                                 &self->long_record));
    if (self->long_record.count < record.size) {
        return TL_ERROR_FORMAT;
    }
    record.bytes = (const uint8_t *)self->long_record.items;
    record.offset = 0;
    return tl_record_decode(&self->readers[self->workers], record, types, cells);
}

/* A row that its worker could not decode. */
static tl_status commit_other(decoder *self, const batch *run, row_state state, size_t offset) {
    if (state == ROW_OVERFLOWS) {
        uint8_t types[TL_MAX_SCAN_COLUMNS];
        int64_t cells[TL_MAX_SCAN_COLUMNS];
        tl_record record = tl_record_of_cell(run->bytes, offset);
        tl_status status = decode_long_record(self, record, types, cells);
        if (status != TL_ERROR_FORMAT) {
            tl_row row = {record.rowid, types, cells, self->long_record.items};
            return status == TL_OK ? self->scan->visit(self->scan->context, &row) : status;
        }
    }
    size_t page_size = self->database->page_size;
    tl_scan_lose(self->scan, tl_page_offset(self->database, run->pages[offset / page_size]) + offset % page_size);
    return TL_OK;
}

static tl_status commit_rows(void *context, size_t begin, size_t end) {
    decoder *self = context;
    const batch run = *self->committing;
    size_t width = self->width;
    for (size_t first = begin * width; first < end * width; first += width) {
        if (TL_LIKELY(run.types[first + width - 1] == ROW_DECODED)) {
            tl_row row = row_at(&run, first, width);
            TL_TRY(self->scan->visit(self->scan->context, &row));
        } else {
            TL_TRY(commit_other(self, &run, run.types[first + width - 1], (size_t)run.cells[first + width - 1]));
        }
    }
    return TL_OK;
}

static tl_status commit(void *context, size_t slot) {
    decoder *self = context;
    self->committing = &self->batches[slot];
    return tl_commit_repeats(self->committing->repeats, self->committing->rows, commit_rows, self);
}

static tl_status run_pipeline(decoder *self) {
    size_t leaves = self->tree.leaves.count;
    tl_builder *builder = self->database->builder;
    /* Half a chunk, so that a batch's pages and cells stay in the CPU's cache between decoding and visiting. */
    self->pages_per_batch = TL_MIN(leaves, TL_MAX(builder->chunk_size / 2 / self->database->page_size, 1U));
    size_t batches = (leaves + self->pages_per_batch - 1) / self->pages_per_batch;
    tl_threads threads = tl_threads_at_most(builder->threads, batches);
    self->workers = threads.count;
    tl_pipeline stages = {
        self, threads, false, fill, work, commit, .spare_slots = tl_spare_slots_for(threads, batches / 8)};
    size_t slots = tl_pipeline_slot_count(&stages);
    self->batches = tl_alloc_zero(self->database->memory, slots, sizeof(batch));
    self->pipeline = (tl_row_pipeline){stages, builder, self->plan.own_cells && batches > 1, self->database->size};
    self->readers = tl_alloc_zero(self->database->memory, self->workers + 1, sizeof(tl_record_reader));
    self->avx512_readers = tl_alloc_zero(self->database->memory, self->workers, sizeof(tl_avx512_reader));
    unsigned predictors = self->pipeline.finds_repeats ? self->workers : 0;
    self->predictors = predictors ? tl_alloc_zero(self->database->memory, predictors, sizeof(tl_row_predictor)) : NULL;
    tl_status status = TL_ERROR_MEMORY;
    if (self->batches && self->readers && self->avx512_readers && (self->predictors || !predictors)) {
        for (unsigned reader = 0; reader <= self->workers; reader++) {
            self->readers[reader].plan = &self->plan;
            self->readers[reader].memory = self->database->memory;
        }
        status = tl_row_pipeline_run(&self->pipeline);
        for (size_t slot = 0; slot < slots; slot++) {
            tl_free(self->batches[slot].bytes);
            tl_free(self->batches[slot].types);
            tl_free(self->batches[slot].cells);
        }
        for (unsigned reader = 0; reader <= self->workers; reader++) {
            tl_record_reader_free(&self->readers[reader]);
        }
        for (unsigned worker = 0; worker < self->workers; worker++) {
            tl_avx512_reader_free(&self->avx512_readers[worker]);
        }
        for (unsigned worker = 0; worker < predictors; worker++) {
            tl_row_predictor_free(&self->predictors[worker]);
        }
    }
    tl_free(self->batches);
    tl_free(self->readers);
    tl_free(self->avx512_readers);
    tl_free(self->predictors);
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
    const tl_database *database = scan->database;
    tl_tree tree;
    tl_status status = tl_tree_find(&tree, scan);
    *rows = 0;
    for (size_t leaf = 0; leaf < tree.leaves.count && status == TL_OK; leaf++) {
        uint32_t page = tree.leaves.items[leaf];
        uint8_t header[TL_LEAF_HEADER_SIZE];
        status =
            tl_database_read(database, tl_page_offset(database, page) + tl_page_header_at(page), header, sizeof header);
        if (status == TL_OK && header[0] == TL_PAGE_LEAF) {
            *rows += TL_MIN(tl_big_endian_16(header + TL_PAGE_CELL_COUNT_AT), database->page_size / TL_MIN_ROW_SIZE);
        }
    }
    tl_tree_free(&tree);
    return status;
}
