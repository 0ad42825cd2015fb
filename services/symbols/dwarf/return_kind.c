#include "symbols/dwarf/return_kind.h"

enum {
	TYPE_HOPS_MAX = 16
};

/* Replaces *@die with its type, less any typedefs and qualifiers. False for void. */
static bool follow_type(Dwarf_Die *die, bool *is_const)
{
	for (uint32_t hops = 0; hops < TYPE_HOPS_MAX; hops++) {
		Dwarf_Attribute attribute;
		if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), die))
			return false;
		const int tag = dwarf_tag(die);
		*is_const |= tag == DW_TAG_const_type;
		if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
		    tag != DW_TAG_restrict_type)
			break;
	}
	return true;
}

/* Of a function's result, or of a parameter. With void, it is KES_RETURNS_NOT_KNOWN. */
static enum kes_return_kind kind_of_type(Dwarf_Die die)
{
	bool is_const = false;
	if (!follow_type(&die, &is_const))
		return KES_RETURNS_NOT_KNOWN;
	if (dwarf_tag(&die) != DW_TAG_pointer_type)
		return KES_RETURNS_OTHER;
	is_const = false;
	const bool is_untyped = !follow_type(&die, &is_const) ||
				(dwarf_tag(&die) == DW_TAG_base_type && dwarf_bytesize(&die) == 1);
	return is_untyped && !is_const ? KES_RETURNS_MEMORY : KES_RETURNS_POINTER;
}

static bool is_void_pointer(Dwarf_Die die)
{
	bool is_const = false;
	return follow_type(&die, &is_const) && dwarf_tag(&die) == DW_TAG_pointer_type &&
	       !follow_type(&die, &is_const) && !is_const;
}

enum kes_return_kind kes_die_return_kind(Dwarf_Die function)
{
	Dwarf_Die origin = kes_die_origin(function), child;
	size_t parameters = 0, void_pointers = 0;
	KES_FOR_CHILDREN (child, &origin) {
		if (dwarf_tag(&child) != DW_TAG_formal_parameter)
			continue;
		parameters++;
		void_pointers += is_void_pointer(child);
	}
	const enum kes_return_kind kind = kind_of_type(origin);
	// DWARF that has only lines names no type either, but it has no parameters and no prototypes.
	if (kind == KES_RETURNS_NOT_KNOWN &&
	    (parameters || dwarf_hasattr_integrate(&origin, DW_AT_prototyped)))
		return KES_RETURNS_OTHER;
	// That is the signature of a thread's function.
	return kind == KES_RETURNS_MEMORY && parameters == 1 && void_pointers == 1 ? KES_RETURNS_POINTER
										   : kind;
}
