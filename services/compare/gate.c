#include "compare/gate.h"

#include <math.h>

static bool is_measure(const struct kes_column *column)
{
	return kes_role_is_measure(column->role);
}

static int parse_selector(struct kes_str text, struct kes_selector *out, struct kes_error *err)
{
	const struct kes_table_layout path = { .key = KES_PATH_TABLE, .columns = kes_path_layout.columns },
				      *layout;
	const struct kes_column *column;
	KES_TRY(kes_selector_parse(text, out, err));
	KES_TRY(kes_selector_find_table(out, &path, &layout, err));
	return out->column[0] ? kes_selector_find_column(out, layout, is_measure, &column, err) : 0;
}

int kes_gate_parse(const char *text, struct kes_gate *out, struct kes_error *err)
{
	const char *equals = strrchr(text, '='), *number = equals ? equals + 1 : text;
	char *end;
	*out = (struct kes_gate){ .text = text, .percent = strtod(number, &end) };
	if (end == number || !kes_str_is(kes_str_trim(kes_str_of(end)), "%") || !isfinite(out->percent) ||
	    out->percent < 0)
		return kes_fail(err, -EINVAL, "write a percentage, such as 5%%, or TABLE[.COLUMN][:ROW]=5%%");
	return equals ? parse_selector((struct kes_str){ text, (size_t)(equals - text) }, &out->selector, err)
		      : 0;
}

static bool has_row(const struct kes_selector *selector, const struct kes_compared_row *row)
{
	for (size_t i = 1; i < row->key_count; i++)
		if (kes_selector_has_name(selector, row->keys[i].text))
			return true;
	return kes_selector_has_name(selector, kes_compared_row_name(row));
}

static bool is_selected(const struct kes_selector *selector, const struct kes_change *change)
{
	return (!selector->table[0] || strcmp(selector->table, change->table->key) == 0) &&
	       (!selector->row[0] || has_row(selector, change->row));
}

/* Samples stand in for a time that is not known. */
static bool is_judged(const struct kes_selector *selector, const struct kes_change *change)
{
	const struct kes_column *column = change->column;
	if (selector->column[0])
		return strcmp(selector->column, column->key) == 0;
	return change->is_cost && (column->kind != KES_COLUMN_COUNT || column->role == KES_ROLE_SAMPLES);
}

/* @selected is one of the changes of the gate's rows, none of which it judges; or null. */
static int explain_nothing(const struct kes_gate *gate, struct kes_comparison *comparison,
			   const struct kes_change *selected, struct kes_error *err)
{
	const struct kes_selector *selector = &gate->selector;
	if (!selector->table[0])
		return kes_fail(err, -ENODATA,
				"the two sides have no time or bytes in common; record them alike");
	if (selected)
		return kes_fail(err, -ENODATA, "these runs have %s to judge there; name another, as in %s.%s",
				selector->column[0] ? "no such column" : "no column of times or bytes",
				selector->table, selected->column->key);
	if (kes_strings_has(&comparison->changes.one_sided, selector->table))
		return kes_fail(err, -ENODATA, "only one side has that table; record them alike");
	if (selector->row[0])
		return kes_fail(err, -ENODATA, "no row of %s has that name on either side; --json lists them",
				selector->table);
	if (!kes_strings_has(&comparison->sides[KES_OLD].empty_tables, selector->table) ||
	    !kes_strings_has(&comparison->sides[KES_NEW].empty_tables, selector->table))
		return kes_fail(err, -ENODATA,
				"neither side has a figure of %s; record what that table needs",
				selector->table);
	kes_notes_add(&comparison->problems.warnings,
		      "--fail-over %s judged nothing: neither side has a row in that table", gate->text);
	return 0;
}

/* Returns whether the means are beyond the limit, though that is not proved. */
static bool judge(const struct kes_gate *gate, struct kes_change *change)
{
	const char *row = gate->selector.row;
	const double difference = kes_change_difference(change);
	if (100 * difference <= gate->percent * fabs(change->means[KES_OLD]))
		return false;
	// One row that the user names matters, however small it is. A glob may name too many for the
	// intervals to hold.
	const bool is_proved =
		change->is_significant || (row[0] && !strpbrk(row, "*?[") && difference > change->margin);
	change->is_over_limit |= is_proved;
	return !is_proved && (row[0] || 100 * difference >= KES_LEAST_SHARE_PERCENT * change->total);
}

int kes_gate_apply(const struct kes_gate *gate, struct kes_comparison *comparison, struct kes_error *err)
{
	if (comparison->sides[KES_NEW].failed_commands && !comparison->sides[KES_OLD].failed_commands)
		return kes_fail(err, -EINVAL,
				"the command failed only on the new side, which may thus have done less; "
				"record it again");
	if (comparison->sides[KES_NEW].runs_without_task == comparison->sides[KES_NEW].files->count)
		return kes_fail(err, -ENODATA, "no task that --comm names has run on the new side");
	const struct kes_change *selected = NULL, *unproved = NULL;
	bool has_judged = false, has_new_value = false;
	for (size_t i = 0; i < comparison->changes.all.count; i++) {
		struct kes_change *change = &comparison->changes.all.at[i];
		if (!is_selected(&gate->selector, change))
			continue;
		selected = change;
		if (!is_judged(&gate->selector, change))
			continue;
		has_judged = true;
		has_new_value |= change->means[KES_NEW] != 0;
		if (judge(gate, change) && !unproved)
			unproved = change;
	}
	if (!has_judged)
		return explain_nothing(gate, comparison, selected, err);
	if (gate->selector.row[0] && !has_new_value)
		return kes_fail(err, -ENODATA,
				"only the old side has that row; it may be renamed or inlined, or lack its "
				"debug file");
	if (unproved)
		kes_notes_add(&comparison->problems.warnings,
			      "--fail-over %.60s cannot tell: %s.%s of %.60s grew by more, but not "
			      "significantly; more runs may tell",
			      gate->text, unproved->table->key, unproved->column->key,
			      kes_compared_row_name(unproved->row));
	return 0;
}

size_t kes_count_over_limit(const struct kes_comparison *comparison)
{
	size_t count = 0;
	for (size_t i = 0; i < comparison->changes.all.count; i++)
		count += comparison->changes.all.at[i].is_over_limit;
	return count;
}
