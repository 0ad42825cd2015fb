#include "unwind/rule_table.h"

static bool unpack_rule(const Kestrace__FrameRules__Rule *in, struct kes_unwind_rule *out)
{
	*out = (struct kes_unwind_rule){ .kind = (uint8_t)in->kind,
					 .base_register = (uint8_t)in->base_register,
					 .offset = in->offset };
	bool fits = in->kind <= KES_RULE_OUTERMOST && in->base_register < KES_ARCH_REGISTERS_MAX &&
		    in->n_register_offsets <= KES_FRAME_REGISTERS_MAX &&
		    (!in->return_offset || kes_rule_slot(in->return_offset, &out->return_slot));
	for (size_t i = 0; fits && i < in->n_register_offsets; i++)
		fits = !in->register_offsets[i] ||
		       kes_rule_slot(in->register_offsets[i], &out->register_slots[i]);
	if (in->kind != KES_RULE_FRAME)
		*out = KES_RULE_OF(in->is_left_to_host ? KES_RULE_COMPLEX : out->kind);
	return fits;
}

bool kes_rule_table_add(struct kes_rule_table *table, const Kestrace__FrameRules *part)
{
	const size_t first_row = table->rows.count, first_rule = table->rules.count;
	if (part->n_row_rules != part->n_row_steps || part->n_rules > part->n_row_steps ||
	    part->n_row_steps > KES_RULE_ROWS_MAX - first_row ||
	    !KES_VEC_RESERVE(&table->rows, first_row + part->n_row_steps) ||
	    !KES_VEC_RESERVE(&table->rules, first_rule + part->n_rules))
		return false;
	for (size_t i = 0; i < part->n_rules; i++)
		if (!unpack_rule(part->rules[i], &table->rules.at[first_rule + i]))
			return false;
	uint64_t address = 0;
	for (size_t i = 0; i < part->n_row_steps; i++) {
		address += part->row_steps[i];
		const size_t at = first_row + i;
		if (address > UINT32_MAX || part->row_rules[i] >= part->n_rules ||
		    (at && address < table->rows.at[at - 1].address))
			return false;
		table->rows.at[at] =
			(struct kes_rule_row){ (uint32_t)address, (uint32_t)first_rule + part->row_rules[i] };
	}
	table->rows.count += part->n_row_steps;
	table->rules.count += part->n_rules;
	return true;
}

struct kes_unwind_rule kes_rule_table_find(const struct kes_rule_table *table, uint64_t address)
{
	const size_t count = KES_VEC_COUNT_LEADING(&table->rows, at, table->rows.at[at].address <= address);
	return count ? table->rules.at[table->rows.at[count - 1].rule] : KES_RULE_OF(KES_RULE_NONE);
}

void kes_rule_table_free(struct kes_rule_table *table)
{
	KES_VEC_FREE(&table->rows);
	KES_VEC_FREE(&table->rules);
}
