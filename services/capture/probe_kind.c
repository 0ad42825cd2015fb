#include "capture/probe_kind.h"

#include <stdio.h>

#include "base/pool.h"
#include "kernel/probe_line.h"
#include "symbols/names.h"

enum {
	FIELDS_MAX = KES_PROBE_ARGUMENTS_MAX + 16,
	// Pointers this near to zero, on either side, are null or an error code.
	INVALID_REACH = 4096,
	// No sound format has a field that is larger, or a heading that lies further on.
	FIELD_BYTES_MAX = 4096,
	RECORD_MAX = 0xffff,
};

KES_DEFINE_AUTO(probe_site, struct kes_probe_site, kes_probe_site_free)

static bool is_heading(const struct kes_field *field)
{
	return field->is_common || kes_str_starts(kes_str_of(field->name), "__probe_");
}

/* Only the print fmt tells x32 from u32. */
static bool prints_as(const struct kes_format *format, const char *name, const char *conversion)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_buf_printf(&text, " %s=%s", name, conversion);
	return strstr(format->print_fmt, kes_buf_text(&text)) != NULL;
}

static int read_formula(const struct kes_format *format, const Kestrace__ProbeValue *given,
			struct kes_probe_value *value, struct kes_error *err)
{
	KES_AUTO(strings) struct kes_strings names = { 0 };
	uint64_t bits = 0;
	const struct kes_str type = kes_str_of(given->type);
	if (!type.size || !kes_str_to_u64(kes_str_skip(type, 1), 10, &bits) ||
	    (bits != 8 && bits != 16 && bits != 32 && bits != 64))
		return kes_fail(err, -EBADMSG, "a probe's value has no sound type");
	value->size = (uint32_t)bits / 8;
	value->is_signed = type.at[0] == 's';
	value->is_hex = type.at[0] == 'x';
	for (size_t i = 0; i < format->fields.count; i++)
		if (!kes_strings_add(&names, format->fields.at[i].name))
			return kes_fail_memory(err);
	return kes_formula_parse(kes_str_of(given->formula), &names, &value->formula, err);
}

static int add_value(struct kes_probe_site *site, const Kestrace__ProbeValue *given, struct kes_error *err)
{
	const struct kes_format *format = site->format;
	if (!kes_probe_is_name(kes_str_of(given->name)) || site->values.count == FIELDS_MAX)
		return kes_fail(err, -EBADMSG, "a probe's value has no sound name");
	if (!KES_VEC_PUSH(&site->values, (struct kes_probe_value){ .is_address = given->is_address,
								   .max_length = given->max_length }))
		return kes_fail_memory(err);
	struct kes_probe_value *value = &site->values.at[site->values.count - 1];
	if (!(value->name = strdup(given->name)))
		return kes_fail_memory(err);
	for (size_t i = 0; i < given->n_guards; i++) {
		const struct kes_field *guard = kes_format_field(format, kes_str_of(given->guards[i]));
		if (!guard || !KES_VEC_PUSH(&value->guards, guard))
			return kes_fail(err, -EBADMSG, "a probe's event lacks the field %s",
					given->guards[i]);
	}
	for (size_t i = 0; i < given->n_checks; i++) {
		char name[32];
		snprintf(name, sizeof(name), KES_PROBE_CHECK_FIELD "%u", given->checks[i]);
		const struct kes_field *check = kes_format_field(format, kes_str_of(name));
		if (check && !KES_VEC_PUSH(&value->checks, check))
			return kes_fail_memory(err);
	}
	if (given->formula)
		return read_formula(format, given, value, err);
	if (!(value->field = kes_format_field(format, kes_str_of(value->name))))
		return kes_fail(err, -EBADMSG, "a probe's event lacks the field %s", value->name);
	value->is_address |= prints_as(format, value->name, "%pS");
	value->is_hex = value->is_address || prints_as(format, value->name, "0x") ||
			prints_as(format, value->name, "{0x");
	value->is_signed = value->field->is_signed;
	value->size = value->field->size;
	return 0;
}

/* Null when memory is out. */
static char *demangled(const char *label, bool with_offset)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_name_add_label(&text, kes_str_of(label).at, with_offset);
	return text.failed ? NULL : strdup(kes_buf_text(&text));
}

static int read_site(const Kestrace__Probe *probe, const struct kes_format *format,
		     struct kes_probe_site **out, struct kes_error *err)
{
	if (probe->n_sites != 1 || !kes_probe_is_name(kes_str_of(probe->name)) ||
	    format->fields.count > FIELDS_MAX)
		return kes_fail(err, -EBADMSG, "a probe's description is malformed");
	const Kestrace__Probe__Site *given = probe->sites[0];
	KES_AUTO(probe_site) struct kes_probe_site *site = malloc(sizeof(*site));
	if (!site)
		return kes_fail_memory(err);
	*site = (struct kes_probe_site){
		.name = strdup(probe->name),
		.label = demangled(given->label, true),
		.function = demangled(given->label, false),
		.line = strdup(kes_str_of(given->line).at),
		.is_return = probe->on_return,
		.is_latency = probe->latency,
		.has_filter = probe->filter != NULL,
		.is_in_program = probe->program != NULL,
		.is_return_instruction = given->role == KESTRACE__PROBE__ROLE__RETURN_INSTRUCTION,
		.is_for_pairing = given->role == KESTRACE__PROBE__ROLE__PAIRING,
		.starts = given->starts,
		.frame_bytes = given->frame_bytes,
		.distance = given->distance,
		.slower_than_ns = probe->slower_than_ns,
		.format = format,
		.stack_pointer = kes_format_field(format, kes_str_of(KES_PROBE_STACK_FIELD))
	};
	if (!site->name || !site->label || !site->function || !site->line)
		return kes_fail_memory(err);
	if (site->is_return_instruction && !site->is_latency)
		site->return_address = kes_format_field(format, kes_str_of(KES_PROBE_RETURN_FIELD));
	if (!site->is_in_program)
		site->caller = kes_format_field(
			format, kes_str_of(site->is_return ? "__probe_ret_ip" : KES_PROBE_RETURN_FIELD));
	for (size_t i = 0; i < given->n_values; i++)
		KES_TRY(add_value(site, given->values[i], err));
	for (size_t i = 0; !given->n_values && i < format->fields.count; i++) {
		Kestrace__ProbeValue plain = KESTRACE__PROBE_VALUE__INIT;
		plain.name = format->fields.at[i].name;
		const struct kes_field *field = &format->fields.at[i];
		if (!is_heading(field) && field != site->stack_pointer && field != site->return_address &&
		    field != site->caller)
			KES_TRY(add_value(site, &plain, err));
	}
	*out = KES_TAKE(site);
	return 0;
}

static bool is_text(const struct kes_probe_value *value)
{
	return value->field && value->field->place == KES_FIELD_DATA_LOC;
}

/* Returns the offset after it. */
static uint32_t declare(struct kes_buf *text, const struct kes_probe_value *value, const char *name,
			uint32_t offset)
{
	const bool is_array = value->field && value->field->shape != KES_FIELD_NUMBER && !is_text(value);
	const uint32_t element_size = is_array ? value->field->element_size : value->size;
	const uint32_t size = is_text(value) ? 4 : KES_MIN(value->size, (uint32_t)FIELD_BYTES_MAX);
	if (is_text(value))
		kes_buf_printf(text, "field:__data_loc char[] %s", name);
	else if (value->is_address && !is_array)
		kes_buf_printf(text, "field:void * %s", name);
	else
		kes_buf_printf(text, is_array ? "field:%c%u %s[%u]" : "field:%c%u %s",
			       value->is_signed ? 's' : 'u', element_size * 8, name, size / element_size);
	kes_buf_printf(text, "; offset:%u; size:%u; signed:%d;\n", offset, size, value->is_signed);
	return offset + size;
}

/* Returns the offset after them. A return instruction gets the fields of the kernel's own return probes. */
static uint32_t declare_headings(struct kes_buf *text, const struct kes_probe_site *site, uint32_t long_size)
{
	uint32_t offset = 0;
	for (size_t i = 0; i < site->format->fields.count; i++) {
		const struct kes_field *field = &site->format->fields.at[i];
		if (!is_heading(field) || field->shape != KES_FIELD_NUMBER ||
		    field->offset > FIELD_BYTES_MAX || (site->return_address && !field->is_common))
			continue;
		kes_buf_printf(text, "field:%s %s; offset:%u; size:%u; signed:%d;\n", field->type,
			       field->name, field->offset, field->size, field->is_signed);
		offset = KES_MAX(offset, field->offset + field->size);
	}
	static const char *const names[] = { "__probe_func", "__probe_ret_ip" };
	for (size_t i = 0; site->return_address && i < KES_COUNT(names); i++, offset += long_size)
		kes_buf_printf(text, "field:unsigned long %s; offset:%u; size:%u; signed:0;\n", names[i],
			       offset, long_size);
	return offset;
}

static int add_shown(struct kes_kinds *kinds, struct kes_probe_site *first, struct kes_probe_site *second,
		     uint32_t long_size, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	kes_buf_printf(&text, "name: %s\nID: %u\n", first->name, first->format->id);
	uint32_t offset = declare_headings(&text, first, long_size);
	for (size_t i = 0; i < first->values.count; i++)
		offset = declare(&text, &first->values.at[i], first->values.at[i].name, offset);
	for (size_t i = 0; second && i < second->values.count; i++) {
		KES_AUTO(pool) struct kes_pool pool = { 0 };
		const char *name = second->values.at[i].name;
		const bool is_taken =
			strstr(kes_buf_text(&text), kes_pool_printf(&pool, " %s;", name)) != NULL;
		offset = declare(&text, &second->values.at[i],
				 is_taken ? kes_pool_printf(&pool, "returned_%s", name) : name, offset);
	}
	if (second)
		declare(&text, &(struct kes_probe_value){ .size = 8 }, KES_DURATION_FIELD, offset);
	KES_TRY(kes_buf_check(&text, err));
	struct kes_kind *shown;
	KES_TRY(kes_kinds_add_unlisted(kinds, kes_str_of(KES_PROBE_GROUP), kes_buf_str(&text), long_size,
				       &shown, err));
	shown->sites[0] = first;
	shown->sites[1] = second;
	if (shown->format->fields.count < first->values.count + (second ? second->values.count + 1 : 0))
		return kes_fail(err, -EBADMSG, "a probe's description is malformed");
	first->shown = shown;
	return 0;
}

int kes_probe_kind_add(struct kes_kinds *kinds, const Kestrace__Probe *probe, struct kes_str text,
		       uint32_t long_size, struct kes_error *err)
{
	const size_t before = kinds->all.count;
	KES_TRY(kes_kinds_add(kinds, kes_str_of(KES_PROBE_GROUP "_fetched"), text, long_size, 0, err));
	if (kinds->all.count == before)
		return 0;  // it was written twice
	struct kes_kind *kind = kinds->all.at[before];
	KES_TRY(read_site(probe, kind->format, &kind->fetched_for, err));
	struct kes_probe_site *site = kind->fetched_for;
	if (!site->is_latency)
		return add_shown(kinds, site, NULL, long_size, err);
	site->first = site;
	for (size_t i = 0; i < before; i++) {
		struct kes_probe_site *other = kinds->all.at[i]->fetched_for;
		if (!other || !other->first || strcmp(other->name, site->name) != 0 ||
		    strcmp(other->label, site->label) != 0 || strcmp(other->line, site->line) != 0)
			continue;
		site->first = other->first;
		struct kes_probe_site *entry = site->is_return ? other : site;
		if (other->is_return != site->is_return && !other->is_for_pairing && !site->is_for_pairing &&
		    !entry->shown)
			KES_TRY(add_shown(kinds, entry, site->is_return ? site : other, long_size, err));
	}
	return 0;
}

static size_t value_count(const struct kes_kind *shown)
{
	return shown->sites[0]->values.count + (shown->sites[1] ? shown->sites[1]->values.count + 1 : 0);
}

const struct kes_probe_value *kes_probe_kind_value(const struct kes_kind *shown,
						   const struct kes_field *field)
{
	size_t index = (size_t)(field - shown->format->fields.at) -
		       (shown->format->fields.count - value_count(shown));
	for (size_t i = 0; i < KES_COUNT(shown->sites) && shown->sites[i];
	     index -= shown->sites[i++]->values.count)
		if (index < shown->sites[i]->values.count)
			return &shown->sites[i]->values.at[index];
	return NULL;
}

static bool is_reachable(const struct kes_probe_value *value, const struct kes_ring_record *record)
{
	for (size_t i = 0; i < value->guards.count; i++) {
		const struct kes_field *guard = value->guards.at[i];
		if (kes_extend(kes_field_value(guard, record), guard->size, true) + INVALID_REACH <
		    2 * (uint64_t)INVALID_REACH)
			return false;
	}
	return true;
}

static bool is_all_zeros(const struct kes_field *field, const struct kes_ring_record *record)
{
	struct kes_str bytes = { 0 };
	kes_field_bytes(field, record, &bytes);
	while (bytes.size && !bytes.at[bytes.size - 1])
		bytes.size--;
	return !bytes.size;
}

/*
 * False if the read of that text has faulted. It then has no length; or, if a pointer on the way was bad and
 * the kernel is new, the place of the next text.
 */
static bool find_text(const struct kes_probe_site *site, const struct kes_field *field,
		      const struct kes_ring_record *record, struct kes_str *out)
{
	if (!kes_field_bytes(field, record, out) || !out->size)
		return false;
	for (size_t i = 0; i < site->format->fields.count; i++) {
		const struct kes_field *next = &site->format->fields.at[i];
		struct kes_str bytes;
		if (next->offset > field->offset && next->place == KES_FIELD_DATA_LOC)
			return !kes_field_bytes(next, record, &bytes) || bytes.at != out->at;
	}
	return true;
}

static bool has_faulted(const struct kes_probe_site *site, const struct kes_probe_value *value,
			const struct kes_ring_record *record)
{
	// In a program, a failed read gives zeros, while a check also fails if its string has no end in
	// sight.
	if (site->is_in_program && value->guards.count && value->field && !is_all_zeros(value->field, record))
		return false;
	for (size_t i = 0; i < value->checks.count; i++) {
		struct kes_str bytes;
		// Linux 6.0 to 6.4 write this word in place of the text.
		if (!find_text(site, value->checks.at[i], record, &bytes) || kes_str_starts(bytes, "(fault)"))
			return true;
	}
	return false;
}

/* An array of strings has a location for each, and becomes one text. */
static bool add_strings(const struct kes_probe_site *site, const struct kes_probe_value *value,
			const struct kes_ring_record *record, struct kes_buf *out)
{
	const struct kes_field *fetched = value->field;
	bool has_any = false;
	for (uint32_t at = 0; at + 4 <= fetched->size && out->size < RECORD_MAX; at += 4) {
		const struct kes_field one = { .offset = fetched->offset + at,
					       .size = 4,
					       .place = KES_FIELD_DATA_LOC };
		struct kes_str bytes;
		if (!find_text(site, &one, record, &bytes))
			continue;
		kes_buf_add_text(out, has_any ? " " : "");
		kes_buf_add(out, bytes.at,
			    strnlen(bytes.at, value->max_length
						      ? KES_MIN(bytes.size, (size_t)value->max_length)
						      : bytes.size));
		has_any = true;
	}
	kes_buf_add_char(out, '\0');
	return has_any && out->size <= RECORD_MAX;
}

static bool put_value(const struct kes_probe_site *site, const struct kes_probe_value *value,
		      const struct kes_ring_record *record, const struct kes_field *field,
		      struct kes_buf *out)
{
	uint64_t fetched[FIELDS_MAX], number = 0;
	struct kes_str bytes;
	const size_t start = out->size;
	if (!is_reachable(value, record) || has_faulted(site, value, record))
		return false;
	if (is_text(value)) {
		if (!add_strings(site, value, record, out) || out->failed)
			return false;
		number = (uint64_t)(out->size - start) << 16 | start;
	} else if (value->field) {
		if (!kes_field_bytes(value->field, record, &bytes) || bytes.size < field->size)
			return false;
		memcpy(out->data + field->offset, bytes.at, field->size);
		return true;
	} else {
		for (size_t i = 0; i < site->format->fields.count; i++)
			fetched[i] = kes_field_value(&site->format->fields.at[i], record);
		if (!kes_formula_evaluate(&value->formula, fetched, &number))
			return false;
	}
	kes_store(out->data + field->offset, field->size, record->abi.big_endian, number);
	return true;
}

static void put_heading(const struct kes_kind *shown, const char *name, uint64_t value, bool big_endian,
			struct kes_buf *out)
{
	const struct kes_field *field = kes_format_field(shown->format, kes_str_of(name));
	if (field && field->shape == KES_FIELD_NUMBER)
		kes_store(out->data + field->offset, field->size, big_endian, value);
}

void kes_probe_kind_remake(const struct kes_kind *shown, const struct kes_ring_record *records,
			   const struct kes_probe_site *returned, uint64_t duration_ns,
			   struct kes_remade *out)
{
	const struct kes_format *format = shown->format;
	size_t index = format->fields.count - value_count(shown), size = 0;
	for (size_t i = 0; i < format->fields.count; i++)
		size = KES_MAX(size, (size_t)format->fields.at[i].offset + format->fields.at[i].size);
	out->record.size = out->absent.size = 0;
	kes_buf_fill(&out->record, 0, size);
	kes_buf_fill(&out->absent, 0, format->fields.count);
	if (out->record.failed || out->absent.failed || !size)
		return;
	memcpy(out->record.data, records[0].data,
	       KES_MIN((size_t)records[0].size,
		       index < format->fields.count ? format->fields.at[index].offset : size));
	const struct kes_probe_site *sites[] = { shown->sites[0], shown->sites[1] };
	if (sites[1] && returned->values.count == sites[1]->values.count)
		sites[1] = returned;
	for (size_t i = 0; i < KES_COUNT(sites) && sites[i]; i++)
		for (size_t j = 0; j < sites[i]->values.count; j++, index++)
			out->absent.data[index] = !put_value(sites[i], &sites[i]->values.at[j], &records[i],
							     &format->fields.at[index], &out->record);
	if (sites[0]->return_address) {
		const bool big_endian = records[0].abi.big_endian;
		const uint64_t own = kes_field_value(
			kes_format_field(sites[0]->format, kes_str_of("__probe_ip")), records);
		put_heading(shown, "__probe_func", own - (uint64_t)sites[0]->distance, big_endian,
			    &out->record);
		put_heading(shown, "__probe_ret_ip", kes_field_value(sites[0]->return_address, records),
			    big_endian, &out->record);
	}
	if (shown->sites[1])
		kes_store(out->record.data + format->fields.at[index].offset, format->fields.at[index].size,
			  records[0].abi.big_endian, duration_ns);
}
