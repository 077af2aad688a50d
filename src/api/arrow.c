/* Frames as Arrow C streams. Every schema and array, children included, owns its memory, since a consumer may move any
 * of them out and release it at any time. */
#include <errno.h>

#include "api/arrow_abi.h"
#include "api/arrow_frame.h"
#include "base/digits.h"

enum {
    BATCH_ROWS = 128 << 10,
    BATCH_TEXT_BYTES = 256 << 20, /* far below what 32-bit offsets reach; one long cell may pass it */
    PIECE = 1024,                 /* cells read at a time, which stay in the first-level cache */
};

/* What a schema or an array owns. */
typedef struct holder {
    tl_budget *budget;
    void *blocks[3];
    const void *buffers[3];
} holder;

static holder *new_holder(tl_budget *budget) {
    holder *self = tl_alloc_zero(&budget->memory, 1, sizeof *self);
    if (self) {
        self->budget = tl_budget_retain(budget);
    }
    return self;
}

static void free_holder(holder *self) {
    tl_budget *budget = self->budget;
    for (size_t i = 0; i < TL_COUNT(self->blocks); i++) {
        tl_free(self->blocks[i]);
    }
    tl_free(self);
    tl_budget_release(budget);
}

/* Gives a parent `count` zeroed children, in blocks[0], and room for the pointers to them, in blocks[1]. */
static tl_status make_children(holder *self, size_t count, size_t size) {
    self->blocks[0] = tl_alloc_zero(&self->budget->memory, count, size);
    self->blocks[1] = tl_alloc(&self->budget->memory, count, sizeof(void *));
    return self->blocks[0] && self->blocks[1] ? TL_OK : TL_ERROR_MEMORY;
}

/* ---- Schemas ---- */

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (schema->children[i]->release) {
            schema->children[i]->release(schema->children[i]);
        }
    }
    free_holder(schema->private_data);
    schema->release = NULL;
}

static tl_status start_schema(tl_budget *budget, const char *format, struct ArrowSchema *schema) {
    holder *owned = new_holder(budget);
    *schema = (struct ArrowSchema){format, "", .release = owned ? release_schema : NULL, .private_data = owned};
    return owned ? TL_OK : TL_ERROR_MEMORY;
}

/* Arrow's encoding of the metadata {"unit": unit}: the number of pairs, then each text after its length. */
static char *encode_unit(tl_memory *memory, tl_text unit) {
    struct {
        int32_t pairs;
        int32_t key_length;
        char key[4];
        int32_t value_length;
    } head = {1, 4, {'u', 'n', 'i', 't'}, (int32_t)unit.length};
    char *bytes = tl_alloc(memory, sizeof head + unit.length, 1);
    if (bytes) {
        memcpy(bytes, &head, sizeof head);
        memcpy(bytes + sizeof head, unit.data, unit.length);
    }
    return bytes;
}

static tl_status make_field(tl_budget *budget, const tl_frame_column *column, struct ArrowSchema *field) {
    static const char *const formats[] = {
        [TL_NULL] = "n", [TL_INTEGER] = "l", [TL_REAL] = "g", [TL_TEXT] = "u", [TL_BLOB] = "z"};
    TL_TRY(start_schema(budget, formats[column->type], field));
    holder *owned = field->private_data;
    field->flags = ARROW_FLAG_NULLABLE;
    field->name = owned->blocks[0] = tl_strdup(&budget->memory, column->name);
    if (*column->unit) {
        field->metadata = owned->blocks[1] = encode_unit(&budget->memory, tl_text_of(column->unit));
    }
    return field->name && (field->metadata || !*column->unit) ? TL_OK : TL_ERROR_MEMORY;
}

static tl_status make_schema(const tl_frame *frame, struct ArrowSchema *schema) {
    TL_TRY(start_schema(frame->budget, "+s", schema));
    holder *owned = schema->private_data;
    TL_TRY(make_children(owned, frame->column_count, sizeof *schema));
    schema->children = owned->blocks[1];
    for (size_t i = 0; i < frame->column_count; i++) {
        schema->children[schema->n_children++] = (struct ArrowSchema *)owned->blocks[0] + i;
        TL_TRY(make_field(frame->budget, &frame->columns[i], schema->children[i]));
    }
    return TL_OK;
}

/* ---- Arrays ---- */

static void release_array(struct ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++) {
        if (array->children[i]->release) {
            array->children[i]->release(array->children[i]);
        }
    }
    free_holder(array->private_data);
    array->release = NULL;
}

static tl_status start_array(tl_budget *budget, size_t length, int64_t buffer_count, struct ArrowArray *array) {
    holder *owned = new_holder(budget);
    *array = (struct ArrowArray){.length = (int64_t)length, .n_buffers = buffer_count};
    if (!owned) {
        return TL_ERROR_MEMORY;
    }
    array->buffers = owned->buffers;
    array->release = release_array;
    array->private_data = owned;
    return TL_OK;
}

/* `first` is a multiple of 8. Returns how many of the values are NULL. */
static int64_t mark_valid(uint8_t *bitmap, size_t first, const tl_value *values, size_t count) {
    int64_t nulls = (int64_t)count;
    for (size_t i = 0; i < count; i += 8) {
        unsigned bits = 0;
        for (size_t bit = 0; bit < 8 && i + bit < count; bit++) {
            unsigned valid = values[i + bit].type != TL_NULL;
            bits |= valid << bit;
            nulls -= valid;
        }
        bitmap[(first + i) / 8] = (uint8_t)bits;
    }
    return nulls;
}

static void store_numbers(tl_type type, void *cells, size_t first, const tl_value *values, size_t count) {
    for (size_t i = 0; i < count && type == TL_INTEGER; i++) {
        ((int64_t *)cells)[first + i] = values[i].type == TL_NULL ? 0 : values[i].integer;
    }
    for (size_t i = 0; i < count && type == TL_REAL; i++) {
        double real = values[i].type == TL_REAL ? values[i].real : 0;
        ((double *)cells)[first + i] = values[i].type == TL_INTEGER ? (double)values[i].integer : real;
    }
}

/* TL_ERROR_LIMIT asks for a shorter batch. */
static tl_status store_texts(tl_memory *memory, int32_t *offsets, tl_buffer *bytes, size_t first,
                             const tl_value *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        char digits[32];
        tl_text text = {digits, 0};
        if (values[i].type == TL_TEXT || values[i].type == TL_BLOB) {
            text = (tl_text){values[i].text, values[i].length};
        } else if (values[i].type != TL_NULL) {
            text.length = values[i].type == TL_INTEGER ? tl_format_integer(values[i].integer, digits)
                                                       : tl_format_real(values[i].real, digits);
        }
        if (bytes->count + text.length > (first + i ? BATCH_TEXT_BYTES : INT32_MAX)) {
            return TL_ERROR_LIMIT;
        }
        if (text.length) {
            TL_TRY(TL_RESERVE(memory, bytes, text.length));
            memcpy(bytes->items + bytes->count, text.data, text.length);
            bytes->count += text.length;
        }
        offsets[first + i + 1] = (int32_t)bytes->count;
    }
    return TL_OK;
}

static tl_status fill_column(const tl_frame *frame, size_t column, size_t first, struct ArrowArray *array,
                             tl_buffer *bytes) {
    holder *owned = array->private_data;
    tl_type type = frame->columns[column].type;
    for (size_t done = 0; done < (size_t)array->length; done += PIECE) {
        tl_value values[PIECE];
        size_t count = TL_MIN((size_t)array->length - done, (size_t)PIECE);
        tl_frame_read(frame, column, first + done, count, values);
        array->null_count += mark_valid(owned->blocks[0], done, values, count);
        if (type == TL_INTEGER || type == TL_REAL) {
            store_numbers(type, owned->blocks[1], done, values, count);
        } else {
            TL_TRY(store_texts(&frame->budget->memory, owned->blocks[1], bytes, done, values, count));
        }
    }
    return TL_OK;
}

static tl_status make_column(const tl_frame *frame, size_t column, size_t first, size_t count,
                             struct ArrowArray *array) {
    tl_memory *memory = &frame->budget->memory;
    tl_type type = frame->columns[column].type;
    bool has_offsets = type == TL_TEXT || type == TL_BLOB;
    TL_TRY(start_array(frame->budget, count, type == TL_NULL ? 0 : 2 + has_offsets, array));
    if (type == TL_NULL) {
        array->null_count = array->length;
        return TL_OK;
    }
    holder *owned = array->private_data;
    owned->blocks[0] = tl_alloc(memory, (count + 7) / 8, 1);
    owned->blocks[1] = has_offsets ? tl_alloc(memory, count + 1, sizeof(int32_t)) : tl_alloc(memory, count, 8);
    if (!owned->blocks[0] || !owned->blocks[1]) {
        return TL_ERROR_MEMORY;
    }
    tl_buffer bytes = {0};
    if (has_offsets) {
        *(int32_t *)owned->blocks[1] = 0;
        TL_TRY(TL_RESERVE(memory, &bytes, count * 16));
    }
    tl_status status = fill_column(frame, column, first, array, &bytes);
    void *trimmed = bytes.items && status == TL_OK ? tl_realloc(memory, bytes.items, bytes.count, 1) : NULL;
    owned->blocks[2] = trimmed ? trimmed : bytes.items;
    owned->buffers[0] = array->null_count ? owned->blocks[0] : NULL;
    owned->buffers[1] = owned->blocks[1];
    owned->buffers[2] = owned->blocks[2];
    return status;
}

static tl_status make_batch(const tl_frame *frame, size_t first, size_t count, struct ArrowArray *batch) {
    TL_TRY(start_array(frame->budget, count, 1, batch));
    holder *owned = batch->private_data;
    TL_TRY(make_children(owned, frame->column_count, sizeof *batch));
    batch->children = owned->blocks[1];
    for (size_t i = 0; i < frame->column_count; i++) {
        batch->children[batch->n_children++] = (struct ArrowArray *)owned->blocks[0] + i;
        TL_TRY(make_column(frame, i, first, count, batch->children[i]));
    }
    return TL_OK;
}

/* ---- Streams ---- */

typedef struct reader {
    tl_frame *frame;
    size_t next_row;
    size_t batch_rows;
    tl_error error;
} reader;

static int fail_stream(reader *self, tl_status status) {
    tl_error_complete(&self->error, status);
    return status == TL_ERROR_MEMORY ? ENOMEM : EOVERFLOW;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema) {
    reader *self = stream->private_data;
    tl_status status = make_schema(self->frame, schema);
    if (status != TL_OK && schema->release) {
        schema->release(schema);
    }
    return status == TL_OK ? 0 : fail_stream(self, status);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *batch) {
    reader *self = stream->private_data;
    *batch = (struct ArrowArray){0};
    for (size_t count; (count = TL_MIN(self->frame->row_count - self->next_row, self->batch_rows));) {
        tl_status status = make_batch(self->frame, self->next_row, count, batch);
        if (status == TL_OK) {
            self->next_row += count;
            self->batch_rows = TL_MIN(self->batch_rows + self->batch_rows / 8 + 1, (size_t)BATCH_ROWS);
            break;
        }
        if (batch->release) {
            batch->release(batch);
        }
        if (status != TL_ERROR_LIMIT || count == 1) {
            return fail_stream(self, status);
        }
        self->batch_rows = count / 2;
    }
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    const reader *self = stream->private_data;
    return self->error.status == TL_OK ? NULL : self->error.message;
}

static void release_stream(struct ArrowArrayStream *stream) {
    reader *self = stream->private_data;
    tl_frame *frame = self->frame;
    tl_free(self);
    tl_frame_release(frame);
    stream->release = NULL;
}

tl_status tl_frame_to_arrow(tl_frame *frame, struct ArrowArrayStream *stream, tl_error *error) {
    reader *self = tl_alloc(&frame->budget->memory, 1, sizeof *self);
    if (!self) {
        return tl_error_complete(error, TL_ERROR_MEMORY);
    }
    *self = (reader){tl_frame_retain(frame), 0, BATCH_ROWS};
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, self};
    return TL_OK;
}

tl_status tl_result_to_arrow(tl_statement *statement, struct ArrowArrayStream *stream, tl_error *error) {
    tl_error_clear(error);
    if (!statement || !stream) {
        return tl_fail(error, TL_ERROR_USAGE, "tl_result_to_arrow: `statement` or `stream` is NULL");
    }
    *stream = (struct ArrowArrayStream){0};
    tl_frame *frame;
    TL_TRY(tl_frame_of_result(statement, &frame, error));
    tl_status status = tl_frame_to_arrow(frame, stream, error);
    tl_frame_release(frame);
    if (status == TL_OK) {
        tl_finalize(statement);
    }
    return status;
}

tl_status tl_table_to_arrow(tl_dataset *dataset, const char *table, struct ArrowArrayStream *stream, tl_error *error) {
    tl_error_clear(error);
    if (!dataset || !table || !stream) {
        return tl_fail(error, TL_ERROR_USAGE, "tl_table_to_arrow: `dataset`, `table` or `stream` is NULL");
    }
    *stream = (struct ArrowArrayStream){0};
    tl_frame *frame;
    TL_TRY(tl_frame_of_table(dataset, table, &frame, error));
    tl_status status = tl_frame_to_arrow(frame, stream, error);
    tl_frame_release(frame);
    return status;
}
