#include "render/compare/changes_json.h"

static void add_side(struct kes_json *json, const char *key, const struct kes_compared_side *side)
{
	kes_json_begin_object(json, key);
	kes_json_text(json, "path", side->path);
	kes_json_unsigned(json, "runs", side->files->count);
	kes_json_unsigned_if(json, "duration_ns", side->durations_ns.count > 0,
			     (uint64_t)(side->durations_ns.mean + 0.5));
	kes_json_end_object(json);
}

static void add_percent(struct kes_json *json, const char *key, const struct kes_change *change,
			double amount)
{
	if (change->means[KES_OLD] != 0 && __builtin_fabs(kes_change_percent(change, amount)) < 1e15)
		kes_json_percent(json, key, kes_change_percent(change, amount));
	else
		kes_json_null(json, key);
}

void kes_change_members(struct kes_json *json, const struct kes_change *change)
{
	const double difference = kes_change_difference(change);
	kes_json_text(json, "table", change->table->key);
	kes_json_text(json, "name", kes_compared_row_name(change->row));
	kes_json_text(json, "column", change->column->key);
	kes_json_real(json, "old", change->means[KES_OLD]);
	kes_json_real(json, "new", change->means[KES_NEW]);
	add_percent(json, "percent", change, difference);
	kes_json_bool(json, "significant", change->is_significant);
	kes_json_real(json, "low", kes_change_low(change));
	kes_json_real(json, "high", kes_change_high(change));
	add_percent(json, "low_percent", change, kes_change_low(change));
	add_percent(json, "high_percent", change, kes_change_high(change));
	kes_json_percent(json, "percent_of_table", 100 * difference / change->total);
	kes_json_bool(json, "per_second", change->is_rate);
	kes_json_bool(json, "more_is_worse", change->is_cost);
	kes_json_bool(json, "over_limit", change->is_over_limit);
	kes_json_begin_object(json, "keys");
	for (size_t i = 0; i < change->row->key_count; i++)
		kes_json_text(json, change->row->keys[i].column, change->row->keys[i].text);
	kes_json_end_object(json);
	kes_json_text(json, "source", change->row->source);
}

int kes_comparison_write_json(const struct kes_comparison *comparison, struct kes_output *output,
			      struct kes_error *err)
{
	struct kes_json json = { .out = &output->text };
	kes_json_begin_object(&json, NULL);
	add_side(&json, "old", &comparison->sides[KES_OLD]);
	add_side(&json, "new", &comparison->sides[KES_NEW]);
	kes_json_text(&json, "basis", comparison->basis == KES_RATES ? "rates" : "totals");
	kes_json_unsigned(&json, "tested", comparison->changes.tested);
	kes_json_begin_array(&json, "changes");
	for (size_t i = 0; i < comparison->changes.all.count; i++) {
		kes_json_begin_object(&json, NULL);
		kes_change_members(&json, &comparison->changes.all.at[i]);
		kes_json_end_object(&json);
		KES_TRY(kes_output_spill(output, err));
	}
	kes_json_end_array(&json);
	kes_json_texts(&json, "notes", &comparison->notes.texts);
	kes_json_texts(&json, "warnings", &comparison->problems.warnings.texts);
	kes_json_texts(&json, "incomplete", &comparison->problems.damage.texts);
	kes_json_end_line(&json);
	return kes_output_flush(output, err);
}
