/* The columns that a star gives, and those that USING and NATURAL join on. */
#ifndef TL_SQL_REWRITE_STARS_H
#define TL_SQL_REWRITE_STARS_H

#include "query/plan.h"
#include "sql/rewrite/resolve.h"

struct tl_names {
    size_t count;
    tl_text items[TL_MAX_OUTPUTS];
};

bool tl_names_have(const tl_names *names, tl_text name);

/* Adds those that a star with this qualifier, or with none, takes from the term. False if they are not certain. */
bool tl_list_star(tl_resolver *resolver, tl_item *item, const tl_token *qualifier, tl_names *names);

/* Those by which the term is joined to the ones before it. NULL if they are not certain. */
const tl_names *tl_shared_columns(tl_resolver *resolver, tl_item *item);

#endif
