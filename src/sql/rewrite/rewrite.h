/*
 * The rewriter finds the SELECTs that can run on the columns: in a statement, in its subqueries and in the views that
 * it reads. SQLite has prepared the statement already, so it is valid, and whatever is not certain stays as it is.
 *
 * Data. The statement is an array of tokens, with a tree over them (syntax.h). An edit is a replacement text noted on a
 * token (edit.h); the tree never changes. All of it lives in the arena of one tl_resolver.
 *
 * Algorithm. For each SELECT, from the innermost out:
 * 1. resolve.h and usage.h tell what its names mean, and what each expression depends on.
 * 2. compile.h turns it, with the queries that it reads, into a tree of plans (query/plan.h). worth.h weighs that.
 * 3. substitute.h replaces its text with a plain SELECT from the virtual table that runs the tree.
 * In a SELECT that stays with SQLite, memoize.h and name_ends.h spare it repeated and needless work.
 * SQLite then prepares the edited text, which is the statement's fast form.
 */
#ifndef TL_SQL_REWRITE_REWRITE_H
#define TL_SQL_REWRITE_REWRITE_H

#include "sql/sql.h"

/* Sets `fast` to a statement that gives what `written` gives and takes the same parameters; or to NULL if there is no
 * quicker one. Also writes the unit of each result column, or NULL. */
tl_status tl_rewrite(tl_sql *sql, sqlite3_stmt *written, sqlite3_stmt **fast, const char **units);

/* The same for the text of a tree that met TL_NEEDS_SQLITE. Only joins and subqueries are left to the operators. */
tl_status tl_rewrite_cautiously(tl_sql *sql, sqlite3_stmt *written, sqlite3_stmt **fast);

#endif
