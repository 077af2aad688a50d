/* What must hold for the generated code to compile, and what MVAPICH's macros assert when it runs. */
#include "pvar/pvar.h"

static const char *name_of(const tl_pvar *item) {
    tl_text name = item->fields[TL_KEY_NAME].text;
    return name.length ? name.data : "(no name)";
}

static tl_status require(tl_pvar_set *set, const char *what, const tl_pvar *item, tl_pvar_key key) {
    const tl_pvar_field *field = &item->fields[key];
    if (!field->text.data) {
        return tl_pvar_error(set, "missing_field", item->place, "%s %.200s has no %s", what, name_of(item),
                             tl_pvar_key_name(key));
    }
    /* Only the two that become strings may be empty. */
    if (field->text.length == 0 && key != TL_KEY_CATEGORY && key != TL_KEY_DESCRIPTION) {
        return tl_pvar_error(set, "missing_field", field->place, "%s %.200s has an empty %s", what, name_of(item),
                             tl_pvar_key_name(key));
    }
    return TL_OK;
}

/* Whether the text can stand as one argument of a macro, and leave what follows it as it is. */
static bool is_one_argument(tl_text text) {
    size_t depth = 0;
    for (size_t at = 0; at < text.length; at++) {
        char c = text.data[at];
        if ((unsigned char)c < ' ' || (unsigned char)c > '~' || strchr("\"'\\;{}#@`", c) ||
            (depth == 0 && (c == ',' || c == ')'))) {
            return false;
        }
        depth += c == '(';
        depth -= c == ')';
    }
    return depth == 0 && !tl_text_find(text, "/*") && !tl_text_find(text, "//");
}

/* What is wrong with a value that is not empty, or NULL. */
static const char *fault_of(const tl_pvar *variable, tl_pvar_key key) {
    tl_text text = variable->fields[key].text;
    int64_t whole;
    double number;
    switch (key) {
    case TL_KEY_NAME:
    case TL_KEY_MODULE:
        return tl_pvar_is_word(text) ? NULL : "is not part of a C name; use letters, digits and underscores";
    case TL_KEY_TYPE:
        return tl_pvar_type_of(variable) ? NULL : "is unknown; use COUNTER, COUNTER_ARRAY, TIMER or LEVEL";
    case TL_KEY_DATATYPE:
        return tl_pvar_c_type(variable)
                   ? NULL
                   : "is unknown; use MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_DOUBLE or MPI_INT";
    case TL_KEY_CATEGORY:
    case TL_KEY_DESCRIPTION:
        return NULL;
    case TL_KEY_SIZE:
        if (tl_parse_real(text, &number) && !(tl_parse_integer(text, &whole) && whole > 0)) {
            return "is no whole number above 0";
        }
        break;
    default:
        break;
    }
    return is_one_argument(text) ? NULL : "is no C expression on one line";
}

/* What MVAPICH's macro would assert about the variable, in vain, or NULL. */
static const char *failed_assertion(const tl_pvar *variable) {
    const char *c_type = tl_pvar_c_type(variable);
    bool is_double = strcmp(c_type, "double") == 0;
    bool is_unsigned = tl_text_starts_with(tl_text_of(c_type), "unsigned");
    switch (tl_pvar_type_of(variable)) {
    case TL_CLASS_TIMER:
        return is_double ? NULL : "a TIMER's datatype is MPI_DOUBLE";
    case TL_CLASS_LEVEL:
        if (!is_double && !is_unsigned) {
            return "a LEVEL's datatype is unsigned or MPI_DOUBLE";
        }
        return tl_text_find(variable->fields[TL_KEY_FLAGS].text, "CONTINUOUS")
                   ? NULL
                   : "a LEVEL's flags include MPIR_T_PVAR_FLAG_CONTINUOUS";
    default:
        return is_unsigned ? NULL : "a counter's datatype is unsigned";
    }
}

static tl_status check_variable(tl_pvar_set *set, const tl_pvar *variable) {
    size_t errors_before = set->error_count;
    tl_pvar_type type = tl_pvar_type_of(variable);
    for (unsigned key = 0; key < TL_KEY_COUNT; key++) {
        if ((key == TL_KEY_SIZE && type != TL_CLASS_ARRAY) || (key == TL_KEY_INITVAL && type != TL_CLASS_LEVEL)) {
            continue;
        }
        TL_TRY(require(set, "pvar", variable, key));
        const tl_pvar_field *field = &variable->fields[key];
        const char *fault = field->text.length ? fault_of(variable, key) : NULL;
        if (fault) {
            TL_TRY(tl_pvar_error(set, "bad_field", field->place, "pvar %.200s: the %s '%.200s' %s", name_of(variable),
                                 tl_pvar_key_name(key), field->text.data, fault));
        }
    }
    const char *assertion = set->error_count == errors_before ? failed_assertion(variable) : NULL;
    if (assertion) {
        TL_TRY(tl_pvar_warning(set, "fails_assertion", variable->place,
                               "pvar %.200s will stop MVAPICH when it is registered, which asserts that %s",
                               name_of(variable), assertion));
    }
    return TL_OK;
}

static tl_status check_duplicates(tl_pvar_set *set, const tl_pvar_list *list, const tl_u32_vector *by_name) {
    const tl_pvar_field *first = NULL;
    for (size_t at = 0; at < by_name->count; at++) {
        const tl_pvar_field *name = &list->items[by_name->items[at]].fields[TL_KEY_NAME];
        if (!first || !tl_text_equal(first->text, name->text)) {
            first = name;
        } else if (list == &set->categories) {
            /* Categories make no code, and two files may well declare the same one. */
            TL_TRY(tl_pvar_warning(set, "duplicate_name", name->place,
                                   "duplicate category %.200s; the first is at %s:%zu", name->text.data,
                                   first->place.file, first->place.line));
        } else {
            TL_TRY(tl_pvar_error(set, "duplicate_name", name->place,
                                 "duplicate pvar name %.200s; the first is at %s:%zu", name->text.data,
                                 first->place.file, first->place.line));
        }
    }
    return TL_OK;
}

/* `users` are in the order of their categories, so each that is not declared gets one warning. */
static tl_status check_declared(tl_pvar_set *set, const tl_u32_vector *users, const tl_u32_vector *declared) {
    const tl_pvar_field *previous = NULL;
    for (size_t at = 0; at < users->count; at++) {
        const tl_pvar_field *used = &set->variables.items[users->items[at]].fields[TL_KEY_CATEGORY];
        bool is_new = !previous || !tl_text_equal(previous->text, used->text);
        if (is_new && used->text.length && !tl_pvar_find(&set->categories, declared, used->text)) {
            TL_TRY(tl_pvar_warning(set, "undeclared_category", used->place,
                                   "the category '%.200s' is used but not declared", used->text.data));
        }
        previous = used;
    }
    return TL_OK;
}

static tl_status check_names(tl_pvar_set *set, tl_u32_vector *variables, tl_u32_vector *categories) {
    TL_TRY(tl_pvar_order_by(set->memory, &set->variables, TL_KEY_NAME, variables));
    TL_TRY(tl_pvar_order_by(set->memory, &set->categories, TL_KEY_NAME, categories));
    TL_TRY(check_duplicates(set, &set->variables, variables));
    TL_TRY(check_duplicates(set, &set->categories, categories));
    if (set->categories.count == 0) {
        return TL_OK;
    }
    variables->count = 0;
    TL_TRY(tl_pvar_order_by(set->memory, &set->variables, TL_KEY_CATEGORY, variables));
    return check_declared(set, variables, categories);
}

tl_status tl_pvar_check(tl_pvar_set *set) {
    for (size_t item = 0; item < set->variables.count; item++) {
        TL_TRY(check_variable(set, &set->variables.items[item]));
    }
    for (size_t item = 0; item < set->categories.count; item++) {
        TL_TRY(require(set, "category", &set->categories.items[item], TL_KEY_NAME));
        TL_TRY(require(set, "category", &set->categories.items[item], TL_KEY_DESCRIPTION));
    }
    tl_u32_vector variables = {0};
    tl_u32_vector categories = {0};
    tl_status status = check_names(set, &variables, &categories);
    TL_VECTOR_FREE(&variables);
    TL_VECTOR_FREE(&categories);
    return status;
}
