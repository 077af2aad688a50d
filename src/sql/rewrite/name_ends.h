/* For a SELECT that stays with SQLite, which hands a table no condition on an expression. Where one bounds `ts + dur`,
 * the sum becomes the table's hidden column of that value, by which the table skips rows. */
#ifndef TL_SQL_REWRITE_NAME_ENDS_H
#define TL_SQL_REWRITE_NAME_ENDS_H

#include "sql/rewrite/edit.h"

/* Gives how many sums it replaced. */
size_t tl_name_ends(tl_resolver *resolver, const tl_core *core);

#endif
