/*
 * The `table` format. Rows are gathered a page at a time, so that memory stays small however many there are. Columns
 * only ever widen, and the header is repeated when they do. To fit a width, long text is cut; numbers never are.
 * Columns that still do not fit go into further blocks below, whose rows are numbered.
 */
#include "shell/escape.h"
#include "shell/units.h"

enum {
    PAGE_CELLS = 100000,
    PAGE_BYTES = 32 << 20,
    GAP = 2,
    NARROWEST_TEXT = 20, /* a kernel's name that is cut shorter tells nothing */
};

typedef struct cell {
    size_t offset; /* in the page's text */
    size_t length;
    size_t width;
} cell;

typedef struct column {
    tl_quantity quantity;
    bool has_text;
    size_t number_width; /* of the widest number; 0 if there is none */
    size_t natural_width;
    size_t width;
} column;

typedef struct table {
    tl_writer *writer;
    const tl_row_source *rows;
    size_t limit;
    column *columns;
    tl_writer text;
    TL_VECTOR(cell) cells; /* the header, then the page's rows */
    uint64_t rows_before;  /* on earlier pages */
    bool needs_header;
} table;

static tl_status add_cell(table *self, column *target, tl_value value, int decimals) {
    size_t offset = self->text.buffer.count;
    if (value.type == TL_TEXT) {
        tl_write_escaped(&self->text, tl_cell_text(value), TL_ESCAPE_CONTROL);
    } else if (value.type == TL_BLOB) {
        tl_write_blob(&self->text, value);
    } else if (value.type != TL_NULL) {
        tl_write_quantity(&self->text, value, target->quantity, decimals);
    }
    cell added = {offset, self->text.buffer.count - offset};
    added.width = added.length ? tl_display_width((tl_text){self->text.buffer.items + offset, added.length}) : 0;
    if (value.type == TL_INTEGER || value.type == TL_REAL) {
        target->number_width = TL_MAX(target->number_width, added.width);
    }
    if (added.width > target->natural_width) {
        target->natural_width = added.width;
        self->needs_header = true;
    }
    return self->text.failure ? TL_ERROR_MEMORY : TL_PUSH(self->text.memory, &self->cells, added);
}

static tl_status read_page(table *self, tl_value *row, bool *has_row, tl_error *error) {
    const tl_row_source *rows = self->rows;
    self->cells.count = self->text.buffer.count = 0;
    for (size_t i = 0; i < rows->column_count; i++) {
        TL_TRY(add_cell(self, &self->columns[i], tl_text_cell(rows->headings[i].name), -1));
    }
    do {
        TL_TRY(rows->next(rows->context, row, has_row, error));
        for (size_t i = 0; i < rows->column_count && *has_row; i++) {
            self->columns[i].has_text |= row[i].type == TL_TEXT || row[i].type == TL_BLOB;
            TL_TRY(add_cell(self, &self->columns[i], row[i], rows->headings[i].decimals));
        }
    } while (*has_row && self->cells.count < PAGE_CELLS && self->text.buffer.count < PAGE_BYTES);
    return TL_OK;
}

/* ---- Layout ---- */

/* Sets the widths of columns [begin, end) with text cut at `cap`, and returns how wide they are together. */
static size_t cap_widths(table *self, size_t begin, size_t end, size_t cap) {
    size_t total = 0;
    for (size_t i = begin; i < end; i++) {
        column *current = &self->columns[i];
        size_t most = TL_MAX(cap, current->number_width);
        current->width = TL_MIN(current->natural_width, most);
        total += current->width + (i > begin ? GAP : 0);
    }
    return total;
}

/* Lays out the columns from `begin` on that fit in `room`, at least one, and returns their end. */
static size_t lay_out_block(table *self, size_t begin, size_t room) {
    size_t end = begin + 1;
    if (self->limit == SIZE_MAX) {
        cap_widths(self, begin, self->rows->column_count, SIZE_MAX);
        return self->rows->column_count;
    }
    while (end < self->rows->column_count && cap_widths(self, begin, end + 1, NARROWEST_TEXT) <= room) {
        end++;
    }
    size_t low = 1;
    for (size_t high = room; low < high;) {
        size_t middle = low + (high - low + 1) / 2;
        if (cap_widths(self, begin, end, middle) <= room) {
            low = middle;
        } else {
            high = middle - 1;
        }
    }
    cap_widths(self, begin, end, low);
    return end;
}

/* ---- Writing ---- */

static void write_row(table *self, size_t row, size_t begin, size_t end, size_t blanks) {
    /* Blanks are owed until something follows them, so no line ends in any. */
    for (size_t i = begin; i < end; i++, blanks += GAP) {
        const column *current = &self->columns[i];
        cell content = self->cells.items[row * self->rows->column_count + i];
        if (!content.length) {
            blanks += current->width;
            continue;
        }
        tl_text text = {self->text.buffer.items + content.offset, content.length};
        bool cut = content.width > current->width;
        if (cut) {
            text = tl_fit_to_width(text, current->width - 1, &content.width);
        }
        size_t padding = current->width - content.width - cut;
        bool right = current->number_width && !current->has_text;
        tl_write_repeated(self->writer, ' ', blanks + (right ? padding : 0));
        tl_write(self->writer, text.data, text.length);
        if (cut) {
            tl_write_string(self->writer, "…");
        }
        blanks = right ? 0 : padding;
    }
    tl_write_char(self->writer, '\n');
}

/* `margin` is the room for row numbers, or 0. */
static void write_block(table *self, size_t begin, size_t end, size_t margin) {
    size_t row_count = self->cells.count / self->rows->column_count;
    if (self->needs_header || margin) {
        tl_write_string(self->writer, begin || self->rows_before ? "\n" : "");
        write_row(self, 0, begin, end, margin);
        for (size_t i = begin; i < end; i++) {
            tl_write_repeated(self->writer, ' ', i > begin ? GAP : margin);
            tl_write_repeated(self->writer, '-', self->columns[i].width);
        }
        tl_write_char(self->writer, '\n');
    }
    for (size_t row = 1; row < row_count; row++) {
        if (margin) {
            tl_writef(self->writer, "%*llu:", (int)margin - 2, (unsigned long long)self->rows_before + row);
        }
        write_row(self, row, begin, end, margin ? 1 : 0);
    }
}

static void write_page(table *self) {
    size_t count = self->rows->column_count;
    size_t page_rows = self->cells.count / count - 1;
    if (lay_out_block(self, 0, self->limit) == count) {
        write_block(self, 0, count, 0);
    } else if (page_rows || !self->rows_before) {
        size_t margin = 3;
        for (uint64_t last = self->rows_before + page_rows; last >= 10; last /= 10) {
            margin++;
        }
        for (size_t begin = 0, end; begin < count; begin = end) {
            end = lay_out_block(self, begin, self->limit > margin ? self->limit - margin : 1);
            write_block(self, begin, end, margin);
        }
    }
    self->rows_before += page_rows;
    self->needs_header = false;
}

tl_status tl_print_table(tl_writer *writer, const tl_style *style, const tl_row_source *rows, tl_value *row,
                         tl_error *error) {
    size_t limit = style->width ? style->width : tl_writer_width(writer);
    table self = {writer, rows, limit ? limit : SIZE_MAX, .needs_header = true};
    self.text = tl_writer_open(writer->memory, -1, "");
    self.columns = tl_alloc_zero(writer->memory, rows->column_count, sizeof *self.columns);
    if (!self.columns) {
        return TL_ERROR_MEMORY;
    }
    for (size_t i = 0; i < rows->column_count && !style->raw; i++) {
        self.columns[i].quantity = tl_quantity_of(&rows->headings[i]);
    }
    tl_status status = TL_OK;
    for (bool has_row = rows->column_count > 0; has_row && status == TL_OK;) {
        status = read_page(&self, row, &has_row, error);
        if (status == TL_OK) {
            write_page(&self);
            status = tl_writer_check(writer, error);
        }
    }
    TL_VECTOR_FREE(&self.cells);
    tl_writer_free(&self.text);
    tl_free(self.columns);
    return status;
}
