#include "probes/variables.h"

#include "base/suggest.h"
#include "symbols/elf_symbols.h"

enum {
	NAME_LIST_BYTES = 200
};

static struct kes_variable *named(const struct kes_variables *variables, struct kes_str name)
{
	for (size_t i = 0; variables && i < variables->count; i++)
		if (kes_str_is(name, variables->at[i].name))
			return &variables->at[i];
	return NULL;
}

/* A block's abstract entry comes first, so that the concrete one, which has the locations, replaces it. */
static bool add_declared(const struct kes_context *context, Dwarf_Die *scope, uint32_t depth,
			 struct kes_variables *out)
{
	Dwarf_Die child;
	KES_FOR_CHILDREN (child, scope) {
		const int tag = dwarf_tag(&child);
		const struct kes_variable variable = { tag == DW_TAG_formal_parameter ||
								       tag == DW_TAG_variable
							       ? kes_die_text(&child, DW_AT_name)
							       : NULL,
						       child, tag == DW_TAG_formal_parameter, false, depth };
		if (!variable.name || dwarf_hasattr(&child, DW_AT_declaration))
			continue;
		struct kes_variable *hidden = named(out, kes_str_of(variable.name));
		// A local hides another only from its own declaration on.
		if (hidden && hidden->depth < depth && context->site->line.line &&
		    kes_die_number(&child, DW_AT_decl_line) > context->site->line.line)
			continue;
		if (hidden && hidden->depth <= depth)
			*hidden = variable;
		else if (!hidden && !KES_VEC_PUSH(out, variable))
			return false;
	}
	return true;
}

/* A statement that needs no instruction may lie at the very end of its block's addresses. */
static bool block_holds(const struct kes_context *context, Dwarf_Die *block)
{
	const struct kes_site *site = context->site;
	if (!dwarf_hasattr(block, DW_AT_ranges) && !dwarf_hasattr(block, DW_AT_high_pc))
		return !site->starts_instance;
	return dwarf_haspc(block, site->address) > 0 &&
	       !(site->starts_instance && !site->instance.is_inlined);
}

static bool add_scope(const struct kes_context *context, Dwarf_Die scope, uint32_t depth,
		      struct kes_variables *out)
{
	Dwarf_Die origin = kes_die_origin(scope), child;
	if ((origin.addr != scope.addr && !add_declared(context, &origin, depth, out)) ||
	    !add_declared(context, &scope, depth, out))
		return false;
	KES_FOR_CHILDREN (child, &scope)
		if (dwarf_tag(&child) == DW_TAG_lexical_block && depth < KES_DIE_DEPTH_MAX &&
		    block_holds(context, &child) && !add_scope(context, child, depth + 1, out))
			return false;
	return true;
}

bool kes_variables_in_scope(const struct kes_context *context, struct kes_variables *out)
{
	out->count = 0;
	return !context->site->instance.unit || add_scope(context, context->site->instance.die, 0, out);
}

/* Prefers a definition to a declaration. dwz leaves shared entries in units that this one imports. */
static bool find_at_top(Dwarf_Die *parent, int tag, struct kes_str name, uint32_t depth, Dwarf_Die *out)
{
	Dwarf_Die child, inner;
	Dwarf_Attribute attribute;
	KES_FOR_CHILDREN (child, parent) {
		const int child_tag = dwarf_tag(&child);
		if (child_tag == tag && kes_str_is(name, kes_str_of(kes_die_text(&child, DW_AT_name)).at)) {
			*out = child;
			if (!dwarf_hasattr(&child, DW_AT_declaration))
				return true;
		}
		inner = child;
		if (depth < KES_DIE_DEPTH_MAX / 16 &&
		    (child_tag == DW_TAG_namespace ||
		     (child_tag == DW_TAG_imported_unit &&
		      dwarf_formref_die(dwarf_attr(&child, DW_AT_import, &attribute), &inner))) &&
		    find_at_top(&inner, tag, name, depth + 1, out))
			return true;
	}
	return false;
}

/* Another unit's variable is taken if it is external, or if it is the only one of its name. */
static int find_elsewhere(const struct kes_context *context, struct kes_str name, Dwarf_Die *out,
			  struct kes_error *err)
{
	struct kes_probe_target *target = context->target;
	KES_AUTO(unit_numbers) struct kes_unit_numbers units = { 0 };
	if (!kes_unit_index_find(&target->index, target->binary, name, &units))
		return kes_fail_memory(err);
	size_t statics = 0;
	Dwarf_Die found, only;
	for (size_t i = 0; i < units.count; i++) {
		if (!find_at_top(kes_unit_die(target->dwarf, &target->dwarf->units.at[units.at[i]]),
				 DW_TAG_variable, name, 0, &found))
			continue;
		if (dwarf_hasattr_integrate(&found, DW_AT_external) &&
		    dwarf_hasattr(&found, DW_AT_location)) {
			*out = found;
			return 0;
		}
		only = found;
		statics++;
	}
	// A misspelt local is likelier than a wish for some other file's static.
	if (statics == 1 && !out->addr && target->kind != KES_TARGET_KERNEL)
		*out = only;
	return 0;
}

static bool find_symbol(const struct kes_probe_target *target, const char *name, uint64_t *address)
{
	const struct kes_elf *elf = target->dwarf->elf;
	struct kes_elf_symbols symbols = kes_elf_symbols(elf, kes_elf_section_of_type(elf, SHT_SYMTAB));
	for (struct kes_elf_symbol symbol; kes_elf_symbol_next(&symbols, &symbol);) {
		*address = symbol.address;
		if (symbol.section && symbol.binding != STB_LOCAL && symbol.type != STT_TLS &&
		    symbol.type != STT_FUNC && strcmp(symbol.name, name) == 0)
			return true;
	}
	return false;
}

/* A global such as jiffies is only declared in C, and the linker places it. Any declaration has its type. */
static void find_declaration(const struct kes_probe_target *target, struct kes_variable *variable)
{
	if (variable->die.addr || !find_symbol(target, variable->name, &(uint64_t){ 0 }))
		return;
	for (size_t i = 0; i < target->dwarf->units.count; i++) {
		Dwarf_Die found = { 0 };
		find_at_top(kes_unit_die(target->dwarf, &target->dwarf->units.at[i]), DW_TAG_variable,
			    kes_str_of(variable->name), 0, &found);
		if (found.addr && dwarf_hasattr(&found, DW_AT_external)) {
			variable->die = found;
			return;
		}
	}
}

static int explain_absence(const struct kes_variables *locals, struct kes_str name, struct kes_error *err)
{
	if (!locals)
		return kes_fail(err, -ENOENT,
				"only $retval and globals are known at a return, and %.*s is neither; "
				"--latency shows a call's arguments with its result",
				KES_STR_ARG(name));
	struct kes_suggestion nearest = { .typed = name };
	KES_AUTO(buf) struct kes_buf list = { 0 };
	for (size_t i = 0; i < locals->count; i++) {
		kes_suggest(&nearest, locals->at[i].name);
		if (list.size < NAME_LIST_BYTES)
			kes_buf_printf(&list, "%s%s", i ? ", " : "; there are ", locals->at[i].name);
	}
	if (kes_suggestion_is_close(&nearest))
		return kes_fail(err, -ENOENT, "no variable %.*s is in scope (did you mean %s?)",
				KES_STR_ARG(name), nearest.best);
	return kes_fail(err, -ENOENT, "no variable %.*s is in scope%s", KES_STR_ARG(name),
			kes_buf_text(&list));
}

/* Whether the function has a parameter of that name, or any of its blocks a variable by @line. */
static bool is_declared_in(Dwarf_Die *scope, struct kes_str name, uint32_t line, uint32_t depth)
{
	Dwarf_Die child;
	KES_FOR_CHILDREN (child, scope) {
		const int tag = dwarf_tag(&child);
		const bool counts = tag == DW_TAG_formal_parameter ||
				    (tag == DW_TAG_variable && !dwarf_hasattr(&child, DW_AT_declaration) &&
				     (!line || kes_die_number(&child, DW_AT_decl_line) <= line));
		if (counts && kes_str_is(name, kes_str_of(kes_die_text(&child, DW_AT_name)).at))
			return true;
		if (tag == DW_TAG_lexical_block && depth < KES_DIE_DEPTH_MAX &&
		    is_declared_in(&child, name, line, depth + 1))
			return true;
	}
	return false;
}

int kes_variable_find(const struct kes_context *context, const struct kes_variables *locals,
		      struct kes_str name, struct kes_variable *out, struct kes_error *err)
{
	struct kes_probe_target *target = context->target;
	const struct kes_instance *instance = &context->site->instance;
	if (named(locals, name)) {
		*out = *named(locals, name);
		return 0;
	}
	*out = (struct kes_variable){ .name = kes_pool_text(&target->pool, name), .is_global = true };
	Dwarf_Die origin = instance->unit ? kes_die_origin(instance->die) : instance->die, top;
	// The user may mean the function's own, and a global of that name would be a wrong value.
	if (instance->unit && is_declared_in(&origin, name, context->site->line.line, 0))
		return explain_absence(locals, name, err);
	const bool is_defined = instance->unit && dwarf_diecu(&origin, &top, NULL, NULL) &&
				(find_at_top(kes_unit_die(target->dwarf, instance->unit), DW_TAG_variable,
					     name, 0, &out->die) ||
				 (top.addr != instance->unit->die.addr &&
				  find_at_top(&top, DW_TAG_variable, name, 0, &out->die)));
	if (!is_defined)
		KES_TRY(find_elsewhere(context, name, &out->die, err));
	find_declaration(target, out);
	return out->die.addr ? 0 : explain_absence(locals, name, err);
}

static int place_by_symbol(const struct kes_context *context, const char *name, struct kes_storage *out,
			   struct kes_error *err)
{
	uint64_t address;
	if (!find_symbol(context->target, name, &address))
		return kes_fail(err, -ENOENT, "it is defined outside %s",
				kes_path_name(kes_str_of(context->target->binary->elf->path)).at);
	*out = kes_storage_whole(true, kes_term_address(&context->target->pool, address));
	return 0;
}

/*
 * At the entry, a parameter whose location starts later is still in the register that the caller put it in.
 * That register is certain only while it and all before it are integers, in a function that is no clone.
 */
static bool place_by_convention(const struct kes_context *context, const struct kes_variable *variable,
				struct kes_storage *out)
{
	struct kes_probe_target *target = context->target;
	Dwarf_Die origin = kes_die_origin(context->site->instance.die), child;
	const struct kes_ksym *symbol = kes_probe_target_symbol(target, context->site->address);
	if (!kes_site_is_entry(context->site) || context->site->view || !variable->is_parameter || !symbol ||
	    strchr(kes_ksym_name(&target->binary->symbols, symbol), '.') ||
	    dwarf_hasattr_integrate(&origin, DW_AT_calling_convention) ||
	    kes_type_of(&origin).type_class > KES_TYPE_POINTER)
		return false;
	// Clang changes a static function's parameters without renaming it.
	if (!dwarf_hasattr_integrate(&origin, DW_AT_external) &&
	    dwarf_hasattr(&origin, DW_AT_call_all_calls) &&
	    strstr(kes_str_of(kes_die_text(&context->site->instance.unit->die, DW_AT_producer)).at, "clang"))
		return false;
	const struct kes_machine *machine = target->machine;
	uint32_t position = 0;
	KES_FOR_CHILDREN (child, &origin) {
		if (dwarf_tag(&child) != DW_TAG_formal_parameter)
			continue;
		// ARM passes two words in an even register and the next.
		const struct kes_type type = kes_type_of(&child);
		const uint32_t words = type.size > machine->word_size ? 2 : 1;
		position += position % words;
		// A constructor lists hidden parameters after `this`, which only some of its copies take.
		if ((position && dwarf_hasattr(&child, DW_AT_artificial)) ||
		    position + words > machine->argument_register_count || !kes_type_is_scalar(&type) ||
		    type.type_class == KES_TYPE_FLOAT)
			return false;
		*out = (struct kes_storage){ .count = words };
		for (uint32_t i = 0; i < words; i++)
			out->pieces[i] = (struct kes_piece){
				KES_PIECE_VALUE,
				kes_term_source(&target->pool,
						machine->registers[machine->argument_registers[position++]]),
				machine->word_size
			};
		if (kes_die_origin(variable->die).addr == child.addr)
			return true;
	}
	return false;
}

int kes_variable_storage(const struct kes_context *context, const struct kes_variable *variable,
			 struct kes_storage *out, struct kes_error *err)
{
	Dwarf_Die die = variable->die;
	if (variable->is_global && dwarf_hasattr(&die, DW_AT_declaration))
		return place_by_symbol(context, variable->name, out, err);
	const int result = kes_storage_of(context, &die, out, err);
	// Clang may describe only the value after a first assignment that needs no instruction.
	struct kes_storage passed;
	if (result == 0 && out->pieces[0].kind == KES_PIECE_VALUE &&
	    out->pieces[0].term->kind == KES_TERM_OPERATION &&
	    place_by_convention(context, variable, &passed))
		*out = passed;
	// A caller need not pass a parameter that the function never uses; such a one has no location at all.
	return result < 0 && dwarf_hasattr(&die, DW_AT_location) &&
			       place_by_convention(context, variable, out)
		       ? 0
		       : result;
}

struct kes_type kes_variable_complete_type(const struct kes_context *context, struct kes_type type)
{
	struct kes_dwarf *dwarf = context->target->dwarf;
	const char *name = type.type_class == KES_TYPE_RECORD && dwarf_hasattr(&type.die, DW_AT_declaration)
				   ? kes_die_text(&type.die, DW_AT_name)
				   : NULL;
	struct kes_type complete = type;
	for (size_t i = 0; name && i < dwarf->units.count; i++) {
		Dwarf_Die found;
		if (!find_at_top(kes_unit_die(dwarf, &dwarf->units.at[i]), dwarf_tag(&type.die),
				 kes_str_of(name), 0, &found))
			continue;
		// Two files may each have a private struct of one name, and then neither can be trusted.
		if (complete.size && (complete.size != kes_die_number(&found, DW_AT_byte_size) ||
				      kes_die_number(&complete.die, DW_AT_decl_line) !=
					      kes_die_number(&found, DW_AT_decl_line)))
			return type;
		complete.die = found;
		complete.size = kes_die_number(&found, DW_AT_byte_size);
	}
	return complete;
}
