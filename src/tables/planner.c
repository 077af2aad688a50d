/* xBestIndex: which constraints and which order a table takes over, and what that costs. The unit of cost is one row
 * handed to SQLite. The plain way keeps only what joins and `ORDER BY id` need, and has SQLite check that again. */
#include <math.h>

#include "tables/module.h"
#include "tables/value.h"

static const double filter_cost = 0.02; /* per candidate and filter */
static const double search_cost = 2;
static const double lookup_cost = 4;
static const double sorting_cost = 0.5; /* per row */
static const double list_length = 20;   /* of IN, which SQLite does not tell */
static const double unknown_share = 0.25;
static const double rows_under_way = 30; /* at one instant */

/* A constraint that the table could test. */
typedef struct offer {
    int number;
    unsigned column;
    tl_op op;
    bool is_loose;           /* text under another collation than BINARY: only candidates for a join can be found */
    sqlite3_value *constant; /* NULL unless the operand is a literal */
} offer;

typedef struct planner {
    tl_vtab *table;
    sqlite3_index_info *info;
    tl_table_plan plan;
    offer offers[TL_MAX_FILTERS];
    size_t offer_count;
    int end_bounds[2]; /* the constraints of those that the plan has */
    bool varies;       /* an operand may change from one outer row to the next */
    bool is_probe;     /* ... and it is compared for equality */
    double rows;
    double cost;
} planner;

static bool op_of(sqlite3_index_info *info, int number, tl_op *op) {
    static const struct {
        unsigned char theirs;
        tl_op ours;
    } ops[] = {
        {SQLITE_INDEX_CONSTRAINT_EQ, TL_OP_EQ},
        {SQLITE_INDEX_CONSTRAINT_NE, TL_OP_NE},
        {SQLITE_INDEX_CONSTRAINT_LT, TL_OP_LT},
        {SQLITE_INDEX_CONSTRAINT_LE, TL_OP_LE},
        {SQLITE_INDEX_CONSTRAINT_GT, TL_OP_GT},
        {SQLITE_INDEX_CONSTRAINT_GE, TL_OP_GE},
        {SQLITE_INDEX_CONSTRAINT_IS, TL_OP_IS},
        {SQLITE_INDEX_CONSTRAINT_ISNOT, TL_OP_IS_NOT},
        {SQLITE_INDEX_CONSTRAINT_LIKE, TL_OP_LIKE},
        {SQLITE_INDEX_CONSTRAINT_GLOB, TL_OP_GLOB},
        {SQLITE_INDEX_CONSTRAINT_REGEXP, TL_OP_REGEXP},
        {SQLITE_INDEX_CONSTRAINT_ISNULL, TL_OP_IS_NULL},
        {SQLITE_INDEX_CONSTRAINT_ISNOTNULL, TL_OP_NOT_NULL},
    };
    for (size_t i = 0; i < TL_COUNT(ops); i++) {
        if (ops[i].theirs == info->aConstraint[number].op) {
            *op = sqlite3_vtab_in(info, number, -1) ? TL_OP_IN : ops[i].ours;
            return true;
        }
    }
    return false;
}

static bool is_equality(tl_op op) {
    return op == TL_OP_EQ || op == TL_OP_IS;
}

static bool can_take(const planner *self, offer it) {
    const tl_engine *engine = self->table->engine;
    tl_key_kind kind = tl_column_key_kind(&self->table->columns[it.column]);
    bool is_only_for_virtual =
        it.op == TL_OP_NE || it.op == TL_OP_IS_NOT || (it.op >= TL_OP_LIKE && it.op != TL_OP_IS_NULL);
    if (engine->has_risky_join && is_only_for_virtual) {
        return false;
    }
    if (it.op >= TL_OP_IS_NULL) {
        return true;
    }
    if (it.op >= TL_OP_LIKE) {
        return tl_is_text_kind(kind) && !(it.op == TL_OP_LIKE && engine->is_like_changed);
    }
    if (kind == TL_KEYS_LOOSE && !is_equality(it.op) && it.op != TL_OP_IN) {
        return false;
    }
    return !it.is_loose || (is_equality(it.op) && !it.constant && self->table->table != TL_TABLE_SLICE_ARG);
}

/* On text, an operand's affinity and the collation of != are not told, so only some literals are tested for good. */
static bool is_exact_offer(const planner *self, offer it) {
    tl_key_kind kind = tl_column_key_kind(&self->table->columns[it.column]);
    if (kind <= TL_KEYS_REAL || it.op >= TL_OP_IS_NULL) {
        return true;
    }
    if (kind == TL_KEYS_LOOSE || !it.constant || sqlite3_value_type(it.constant) != SQLITE_TEXT) {
        return false;
    }
    tl_predicate trial = {0};
    tl_comparison comparison = {kind, &self->table->columns[it.column], it.op, tl_operand_of(it.constant)};
    bool is_exact = (is_equality(it.op) || it.op >= TL_OP_LIKE) &&
                    tl_predicate_set(self->table->engine, &trial, &comparison) == TL_OK && trial.is_exact;
    tl_predicate_free(&trial);
    return is_exact;
}

static void gather_offers(planner *self) {
    sqlite3_index_info *info = self->info;
    /* SQLite's masks of lists and of omitted checks have a bit for only so many. */
    for (int i = 0; i < TL_MIN(info->nConstraint, 32); i++) {
        offer it = {i, (unsigned)info->aConstraint[i].iColumn};
        if (self->plan.argument_count + self->offer_count == TL_MAX_FILTERS || !info->aConstraint[i].usable ||
            !op_of(info, i, &it.op) || it.column >= self->table->column_count) {
            continue;
        }
        bool varies =
            it.op != TL_OP_IN && it.op < TL_OP_IS_NULL && sqlite3_vtab_rhs_value(info, i, &it.constant) != SQLITE_OK;
        it.is_loose = it.op < TL_OP_LIKE && tl_is_text_kind(tl_column_key_kind(&self->table->columns[it.column])) &&
                      sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY") != 0;
        if (!can_take(self, it)) {
            continue;
        }
        self->varies |= varies;
        self->is_probe |= varies && is_equality(it.op);
        self->offers[self->offer_count++] = it;
    }
}

static void find_end_bounds(planner *self) {
    for (int i = 0; i < self->info->nConstraint && self->table->has_end && !self->table->engine->plain; i++) {
        const struct sqlite3_index_constraint *it = &self->info->aConstraint[i];
        tl_op op;
        if (it->usable && it->iColumn == (int)self->table->column_count && op_of(self->info, i, &op) &&
            tl_op_is_order(op)) {
            self->plan.has_end_bound[op >= TL_OP_GT] = true;
            self->end_bounds[op >= TL_OP_GT] = i;
        }
    }
}

/* A list is read anew for each outer row, which would be quadratic for a long one. Ids are worth that risk. */
static void drop_repeated_lists(planner *self) {
    bool finds_one_row = self->table->function;
    for (size_t i = 0; i < self->offer_count; i++) {
        const offer *it = &self->offers[i];
        finds_one_row |= is_equality(it->op) && (self->table->columns[it->column].def->flags & TL_SORTED);
    }
    size_t kept = 0;
    for (size_t i = 0; i < self->offer_count; i++) {
        offer it = self->offers[i];
        bool is_id = self->table->columns[it.column].def->flags & TL_UNIQUE;
        if (it.op != TL_OP_IN || !(finds_one_row || (self->varies && !is_id))) {
            self->offers[kept++] = it;
        }
    }
    self->offer_count = kept;
}

/* ---- Estimates ---- */

/* From how often a sample repeats itself. */
static double rows_per_key(tl_vtab *table, unsigned number) {
    const tl_column *column = &table->columns[number];
    if ((column->def->flags & TL_UNIQUE) || !tl_sql_column_is_ready(column)) {
        return 1;
    }
    if (!table->rows_per_key[number]) {
        uint32_t buffer[TL_SAMPLE];
        int64_t keys[TL_SAMPLE];
        tl_rows sample = tl_rows_sample((tl_rows){.count = table->rows}, buffer);
        tl_column_copy_keys(column, sample, keys);
        double distinct = 0;
        double known = 0;
        for (size_t i = 0; i < sample.count; i++) {
            size_t first = 0;
            for (; keys[first] != keys[i]; first++) {
            }
            known += keys[i] != TL_NULL_I64;
            distinct += keys[i] != TL_NULL_I64 && first == i;
        }
        bool repeats = distinct < 0.9 * known || sample.count == table->rows;
        table->rows_per_key[number] = repeats && distinct ? table->rows * known / sample.count / distinct : 3;
    }
    return table->rows_per_key[number];
}

/* The share of the table's rows that pass. */
static double share_of(const planner *self, offer it) {
    tl_vtab *table = self->table;
    const tl_column *column = &table->columns[it.column];
    double rows = TL_MAX(table->rows, 1U);
    double of_one_key = is_equality(it.op) || it.op == TL_OP_IN ? rows_per_key(table, it.column) / rows : 1;
    if (it.op == TL_OP_IN) {
        return fmin(of_one_key * list_length, 0.5);
    }
    double share = is_equality(it.op) ? of_one_key : it.op == TL_OP_NE || it.op == TL_OP_IS_NOT ? 1 : unknown_share;
    if ((!it.constant && it.op < TL_OP_IS_NULL) || !tl_sql_column_is_ready(column) || !table->rows) {
        return share;
    }
    tl_predicate predicate = {0};
    tl_comparison comparison = {tl_column_key_kind(column), column, it.op, tl_operand_of(it.constant)};
    if (tl_predicate_set(table->engine, &predicate, &comparison) == TL_OK) {
        uint32_t buffer[TL_SAMPLE];
        tl_rows sample = tl_rows_sample((tl_rows){.count = table->rows}, buffer);
        double passed = (double)tl_filter_count((tl_filter){column, &predicate}, sample);
        share = passed ? passed / sample.count : fmin(of_one_key, 0.5 / sample.count);
    }
    tl_predicate_free(&predicate);
    return share;
}

static void estimate(planner *self) {
    const tl_vtab *table = self->table;
    double candidates = table->function ? table->function->rows : table->rows;
    double best_lookup = 1;
    double filters = 0;
    bool has_latest_start = false;
    self->rows = candidates;
    self->cost = 1;
    for (size_t i = 0; i < self->offer_count; i++) {
        offer it = self->offers[i];
        double share = share_of(self, it);
        bool finds_keys = is_equality(it.op) || it.op == TL_OP_IN;
        self->rows *= share;
        has_latest_start |= it.column == table->ts && (it.op == TL_OP_LT || it.op == TL_OP_LE);
        if ((table->columns[it.column].def->flags & TL_SORTED) && (finds_keys || tl_op_is_order(it.op))) {
            candidates *= share;
            self->cost += table->columns[it.column].def->storage == TL_ROW_ID ? 0 : search_cost;
        } else {
            best_lookup = finds_keys ? fmin(best_lookup, share) : best_lookup;
            filters++;
        }
    }
    double end_share = self->plan.has_end_bound[false] ? unknown_share : 1;
    if (self->plan.has_end_bound[true]) {
        end_share *= has_latest_start ? fmin(rows_under_way / fmax(candidates, 1), 1) : unknown_share;
        self->cost += lookup_cost;
    }
    self->rows *= end_share;
    candidates *= end_share;
    /* An index is built only for a column that is probed often, and then its cost is spread thin. */
    double tested =
        fmin(candidates * filters * filter_cost, lookup_cost + candidates * best_lookup * filters * filter_cost);
    self->rows = fmax(self->rows, 1);
    self->cost += tested + self->rows + (table->function ? table->function->rows * filter_cost : 0);
}

/* ---- Order ---- */

/* Sorted columns ascend together, and after a unique one nothing is left to order. */
static bool is_natural_order(const planner *self) {
    const sqlite3_index_info *info = self->info;
    for (int i = 0; i < info->nOrderBy; i++) {
        unsigned flags = self->table->columns[info->aOrderBy[i].iColumn].def->flags;
        if (!(flags & TL_SORTED) || info->aOrderBy[i].desc != info->aOrderBy[0].desc) {
            return false;
        }
        if (flags & TL_UNIQUE) {
            break;
        }
    }
    return true;
}

static void plan_order(planner *self) {
    const sqlite3_index_info *info = self->info;
    for (int i = 0; i < info->nOrderBy; i++) {
        unsigned column = (unsigned)info->aOrderBy[i].iColumn;
        if (column >= self->table->column_count || tl_column_key_kind(&self->table->columns[column]) == TL_KEYS_LOOSE) {
            return;
        }
    }
    if (info->nOrderBy && is_natural_order(self)) {
        self->plan.is_ordered = true;
        self->plan.delivery = info->aOrderBy[0].desc ? TL_DELIVER_DESCENDING : TL_DELIVER_ASCENDING;
    } else if (info->nOrderBy && info->nOrderBy <= TL_MAX_ORDER_TERMS && !self->is_probe) {
        /* A probe is likely an inner loop, whose order SQLite asks for but cannot use. */
        self->cost += self->rows * sorting_cost;
        self->plan.is_ordered = !self->table->engine->plain;
        for (int i = 0; self->plan.is_ordered && i < info->nOrderBy; i++) {
            self->plan.delivery = TL_DELIVER_SORTED;
            self->plan.terms[self->plan.term_count++] =
                (struct tl_planned_term){(uint8_t)info->aOrderBy[i].iColumn, info->aOrderBy[i].desc};
        }
    }
}

/* ---- The plan ---- */

static int take_arguments(planner *self) {
    const tl_row_function *function = self->table->function;
    sqlite3_index_info *info = self->info;
    for (unsigned argument = 0; function && argument < function->argument_count; argument++) {
        bool is_named = false;
        for (int i = 0; i < info->nConstraint && self->plan.argument_count == argument; i++) {
            const struct sqlite3_index_constraint *constraint = &info->aConstraint[i];
            if (constraint->op == SQLITE_INDEX_CONSTRAINT_EQ &&
                constraint->iColumn == (int)(self->table->column_count + argument)) {
                is_named = true;
                if (constraint->usable) {
                    info->aConstraintUsage[i] = (struct sqlite3_index_constraint_usage){++self->plan.argument_count, 1};
                }
            }
        }
        if (self->plan.argument_count == argument) {
            /* An arm of an OR is planned without the arguments, so their lack is an error only if this plan runs. */
            return is_named ? SQLITE_CONSTRAINT : SQLITE_NOTFOUND;
        }
    }
    return SQLITE_OK;
}

static void take_constraints(planner *self) {
    bool plain = self->table->engine->plain;
    for (size_t i = 0; i < self->offer_count; i++) {
        offer it = self->offers[i];
        bool is_sorted = self->table->columns[it.column].def->flags & TL_SORTED;
        if (plain && !is_equality(it.op) && !(is_sorted && (tl_op_is_order(it.op) || it.op == TL_OP_IN))) {
            continue;
        }
        bool omit = !plain && is_exact_offer(self, it);
        self->plan.constraints[self->plan.constraint_count++] =
            (struct tl_planned_constraint){(uint8_t)it.column, (uint8_t)it.op, it.is_loose};
        int place = self->plan.argument_count + self->plan.constraint_count;
        self->info->aConstraintUsage[it.number] = (struct sqlite3_index_constraint_usage){place, omit};
        sqlite3_vtab_in(self->info, it.number, it.op == TL_OP_IN);
    }
    for (int is_least = 0, place = self->plan.constraint_count; is_least < 2; is_least++) {
        if (self->plan.has_end_bound[is_least]) {
            self->info->aConstraintUsage[self->end_bounds[is_least]].argvIndex = ++place;
        }
    }
}

static int write_plan(const planner *self) {
    const tl_table_plan *plan = &self->plan;
    const tl_column *columns = self->table->columns;
    sqlite3_str *text = sqlite3_str_new(NULL);
    for (size_t i = 0; i < plan->constraint_count; i++) {
        const tl_column_def *def = columns[plan->constraints[i].column].def;
        tl_op op = plan->constraints[i].op;
        bool finds_keys = is_equality(op) || op == TL_OP_IN;
        const char *way = (def->flags & TL_SORTED) && (finds_keys || tl_op_is_order(op)) ? "search"
                          : finds_keys                                                   ? "look up"
                                                                                         : "filter";
        sqlite3_str_appendf(text, "%s%s %s %s%s", i ? ", " : "", way, def->name, tl_op_name(op),
                            op < TL_OP_IS_NULL ? " ?" : "");
    }
    for (int is_least = 0; is_least < 2; is_least++) {
        if (plan->has_end_bound[is_least]) {
            sqlite3_str_appendf(text, "%ssearch ts + dur %s ?", sqlite3_str_length(text) ? ", " : "",
                                is_least ? ">=" : "<=");
        }
    }
    sqlite3_str_appendall(text, sqlite3_str_length(text) ? "" : "all rows");
    for (size_t i = 0; i < plan->term_count; i++) {
        sqlite3_str_appendf(text, "%s%s%s", i ? ", " : "; sort by ", columns[plan->terms[i].column].def->name,
                            plan->terms[i].descending ? " DESC" : "");
    }
    if (plan->is_ordered && !plan->term_count) {
        sqlite3_str_appendall(text, plan->delivery == TL_DELIVER_DESCENDING ? "; backwards" : "; in order already");
    }
    sqlite3_str_appendchar(text, 1, '\0');
    self->info->idxNum = sqlite3_str_length(text);
    sqlite3_str_append(text, (const char *)plan, sizeof *plan);
    self->info->idxStr = sqlite3_str_finish(text);
    self->info->needToFreeIdxStr = true;
    return self->info->idxStr ? SQLITE_OK : SQLITE_NOMEM;
}

int tl_plan_table(sqlite3_vtab *table, sqlite3_index_info *info) {
    planner self = {.table = (tl_vtab *)table, .info = info, .rows = 1e9, .cost = 1e30};
    int code = take_arguments(&self);
    if (code == SQLITE_CONSTRAINT) {
        return code;
    }
    if (code == SQLITE_OK) {
        gather_offers(&self);
        find_end_bounds(&self);
        drop_repeated_lists(&self);
        estimate(&self);
        plan_order(&self);
        take_constraints(&self);
    }
    info->orderByConsumed = self.plan.is_ordered;
    info->estimatedRows = (sqlite3_int64)self.rows;
    info->estimatedCost = self.cost;
    return write_plan(&self);
}
