#include "base/sort.h"
#include "pvar/pvar.h"

const char *tl_pvar_key_name(tl_pvar_key key) {
    static const char *const names[TL_KEY_COUNT] = {"name",  "type",     "module",      "datatype", "verbosity", "bind",
                                                    "flags", "category", "description", "size",     "initval"};
    return names[key];
}

void tl_pvar_set_free(tl_pvar_set *set) {
    tl_arena_free(&set->arena);
    TL_VECTOR_FREE(&set->variables);
    TL_VECTOR_FREE(&set->categories);
    TL_VECTOR_FREE(&set->problems);
}

TL_PRINTF(3, 0)
static tl_status add_problem(tl_pvar_set *set, tl_pvar_problem problem, const char *format, va_list arguments) {
    tl_buffer message = {0};
    if (tl_buffer_vprintf(set->memory, &message, format, arguments) == TL_OK) {
        /* Messages quote the input, and must stay one harmless line. */
        for (size_t at = 0; at < message.count; at++) {
            if ((unsigned char)message.items[at] < ' ') {
                message.items[at] = ' ';
            }
        }
        problem.message = tl_arena_copy(set->memory, &set->arena, message.items, message.count);
    }
    TL_VECTOR_FREE(&message);
    set->error_count += problem.is_error;
    return problem.message ? TL_PUSH(set->memory, &set->problems, problem) : TL_ERROR_MEMORY;
}

tl_status tl_pvar_error(tl_pvar_set *set, const char *kind, tl_pvar_place place, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tl_status status = add_problem(set, (tl_pvar_problem){true, kind, place}, format, arguments);
    va_end(arguments);
    return status;
}

tl_status tl_pvar_warning(tl_pvar_set *set, const char *kind, tl_pvar_place place, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tl_status status = add_problem(set, (tl_pvar_problem){false, kind, place}, format, arguments);
    va_end(arguments);
    return status;
}

typedef struct field_order {
    const tl_pvar *items;
    tl_pvar_key key;
} field_order;

static int compare_fields(const void *context, uint32_t a, uint32_t b) {
    const field_order *by = context;
    return tl_text_compare(by->items[a].fields[by->key].text, by->items[b].fields[by->key].text);
}

tl_status tl_pvar_order_by(tl_memory *memory, const tl_pvar_list *list, tl_pvar_key key, tl_u32_vector *order) {
    for (size_t item = 0; item < list->count; item++) {
        if (list->items[item].fields[key].text.data) {
            TL_TRY(TL_PUSH(memory, order, (uint32_t)item));
        }
    }
    return tl_sort_with(memory, order->items, order->count, compare_fields, &(field_order){list->items, key});
}

const tl_pvar *tl_pvar_find(const tl_pvar_list *list, const tl_u32_vector *by_name, tl_text name) {
    const tl_pvar *found = NULL;
    for (size_t low = 0, high = by_name->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const tl_pvar *item = &list->items[by_name->items[middle]];
        int order = tl_text_compare(item->fields[TL_KEY_NAME].text, name);
        found = order == 0 ? item : found;
        low = order < 0 ? middle + 1 : low;
        high = order < 0 ? high : middle;
    }
    return found;
}

tl_pvar_type tl_pvar_type_of(const tl_pvar *variable) {
    static const char *const names[] = {[TL_CLASS_COUNTER] = "COUNTER",
                                        [TL_CLASS_ARRAY] = "COUNTER_ARRAY",
                                        [TL_CLASS_TIMER] = "TIMER",
                                        [TL_CLASS_LEVEL] = "LEVEL"};
    for (unsigned type = TL_CLASS_COUNTER; type < TL_COUNT(names); type++) {
        if (tl_text_is(variable->fields[TL_KEY_TYPE].text, names[type])) {
            return (tl_pvar_type)type;
        }
    }
    return TL_CLASS_UNKNOWN;
}

const char *tl_pvar_c_type(const tl_pvar *variable) {
    static const char *const types[][2] = {{"MPI_INT", "int"},
                                           {"MPI_UNSIGNED_LONG", "unsigned long"},
                                           {"MPI_UNSIGNED_LONG_LONG", "unsigned long long"},
                                           {"MPI_DOUBLE", "double"}};
    for (size_t type = 0; type < TL_COUNT(types); type++) {
        if (tl_text_is(variable->fields[TL_KEY_DATATYPE].text, types[type][0])) {
            return types[type][1];
        }
    }
    return NULL;
}

bool tl_pvar_is_word(tl_text text) {
    for (size_t at = 0; at < text.length; at++) {
        char c = tl_lower(text.data[at]);
        if (!(c >= 'a' && c <= 'z') && !tl_is_digit(c) && c != '_') {
            return false;
        }
    }
    return text.length > 0;
}
