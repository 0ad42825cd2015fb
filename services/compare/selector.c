#include "compare/selector.h"

#include "analysis/analysis.h"
#include "analysis/function_name.h"
#include "base/suggest.h"

static const struct kes_analysis_type *const types[] = {
#define KES_ANALYSIS(name) &kes_analysis_##name,
#include "analysis/tables/list.h"
#undef KES_ANALYSIS
};

int kes_selector_parse(struct kes_str text, struct kes_selector *out, struct kes_error *err)
{
	struct kes_str column = kes_str_trim(kes_str_cut(&text, ':'));
	const struct kes_str table = kes_str_cut(&column, '.'), row = kes_str_trim(text);
	if (!table.size)
		return kes_fail(err, -EINVAL, "it must start with a table's key, as in TABLE.COLUMN:ROW");
	if (row.size >= sizeof(out->row))
		return kes_fail(err, -EINVAL, "the row's name is too long; end its start with *");
	kes_str_copy(out->table, sizeof(out->table), table);
	kes_str_copy(out->column, sizeof(out->column), column);
	kes_str_copy(out->row, sizeof(out->row), row);
	return 0;
}

bool kes_selector_has_name(const struct kes_selector *selector, const char *name)
{
	KES_AUTO(buf) struct kes_buf scratch = { 0 };
	return kes_function_name_matches(selector->row, name, &scratch);
}

int kes_selector_find_table(const struct kes_selector *selector, const struct kes_table_layout *extra,
			    const struct kes_table_layout **out, struct kes_error *err)
{
	const size_t count = KES_COUNT(types) * KES_ANALYSIS_TABLES_MAX;
	struct kes_suggestion nearest = { .typed = { selector->table, strlen(selector->table) } };
	for (size_t i = 0; i <= count; i++) {
		*out = i < count ? &types[i / KES_ANALYSIS_TABLES_MAX]->layouts[i % KES_ANALYSIS_TABLES_MAX]
				 : extra;
		if (!(*out)->key)
			continue;
		if (strcmp((*out)->key, selector->table) == 0)
			return 0;
		kes_suggest(&nearest, (*out)->key);
	}
	return kes_suggestion_is_close(&nearest)
		       ? kes_fail(err, -EINVAL, "there is no table \"%s\"; did you mean %s?", selector->table,
				  nearest.best)
		       : kes_fail(err, -EINVAL, "there is no table \"%s\"; --json shows their keys",
				  selector->table);
}

int kes_selector_find_column(const struct kes_selector *selector, const struct kes_table_layout *layout,
			     bool (*may_judge)(const struct kes_column *column),
			     const struct kes_column **out, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf all = { 0 };
	for (*out = layout->columns; (*out)->key; (*out)++) {
		if (!(*out)->key[0] || !may_judge(*out))
			continue;
		if (strcmp((*out)->key, selector->column) == 0)
			return 0;
		kes_buf_printf(&all, "%s%s", all.size ? ", " : "", (*out)->key);
	}
	return all.size ? kes_fail(err, -EINVAL, "write %s.COLUMN, with one of %s", layout->key,
				   kes_buf_text(&all))
			: kes_fail(err, -EINVAL, "%s has no column to judge", layout->key);
}
