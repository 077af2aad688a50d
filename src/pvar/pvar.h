/* MVAPICH's definitions of MPI_T performance variables: reading and checking them, and the C code made from them. */
#ifndef TL_PVAR_PVAR_H
#define TL_PVAR_PVAR_H

#include "base/arena.h"
#include "base/text.h"

/* Definitions stand between lines that hold these. */
#define TL_PVAR_BLOCK_BEGIN "BEGIN_MPI_T_MVP_PVAR_INFO_BLOCK"
#define TL_PVAR_BLOCK_END "END_MPI_T_MVP_PVAR_INFO_BLOCK"

typedef enum tl_pvar_key {
    TL_KEY_NAME,
    TL_KEY_TYPE,
    TL_KEY_MODULE,
    TL_KEY_DATATYPE,
    TL_KEY_VERBOSITY,
    TL_KEY_BIND,
    TL_KEY_FLAGS,
    TL_KEY_CATEGORY,
    TL_KEY_DESCRIPTION,
    TL_KEY_SIZE,
    TL_KEY_INITVAL,
    TL_KEY_COUNT
} tl_pvar_key;

const char *tl_pvar_key_name(tl_pvar_key key);

typedef struct tl_pvar_place {
    const char *file;
    size_t line;   /* from 1; 0 for the file as a whole */
    size_t offset; /* of the line's first byte */
} tl_pvar_place;

typedef struct tl_pvar_field {
    tl_text text; /* UTF-8, followed by a NUL; `data` is NULL where the key is missing */
    tl_pvar_place place;
} tl_pvar_field;

/* A variable, or a category, which has only a name and a description. */
typedef struct tl_pvar {
    tl_pvar_place place;
    tl_pvar_field fields[TL_KEY_COUNT];
} tl_pvar;

typedef TL_VECTOR(tl_pvar) tl_pvar_list;

typedef struct tl_pvar_problem {
    bool is_error; /* no code can be made; otherwise a warning */
    const char *kind;
    tl_pvar_place place;
    const char *message;
} tl_pvar_problem;

/* Starts as `{.memory = memory}`, and owns all its text. */
typedef struct tl_pvar_set {
    tl_memory *memory;
    tl_arena arena;
    tl_pvar_list variables;
    tl_pvar_list categories;
    TL_VECTOR(tl_pvar_problem) problems;
    size_t error_count;
    size_t block_count;
} tl_pvar_set;

void tl_pvar_set_free(tl_pvar_set *set);

/* Add to `problems`. `kind` must live for ever. */
tl_status tl_pvar_error(tl_pvar_set *set, const char *kind, tl_pvar_place place, const char *format, ...)
    TL_PRINTF(4, 5);
tl_status tl_pvar_warning(tl_pvar_set *set, const char *kind, tl_pvar_place place, const char *format, ...)
    TL_PRINTF(4, 5);

/* Fills the empty `order` with the places in `list` of the items that have a field, ordered by its text. Stable. */
tl_status tl_pvar_order_by(tl_memory *memory, const tl_pvar_list *list, tl_pvar_key key, tl_u32_vector *order);

/* The first item with that name, given the list's order by name; NULL if there is none. */
const tl_pvar *tl_pvar_find(const tl_pvar_list *list, const tl_u32_vector *by_name, tl_text name);

/* Adds the definitions of every block of a file. What is wrong with them is a problem, not a failure. */
tl_status tl_pvar_read(tl_pvar_set *set, const char *file, tl_text content);

/* Adds a problem for each definition that is incomplete or wrong, or at odds with another. Call it once, last. */
tl_status tl_pvar_check(tl_pvar_set *set);

/* ---- Types ---- */

typedef enum tl_pvar_type {
    TL_CLASS_UNKNOWN,
    TL_CLASS_COUNTER,
    TL_CLASS_ARRAY,
    TL_CLASS_TIMER,
    TL_CLASS_LEVEL
} tl_pvar_type;

tl_pvar_type tl_pvar_type_of(const tl_pvar *variable);

/* The C type of a variable's `datatype`; NULL if that is unknown. */
const char *tl_pvar_c_type(const tl_pvar *variable);

/* Whether the text is letters, digits and underscores, and not empty. */
bool tl_pvar_is_word(tl_text text);

/* ---- Output. Each appends a whole file, from a set that was checked and has no error. ---- */

typedef struct tl_pvar_output {
    const char *prefix; /* what stands for MVP in macros' names, and for the module MVP */
    const char *header_path;
    const char *source_path;
    const char *time; /* when it was generated */
} tl_pvar_output;

tl_status tl_pvar_write_header(const tl_pvar_set *set, const tl_pvar_output *output, tl_buffer *text);
tl_status tl_pvar_write_source(const tl_pvar_set *set, const tl_pvar_output *output, tl_buffer *text);

/* The variables by category, in Markdown. */
tl_status tl_pvar_write_reference(const tl_pvar_set *set, const tl_pvar_output *output, tl_buffer *text);

/* Every field as it was read. The set may have errors. */
tl_status tl_pvar_write_dump(const tl_pvar_set *set, tl_buffer *text);

#endif
