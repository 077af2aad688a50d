/* MVAPICH reads its definitions with YAML::Tiny, whose language is not quite YAML. This rewrites that into YAML. */
#ifndef TL_PVAR_LAX_YAML_H
#define TL_PVAR_LAX_YAML_H

#include "pvar/pvar.h"

typedef struct tl_pvar_line {
    tl_text text;  /* trimmed; neither empty nor a comment, since such lines vanish even inside a value */
    size_t indent; /* a tab counts as one */
    tl_pvar_place place;
} tl_pvar_line;

/* Appends one line of YAML for each line. A plain value is taken as it stands up to a comment, whatever signs it
 * holds, and the lines of a `>` or `|` value lose their indentation. */
tl_status tl_lax_yaml_rewrite(tl_memory *memory, const tl_pvar_line *lines, size_t count, tl_buffer *yaml);

#endif
