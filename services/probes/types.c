#include "probes/types.h"

#include <inttypes.h>

#include "base/suggest.h"

enum {
	NESTING_MAX = 24,
	RECORDS_MAX = 10000,
	MEMBER_LIST_BYTES = 240,
};

static bool follow(Dwarf_Die *die, uint32_t attribute, Dwarf_Die *out)
{
	Dwarf_Attribute found;
	return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &found), out) != NULL;
}

/* False past the last dimension. */
static bool bound_of(Dwarf_Die *array, uint32_t dimension, uint64_t *count)
{
	Dwarf_Die child;
	Dwarf_Attribute attribute;
	Dwarf_Word bound;
	KES_FOR_CHILDREN (child, array) {
		if (dwarf_tag(&child) != DW_TAG_subrange_type || dimension--)
			continue;
		const bool has_last =
			dwarf_formudata(dwarf_attr(&child, DW_AT_upper_bound, &attribute), &bound) == 0;
		*count = has_last ? (uint32_t)(bound + 1) : kes_die_number(&child, DW_AT_count);
		return true;
	}
	return false;
}

static enum kes_type_class class_of_number(Dwarf_Die *die)
{
	Dwarf_Die base;
	if (!dwarf_hasattr(die, DW_AT_encoding) && follow(die, DW_AT_type, &base) &&
	    dwarf_peel_type(&base, &base) == 0)
		die = &base;
	const uint64_t encoding = kes_die_number(die, DW_AT_encoding);
	if (encoding == DW_ATE_float || encoding == DW_ATE_complex_float)
		return KES_TYPE_FLOAT;
	return encoding == DW_ATE_signed || encoding == DW_ATE_signed_char || !encoding ? KES_TYPE_SIGNED
											: KES_TYPE_UNSIGNED;
}

static struct kes_type describe(Dwarf_Die declared, uint32_t dimension, uint32_t nesting)
{
	struct kes_type type = { .has_die = true, .declared = declared, .dimension = dimension };
	if (dwarf_peel_type(&declared, &type.die) != 0 || nesting > NESTING_MAX)
		return type;
	Dwarf_Die element;
	uint8_t address_size = 0;
	type.size = kes_die_number(&type.die, DW_AT_byte_size);
	switch (dwarf_tag(&type.die)) {
	case DW_TAG_base_type:
	case DW_TAG_enumeration_type:
		type.type_class = class_of_number(&type.die);
		break;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		dwarf_diecu(&type.die, &element, &address_size, NULL);
		type.type_class = KES_TYPE_POINTER;
		type.size = address_size;
		break;
	case DW_TAG_array_type:
		type.type_class = KES_TYPE_ARRAY;
		bound_of(&type.die, dimension, &type.count);
		if (bound_of(&type.die, dimension + 1, &(uint64_t){ 0 }))
			type.size = type.count * describe(declared, dimension + 1, nesting + 1).size;
		else if (follow(&type.die, DW_AT_type, &element))
			type.size = type.count * describe(element, 0, nesting + 1).size;
		break;
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_class_type:
		type.type_class = KES_TYPE_RECORD;
		// With type units, this entry only names the one that has the members.
		if (follow(&type.die, DW_AT_signature, &element))
			return describe(element, 0, nesting + 1);
		break;
	default:
		type.type_class = KES_TYPE_OTHER;
	}
	return type;
}

struct kes_type kes_type_of(Dwarf_Die *owner)
{
	Dwarf_Die declared;
	return follow(owner, DW_AT_type, &declared) ? describe(declared, 0, 0) : (struct kes_type){ 0 };
}

struct kes_type kes_type_element(const struct kes_type *type)
{
	Dwarf_Die die = type->die;
	if (type->type_class == KES_TYPE_ARRAY && bound_of(&die, type->dimension + 1, &(uint64_t){ 0 }))
		return describe(die, type->dimension + 1, 0);
	return kes_type_of(&die);
}

bool kes_type_is_char(const struct kes_type *type)
{
	Dwarf_Die die = type->die;
	return type->size == 1 && kes_type_is_scalar(type) &&
	       kes_str_is(kes_str_of(kes_die_text(&die, DW_AT_name)), "char");
}

static void add_name(struct kes_buf *out, const struct kes_type *type, uint32_t nesting)
{
	static const struct {
		int tag;
		const char *before;
	} words[] = { { DW_TAG_structure_type, "struct " }, { DW_TAG_union_type, "union " },
		      { DW_TAG_enumeration_type, "enum " }, { DW_TAG_class_type, "class " },
		      { DW_TAG_const_type, "const " },      { DW_TAG_volatile_type, "volatile " } };
	Dwarf_Die die = type->declared;
	if (!type->has_die || nesting > NESTING_MAX) {
		kes_buf_add_text(out, "void");
		return;
	}
	const int tag = dwarf_tag(&die);
	const struct kes_type inner = tag == DW_TAG_array_type ? kes_type_element(type) : kes_type_of(&die);
	const bool qualifies_pointer = inner.type_class == KES_TYPE_POINTER &&
				       (tag == DW_TAG_const_type || tag == DW_TAG_volatile_type);
	for (size_t i = 0; i < KES_COUNT(words); i++)
		kes_buf_add_text(out, words[i].tag == tag && !qualifies_pointer ? words[i].before : "");
	if (kes_die_text(&die, DW_AT_name) || type->type_class == KES_TYPE_OTHER ||
	    (tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
	     type->type_class != KES_TYPE_POINTER && type->type_class != KES_TYPE_ARRAY)) {
		kes_buf_add_text(out, kes_die_text(&die, DW_AT_name)  ? kes_die_text(&die, DW_AT_name)
				      : tag == DW_TAG_subroutine_type ? "function"
								      : "{...}");
		return;
	}
	const size_t start = out->size;
	add_name(out, &inner, nesting + 1);
	if (tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type)
		kes_buf_printf(out, "%s%c", kes_str_ends(kes_buf_str(out), "*") ? "" : " ",
			       tag == DW_TAG_pointer_type ? '*' : '&');
	if (tag == DW_TAG_array_type) {
		// The outer bound comes before the inner ones.
		const size_t bounds = start + strcspn(kes_buf_text(out) + start, "[");
		KES_AUTO(free) char *rest = strdup(kes_buf_text(out) + bounds);
		out->size = bounds;
		kes_buf_printf(out, "[%.0" PRIu64 "]%s", type->count, rest ? rest : "");
	}
}

void kes_type_add_name(struct kes_buf *out, const struct kes_type *type)
{
	add_name(out, type, 0);
}

/* Before DWARF 4, and in GCC's DWARF 4 too, a bitfield is counted from the top of its container. */
static bool place_member(Dwarf_Die *die, bool big_endian, struct kes_member *out)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset = 0;
	Dwarf_Sword from_top;
	Dwarf_Op *ops;
	size_t count;
	*out = (struct kes_member){ .type = kes_type_of(die),
				    .bits = (uint32_t)kes_die_number(die, DW_AT_bit_size) };
	if (dwarf_attr(die, DW_AT_data_member_location, &attribute) &&
	    dwarf_formudata(&attribute, &offset) != 0) {
		if (dwarf_getlocation(&attribute, &ops, &count) != 0 || count != 1 ||
		    ops[0].atom != DW_OP_plus_uconst)
			return false;  // a virtual base
		offset = ops[0].number;
	}
	out->bit_offset = offset * 8 + kes_die_number(die, DW_AT_data_bit_offset);
	if (dwarf_formsdata(dwarf_attr(die, DW_AT_bit_offset, &attribute), &from_top) == 0) {
		const uint64_t container = dwarf_hasattr(die, DW_AT_byte_size)
						   ? kes_die_number(die, DW_AT_byte_size)
						   : out->type.size;
		out->bit_offset +=
			big_endian ? (uint64_t)from_top : container * 8 - (uint64_t)from_top - out->bits;
	}
	return true;
}

struct search {
	struct kes_suggestion nearest;
	bool big_endian;
	struct kes_buf *list;  // may be null
	size_t limit;
	const char *obstacle;  // why the member that was found cannot be read
	size_t records;        // visited: in damaged DWARF, a struct can hold itself
};

static bool search_members(Dwarf_Die record, struct search *search, struct kes_member *out, uint32_t nesting);

/* Looks into an anonymous member or a base class. */
static bool search_part(Dwarf_Die *part, struct search *search, struct kes_member *out, uint32_t nesting)
{
	struct kes_member outer;
	if (nesting >= NESTING_MAX || search->records++ >= RECORDS_MAX ||
	    !place_member(part, search->big_endian, &outer) || outer.type.type_class != KES_TYPE_RECORD ||
	    !search_members(outer.type.die, search, out, nesting + 1))
		return false;
	out->bit_offset += outer.bit_offset;
	return true;
}

static void offer_member(struct search *search, const char *name)
{
	kes_suggest(&search->nearest, name);
	if (search->list && search->list->size < search->limit)
		kes_buf_printf(search->list, ", %s%s", name,
			       search->list->size + strlen(name) + 2 < search->limit ? "" : "...");
}

/* A class's own members hide those of its bases. */
static bool search_members(Dwarf_Die record, struct search *search, struct kes_member *out, uint32_t nesting)
{
	Dwarf_Die child;
	KES_FOR_CHILDREN (child, &record) {
		if (dwarf_tag(&child) != DW_TAG_member && dwarf_tag(&child) != DW_TAG_variable)
			continue;
		const char *name = kes_die_text(&child, DW_AT_name);
		const bool is_static = dwarf_hasattr(&child, DW_AT_declaration);
		if (!name && search_part(&child, search, out, nesting))
			return true;
		if (name && !is_static)
			offer_member(search, name);
		if (!name || !kes_str_is(search->nearest.typed, name))
			continue;
		if (is_static)
			search->obstacle = "is static; write it as CLASS::NAME";
		return place_member(&child, search->big_endian, out);
	}
	uint32_t bases = 0;
	KES_FOR_CHILDREN (child, &record)
		bases += dwarf_tag(&child) == DW_TAG_inheritance && search_part(&child, search, out, nesting);
	if (bases > 1)
		search->obstacle =
			"is in more than one base class; use a raw argument such as +8(%REGISTER):u32";
	return bases > 0;
}

/* GCC describes a member's byte order only if it is not the machine's. */
static bool is_swapped(struct kes_type type)
{
	for (uint32_t i = 0; i < NESTING_MAX && type.type_class == KES_TYPE_ARRAY; i++)
		type = kes_type_element(&type);
	return type.size > 1 && kes_die_number(&type.die, DW_AT_endianity) != DW_END_default;
}

void kes_type_add_members(struct kes_buf *out, const struct kes_type *record, size_t limit)
{
	struct search search = { .nearest.typed = kes_str_of(NULL), .list = out, .limit = limit };
	search_members(record->die, &search, &(struct kes_member){ 0 }, 0);
}

int kes_type_find_member(const struct kes_type *record, struct kes_str name, bool big_endian,
			 struct kes_member *out, struct kes_error *err)
{
	struct search search = { .nearest.typed = name, .big_endian = big_endian };
	if (search_members(record->die, &search, out, 0)) {
		if (is_swapped(out->type))
			search.obstacle =
				"is not in the machine's byte order; for its bytes, use a raw argument such "
				"as +8(%REGISTER):x8[4]";
		return search.obstacle ? kes_fail(err, -ENOTSUP, "the member %.*s %s", KES_STR_ARG(name),
						  search.obstacle)
				       : 0;
	}
	KES_AUTO(buf) struct kes_buf type = { 0 }, members = { 0 };
	kes_type_add_name(&type, record);
	kes_type_add_members(&members, record, MEMBER_LIST_BYTES);
	if (!members.size)
		return kes_fail(err, -ENOENT, "the DWARF does not list the members of %s",
				kes_buf_text(&type));
	if (kes_suggestion_is_close(&search.nearest))
		return kes_fail(err, -ENOENT, "%s has no member %.*s (did you mean %s?)", kes_buf_text(&type),
				KES_STR_ARG(name), search.nearest.best);
	return kes_fail(err, -ENOENT, "%s has no member %.*s; it has %s", kes_buf_text(&type),
			KES_STR_ARG(name), kes_buf_text(&members) + 2);
}
