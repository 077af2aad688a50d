/* What `ncu --csv` prints, among its own log lines and the program's. The details page has a row per metric. The
 * raw page has a column per metric, thousands of them, and their units in its second row. */
#include "parser/formats/ncu/ncu.h"
#include "parser/readers/csv/fields.h"

#define LOG_LINE "==PROF== Connected to process"

enum { ID, PID, NAME, CONTEXT, STREAM, BLOCK, GRID, DEVICE, METRIC, UNIT, VALUE, RULE, GPU_NAME, COLUMNS };
static const char *const column_names[COLUMNS] = {"ID",
                                                  "Process ID",
                                                  "Kernel Name",
                                                  "Context",
                                                  "Stream",
                                                  "Block Size",
                                                  "Grid Size",
                                                  "Device",
                                                  "Metric Name",
                                                  "Metric Unit",
                                                  "Metric Value",
                                                  "Rule Description",
                                                  "device__attribute_display_name"};

typedef TL_VECTOR(tl_text) fields;

typedef struct sheet {
    tl_ncu ncu;
    tl_csv_dialect dialect;
    fields header, units, row;
    size_t places[COLUMNS]; /* SIZE_MAX where absent */
    char decimal_sign;
    tl_text id; /* of the kernel that is being read; empty for none */
    tl_ncu_kernel kernel;
} sheet;

static bool has_field(tl_text line, char delimiter, const char *name) {
    tl_text field;
    for (const char *at = line.data, *end = at + line.length; (at = tl_csv_take_field(delimiter, at, end, &field));
         at++) {
        if (tl_csv_is_same_name(field, tl_text_of(name))) {
            return true;
        }
        if (at == end) {
            break;
        }
    }
    return false;
}

/* The header may lie below any number of log lines. Gives the text from there on, or none. */
static tl_text find_header(tl_text text, tl_csv_dialect *dialect) {
    dialect->line_end = memchr(text.data, '\n', text.length) ? '\n' : '\r';
    for (tl_text rest = text; rest.length; text = rest) {
        tl_text line = tl_csv_take_line(*dialect, &rest);
        for (const char *delimiter = tl_text_find_any_case(line, "kernel") ? ",;\t|" : ""; *delimiter; delimiter++) {
            dialect->delimiter = *delimiter;
            if (has_field(line, *delimiter, column_names[NAME]) && has_field(line, *delimiter, column_names[PID]) &&
                has_field(line, *delimiter, "Host Name")) {
                return text;
            }
        }
    }
    return TL_LITERAL("");
}

static bool is_source_page(tl_text head) {
    return tl_text_starts_with(head, "\"Kernel Name\",\"") && tl_text_find(head, "\n\"Address\",\"Source\"");
}

static tl_match detect(tl_text head) {
    tl_csv_dialect dialect;
    if (find_header(tl_csv_before_binary(head), &dialect).length || is_source_page(head)) {
        return TL_MATCH_EXACT;
    }
    /* The program's own output may be longer than the head. */
    return tl_text_starts_with(head, LOG_LINE) || tl_text_find(head, "\n" LOG_LINE) ? TL_MATCH_LIKELY : TL_MATCH_NO;
}

/* Takes a line off `rest`. It has no fields if it ends inside quotes. */
static tl_status take_row(const sheet *self, tl_text *rest, fields *row) {
    tl_text line = tl_csv_take_line(self->dialect, rest);
    const char *end = line.data + line.length;
    row->count = 0;
    for (const char *at = line.data;; at++) {
        tl_text field;
        if (!(at = tl_csv_take_field(self->dialect.delimiter, at, end, &field))) {
            row->count = 0;
            return TL_OK;
        }
        TL_TRY(TL_PUSH(self->ncu.builder->memory, row, field));
        if (at == end) {
            return TL_OK;
        }
    }
}

static tl_text cell_of(const sheet *self, size_t column) {
    return self->places[column] < self->row.count ? self->row.items[self->places[column]] : TL_LITERAL("");
}

static int64_t integer_of(tl_text text) {
    tl_csv_cell cell;
    return tl_csv_read_number(text, TL_CSV_INTEGER, 0, &cell) == TL_CSV_READ ? cell.integer : TL_NULL_I64;
}

/* ---- Units ---- */

/* Replaces a unit by its base, and gives the power of ten to multiply by. Older versions write "usecond". A divisor of
 * bytes scales as if it were none: ncu prints 2614 %/byte as 2.614 %/Kbyte. */
static int scale_of(tl_text *unit, bool is_divisor) {
    static const struct {
        const char *unit;
        const char *base;
        int power;
    } units[] = {
        {"Kbyte", "byte", 3},  {"Mbyte", "byte", 6}, {"Gbyte", "byte", 9}, {"Tbyte", "byte", 12},
        {"Pbyte", "byte", 15}, {"Khz", "hz", 3},     {"Mhz", "hz", 6},     {"Ghz", "hz", 9},
        {"ns", "ns", 0},       {"us", "ns", 3},      {"ms", "ns", 6},      {"s", "ns", 9},
        {"nsecond", "ns", 0},  {"usecond", "ns", 3}, {"msecond", "ns", 6}, {"second", "ns", 9},
    };
    for (size_t at = 0; at < TL_COUNT(units); at++) {
        if (tl_text_is(*unit, units[at].unit)) {
            bool is_rate = is_divisor && strcmp(units[at].base, "ns") == 0;
            *unit = tl_text_of(is_rate ? "s" : units[at].base);
            return is_rate ? 9 - units[at].power : units[at].power;
        }
    }
    return 0;
}

static tl_status to_base_unit(tl_builder *builder, tl_text unit, tl_ncu_metric *metric) {
    const char *slash = memchr(unit.data, '/', unit.length);
    tl_text above = slash ? tl_text_between(unit.data, slash) : unit;
    tl_text below = slash ? tl_text_between(slash + 1, unit.data + unit.length) : TL_LITERAL("");
    int power = scale_of(&above, false) + scale_of(&below, true);
    double factor = __builtin_pow(10, __builtin_abs(power));
    metric->value = power < 0 ? metric->value / factor : metric->value * factor;
    if (slash) {
        return tl_build_printf(builder, &metric->unit, "%.*s/%.*s", (int)TL_MIN(above.length, 32), above.data,
                               (int)TL_MIN(below.length, 32), below.data);
    }
    above = tl_text_is(above, "%") ? TL_LITERAL("percent") : tl_text_is(above, "byte") ? TL_LITERAL("bytes") : above;
    return above.length ? tl_build_string(builder, above, &metric->unit) : TL_OK;
}

/* ---- Rows ---- */

/* --print-metric-name label-name writes "Duration (gpu__time_duration.sum)". */
static tl_text without_label(tl_text name) {
    const char *unit = tl_text_find(name, "__");
    const char *open = unit ? unit : name.data;
    while (open > name.data && *open != '(') {
        open--;
    }
    const char *end = name.data + name.length;
    return open > name.data && end[-1] == ')' ? tl_text_between(open + 1, end - 1) : name;
}

/* A value may be followed by its instances, in brackets. One that is no number is left out. */
static tl_status add_metric(sheet *self, tl_text name, tl_text unit, tl_text value) {
    tl_builder *builder = self->ncu.builder;
    const char *instances = tl_text_find(value, " (");
    tl_csv_cell cell;
    value = instances ? tl_text_between(value.data, instances) : value;
    if (!name.length || !value.length ||
        tl_csv_read_number(value, TL_CSV_REAL, self->decimal_sign, &cell) != TL_CSV_READ) {
        return TL_OK;
    }
    tl_ncu_metric metric = {.value = cell.real};
    TL_TRY(tl_build_string(builder, without_label(name), &metric.name));
    TL_TRY(to_base_unit(builder, unit, &metric));
    return TL_PUSH(builder->memory, &self->ncu.metrics, metric);
}

/* The details page has these two only in a rule's text: "... 3670016 excessive sectors (78% of the total 4718592
 * sectors)". */
static tl_status read_rule(sheet *self, tl_text text) {
    const char *end =
        tl_text_find(text, "uncoalesced global accesses") ? tl_text_find(text, " excessive sectors (") : NULL;
    const char *total = end ? tl_text_find(tl_text_between(end, text.data + text.length), "of the total ") : NULL;
    if (!total) {
        return TL_OK;
    }
    const char *begin = end;
    while (begin > text.data && tl_is_digit(begin[-1])) {
        begin--;
    }
    total += strlen("of the total ");
    TL_TRY(add_metric(self, TL_LITERAL("derived__memory_l2_theoretical_sectors_global_excessive"), TL_LITERAL("sector"),
                      tl_text_between(begin, end)));
    return add_metric(self, TL_LITERAL("memory_l2_theoretical_sectors_global"), TL_LITERAL("sectors"),
                      (tl_text){total, strspn(total, "0123456789")});
}

/* "(256, 1, 1)" */
static void read_sizes(tl_text text, uint32_t sizes[3]) {
    for (size_t axis = 0, begin = 1, at = 1; axis < 3 && at < text.length; at++) {
        if (text.data[at] == ',' || text.data[at] == ')') {
            uint64_t size = (uint64_t)integer_of((tl_text){text.data + begin, at - begin});
            sizes[axis++] = (uint32_t)TL_MIN(size, TL_NONE);
            begin = at + 1;
        }
    }
}

static tl_status begin_kernel(sheet *self) {
    TL_TRY(self->id.length ? tl_ncu_add_kernel(&self->ncu, self->kernel) : TL_OK);
    tl_ncu_kernel *kernel = &self->kernel;
    uint64_t context = (uint64_t)integer_of(cell_of(self, CONTEXT));
    self->id = cell_of(self, ID);
    *kernel = tl_ncu_unknown_kernel();
    kernel->pid = integer_of(cell_of(self, PID));
    kernel->device = integer_of(cell_of(self, DEVICE));
    kernel->stream = integer_of(cell_of(self, STREAM));
    kernel->context = (uint32_t)TL_MIN(context, TL_NONE);
    read_sizes(cell_of(self, GRID), kernel->config.grid);
    read_sizes(cell_of(self, BLOCK), kernel->config.block);
    TL_TRY(cell_of(self, GPU_NAME).length
               ? tl_build_string(self->ncu.builder, cell_of(self, GPU_NAME), &kernel->gpu_name)
               : TL_OK);
    return tl_build_string(self->ncu.builder, cell_of(self, NAME), &kernel->config.name);
}

static bool is_raw_page(const sheet *self) {
    return self->places[METRIC] == SIZE_MAX;
}

static bool holds_values(const sheet *self, size_t place) {
    return is_raw_page(self) ? memchr(self->header.items[place].data, '_', self->header.items[place].length) != NULL
                             : place == self->places[VALUE];
}

static tl_status read_row(sheet *self) {
    TL_TRY(!is_raw_page(self) && tl_text_equal(self->id, cell_of(self, ID)) ? TL_OK : begin_kernel(self));
    if (!is_raw_page(self)) {
        TL_TRY(read_rule(self, cell_of(self, RULE)));
        return add_metric(self, cell_of(self, METRIC), cell_of(self, UNIT), cell_of(self, VALUE));
    }
    for (size_t place = 0; place < self->header.count; place++) {
        tl_text unit = place < self->units.count ? self->units.items[place] : TL_LITERAL("");
        TL_TRY(holds_values(self, place) ? add_metric(self, self->header.items[place], unit, self->row.items[place])
                                         : TL_OK);
    }
    return TL_OK;
}

/* Numbers follow the locale. Where none shows the sign, it is taken to be a point. */
static tl_status find_decimal_sign(sheet *self, tl_text rest) {
    while (rest.length && !self->decimal_sign) {
        TL_TRY(take_row(self, &rest, &self->row));
        for (size_t place = 0; place < TL_MIN(self->row.count, self->header.count) && !self->decimal_sign; place++) {
            self->decimal_sign = (char)(holds_values(self, place) ? tl_csv_decimal_sign(self->row.items[place]) : 0);
        }
    }
    self->decimal_sign = (char)(self->decimal_sign ? self->decimal_sign : '.');
    return TL_OK;
}

static tl_status read_header(sheet *self, tl_text *rest) {
    TL_TRY(take_row(self, rest, &self->header));
    while (self->header.count && !self->header.items[self->header.count - 1].length) {
        self->header.count--;
    }
    for (size_t column = 0; column < COLUMNS; column++) {
        self->places[column] = SIZE_MAX;
        for (size_t place = 0; place < self->header.count; place++) {
            if (tl_csv_is_same_name(self->header.items[place], tl_text_of(column_names[column]))) {
                self->places[column] = place;
            }
        }
    }
    return TL_OK;
}

static bool is_blank(const fields *row) {
    for (size_t place = 0; place < row->count; place++) {
        if (row->items[place].length) {
            return false;
        }
    }
    return row->count > 0;
}

static tl_status read_sheet(sheet *self, tl_text whole) {
    tl_text rest = find_header(whole, &self->dialect);
    bool has_header = rest.length > 0;
    TL_TRY(read_header(self, &rest));
    if (has_header && !rest.length) {
        self->ncu.is_cut_off = true;
        return TL_OK;
    }
    if (self->places[ID] == SIZE_MAX || (!is_raw_page(self) && self->places[VALUE] == SIZE_MAX)) {
        return tl_fail(self->ncu.builder->error, TL_ERROR_FORMAT,
                       "this is a log, a summary or the source page of Nsight Compute, and no table of launches; give "
                       "the .ncu-rep, or what `ncu --csv --page raw` prints");
    }
    TL_TRY(find_decimal_sign(self, rest));
    while (rest.length) {
        tl_text line = rest;
        TL_TRY(take_row(self, &rest, &self->row));
        size_t last = is_raw_page(self) ? self->header.count - 1 : self->places[VALUE];
        bool has_line_end = rest.length || whole.data[whole.length - 1] == self->dialect.line_end;
        bool is_whole = self->row.count > last && (has_line_end || self->row.items[last].length);
        bool has_id = integer_of(cell_of(self, ID)) != TL_NULL_I64;
        if (is_whole && has_id) {
            TL_TRY(read_row(self));
        } else if (is_blank(&self->row) || tl_csv_is_same_name(cell_of(self, ID), TL_LITERAL("ID"))) {
            continue;
        } else if (is_raw_page(self) && !cell_of(self, ID).length && !self->id.length && self->row.count > 1) {
            TL_TRY(take_row(self, &line, &self->units));
            self->ncu.is_cut_off = !rest.length;
        } else if (has_id || !self->row.count || cell_of(self, NAME).length) { /* others are log lines */
            self->ncu.cut = line.data - whole.data;
            self->ncu.is_cut_off = !rest.length;
            TL_TRY(tl_build_issue(self->ncu.builder, TL_SEVERITY_WARNING, "bad_row", rest.length > 0, self->ncu.cut,
                                  "skipped a damaged row"));
        }
    }
    return self->id.length ? tl_ncu_add_kernel(&self->ncu, self->kernel) : TL_OK;
}

static tl_status parse(tl_builder *builder, tl_input *input) {
    sheet self = {{builder}};
    tl_buffer bytes = {0};
    tl_status status = tl_input_read_all(input, &bytes);
    status = status == TL_OK ? read_sheet(&self, (tl_text){bytes.items, bytes.count}) : status;
    TL_VECTOR_FREE(&bytes);
    TL_VECTOR_FREE(&self.header);
    TL_VECTOR_FREE(&self.units);
    TL_VECTOR_FREE(&self.row);
    return tl_ncu_finish(&self.ncu, status);
}

const tl_format tl_ncu_csv_format = {"ncu", detect, parse};
