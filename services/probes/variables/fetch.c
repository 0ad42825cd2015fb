#include "probes/variables/fetch.h"

#include <inttypes.h>

#include "base/protobuf.h"
#include "kernel/probe_line.h"

enum {
	LOADS_MAX = 12,  // the kernel has 16 steps for an argument
	GUARDS_MAX = 2 * LOADS_MAX,
	SUFFIX_ROOM = 5,
	CHECKS_MAX = 8,
	SHARED_CHECK_BYTES = 256,
};

/* The value that is being added. */
struct pending_value {
	struct kes_fetches *fetches;
	struct kes_pool *pool;
	const char *name;
	struct kes_buf formula;
	size_t leaves;
	char *guards[GUARDS_MAX];
	size_t guard_count;
	uint32_t checks[CHECKS_MAX];
	size_t check_count;
};

static bool is_taken(const struct kes_fetches *fetches, const char *name)
{
	// The kernel's own fields.
	static const char *const reserved[] = { "common_type",    "common_flags", "common_preempt_count",
						"common_pid",     "common_tgid",  "__probe_ip",
						"__probe_ret_ip", "__probe_func" };
	struct kes_str number = kes_str_of(name);
	if (kes_str_is(number, KES_PROBE_RETURN_FIELD) ||
	    (kes_str_eat(&number, KES_PROBE_CHECK_FIELD) && kes_str_to_u64(number, 10, &(uint64_t){ 0 })))
		return true;
	for (size_t i = 0; i < fetches->arguments.count; i++)
		if (strncmp(fetches->arguments.at[i], name, strlen(name)) == 0 &&
		    fetches->arguments.at[i][strlen(name)] == '=')
			return true;
	for (size_t i = 0; i < fetches->values.count; i++)
		if (strcmp(fetches->values.at[i]->name, name) == 0)
			return true;
	for (size_t i = 0; i < KES_COUNT(reserved); i++)
		if (strcmp(reserved[i], name) == 0)
			return true;
	return false;
}

const char *kes_fetches_unused_name(const struct kes_fetches *fetches, struct kes_str name)
{
	struct kes_pool *pool = fetches->pool;
	name.size = KES_MIN(name.size, (size_t)KES_PROBE_ARGUMENT_NAME_MAX);
	const char *candidate = kes_pool_text(pool, name);
	name.size = KES_MIN(name.size, (size_t)KES_PROBE_ARGUMENT_NAME_MAX - SUFFIX_ROOM);
	for (uint32_t number = 2; is_taken(fetches, candidate) && !pool->failed; number++)
		candidate = kes_pool_printf(pool, "%.*s_%u", KES_STR_ARG(name), number);
	return candidate;
}

static int add_text(const struct kes_fetches *fetches, const struct kes_term *term, uint32_t loads,
		    struct kes_buf *out, struct kes_error *err)
{
	struct kes_probe_target *target = fetches->context->target;
	const uint32_t word_size = target->arch->word_size;
	if (term->kind == KES_TERM_SOURCE) {
		kes_buf_add_text(out, term->source);
		return 0;
	}
	if (term->kind == KES_TERM_ADDRESS)
		return kes_fail(err, -ENOTSUP,
				"its value is the address of something static, which depends on where the "
				"file is loaded");
	if (term->kind != KES_TERM_LOAD || loads == LOADS_MAX)
		return kes_fail(
			err, -ENOTSUP,
			"its address takes more arithmetic, or more pointers, than the kernel can follow");
	uint64_t offset;
	const struct kes_term *base = kes_term_base(term->left, &offset);
	if (base->kind == KES_TERM_ADDRESS)
		return kes_probe_target_add_static(target, base->number, fetches->context->site->address,
						   fetches->for_device, out, err) < 0
			       ? err->code = -ENOTSUP
			       : 0;
	if (base->kind == KES_TERM_CONSTANT)
		return kes_fail(err, -ENOTSUP, "the pointer is the constant %#" PRIx64 " there",
				base->number);
	if (base->kind == KES_TERM_LOAD && base->size != word_size)
		return kes_fail(err, -ENOTSUP, "its address is kept in less than a word");
	const int64_t distance = (int64_t)kes_extend(offset, word_size, true);
	kes_buf_printf(out, "%c%s%" PRIu64 "(", distance < 0 ? '-' : '+', term->is_user ? "u" : "",
		       distance < 0 ? 0 - (uint64_t)distance : (uint64_t)distance);
	KES_TRY(add_text(fetches, base, loads + 1, out, err));
	kes_buf_add_char(out, ')');
	return 0;
}

static int add_argument(struct kes_fetches *fetches, const char *name, struct kes_str text,
			struct kes_str type, struct kes_error *err)
{
	if (text.size + type.size + !!type.size > KES_PROBE_FETCH_MAX)
		return kes_fail(
			err, -ENOTSUP,
			"its fetch argument, %.*s, is longer than the kernel's limit of %u characters",
			KES_STR_ARG(text), KES_PROBE_FETCH_MAX);
	if (fetches->arguments.count == KES_PROBE_ARGUMENTS_MAX)
		return kes_fail(err, -ENOTSUP, "the kernel takes at most %u arguments",
				KES_PROBE_ARGUMENTS_MAX);
	const char *argument = kes_pool_printf(fetches->pool, "%s=%.*s%s%.*s", name, KES_STR_ARG(text),
					       type.size ? ":" : "", KES_STR_ARG(type));
	return KES_VEC_PUSH(&fetches->arguments, kes_message_text(argument)) ? 0 : kes_fail_memory(err);
}

static int add_field(struct pending_value *pending, const char *name, const struct kes_term *term,
		     const char *type, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_TRY(add_text(pending->fetches, term, 0, &text, err));
	return add_argument(pending->fetches, name, kes_buf_str(&text), kes_str_of(type), err);
}

/* Whether two fetches, such as "+8(%x0)" and "+12(%x0)", read close together through one pointer. */
static bool are_neighbours(const char *one, const char *other)
{
	char *one_rest, *other_rest;
	const long long distance = strtoll(one, &one_rest, 10) / SHARED_CHECK_BYTES -
				   strtoll(other, &other_rest, 10) / SHARED_CHECK_BYTES;
	return !distance && strcmp(one_rest, other_rest) == 0;
}

/*
 * When a read of a number faults, the kernel does not say so. A check of the same address does. A check is a
 * string, and all of an event's strings must fit a page. So a value in a buffer gets none of its own, and in
 * a program neighbours share one.
 */
static int add_check(struct pending_value *pending, struct kes_str fetch, struct kes_error *err)
{
	struct kes_fetches *fetches = pending->fetches;
	if (!fetches->for_device || pending->check_count == CHECKS_MAX)
		return 0;
	const bool shares = fetches->context && fetches->context->target->kind == KES_PROBE_IN_PROGRAM;
	Kestrace__Probe__Check check = KESTRACE__PROBE__CHECK__INIT;
	check.fetch = kes_message_text(kes_pool_text(pending->pool, fetch));
	uint32_t found = 0;
	for (; found < fetches->checks.count; found++) {
		const Kestrace__Probe__Check *other = fetches->checks.at[found];
		if (other->fetch == check.fetch || (shares && are_neighbours(other->fetch, check.fetch)))
			break;
	}
	if (found == fetches->checks.count && fetches->is_in_buffer)
		return 0;
	pending->checks[pending->check_count++] = found;
	if (found < fetches->checks.count)
		return 0;
	Kestrace__Probe__Check *kept = kes_pool_copy(pending->pool, &check, sizeof(check));
	return kept && KES_VEC_PUSH(&fetches->checks, kept) ? 0 : kes_fail_memory(err);
}

static int add_check_of(struct pending_value *pending, const struct kes_term *term, struct kes_error *err)
{
	if (term->kind != KES_TERM_LOAD || !term->is_guarded)
		return 0;
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_TRY(add_text(pending->fetches, term, 0, &text, err));
	return add_check(pending, kes_buf_str(&text), err);
}

/* Each pointer on the way is recorded too, as a guard. That shows a null one where the device has no check.
 */
static int add_guards(struct pending_value *pending, const struct kes_term *term, struct kes_error *err)
{
	struct kes_fetches *fetches = pending->fetches;
	const char *type = fetches->context->target->arch->word_size == 8 ? "x64" : "x32";
	while (fetches->for_device && term->kind == KES_TERM_LOAD) {
		const bool is_guarded = term->is_guarded;
		term = kes_term_base(term->left, &(uint64_t){ 0 });
		if (!is_guarded || term->kind == KES_TERM_ADDRESS || pending->guard_count == GUARDS_MAX)
			continue;
		KES_AUTO(buf) struct kes_buf ending = { 0 };
		kes_buf_add_char(&ending, '=');
		KES_TRY(add_text(fetches, term, 0, &ending, err));
		kes_buf_printf(&ending, ":%s", type);
		size_t found = 0;
		while (found < fetches->arguments.count &&
		       !kes_str_ends(kes_str_of(fetches->arguments.at[found]), kes_buf_text(&ending)))
			found++;
		if (found == fetches->arguments.count)
			KES_TRY(add_field(pending,
					  kes_fetches_unused_name(fetches, kes_str_of(KES_PROBE_GUARD_FIELD)),
					  term, type, err));
		struct kes_str argument = kes_str_of(fetches->arguments.at[found]);
		pending->guards[pending->guard_count++] =
			kes_message_text(kes_pool_text(pending->pool, kes_str_cut(&argument, '=')));
	}
	return 0;
}

static bool is_word(const struct kes_term *term)
{
	return term->kind == KES_TERM_SOURCE || (term->kind == KES_TERM_LOAD && term->size == 4);
}

/* "low | high << 32" */
static bool is_pair(const struct kes_term *term)
{
	const struct kes_term *high = term->right;
	return term->kind == KES_TERM_OPERATION && term->op == KES_OP_OR && is_word(term->left) &&
	       high->kind == KES_TERM_OPERATION && high->op == KES_OP_SHL && is_word(high->left) &&
	       high->right->kind == KES_TERM_CONSTANT && high->right->number == 32;
}

static int add_formula(struct pending_value *pending, const struct kes_term *term, bool of_pair,
		       struct kes_error *err)
{
	if (term->kind == KES_TERM_OPERATION) {
		KES_TRY(add_formula(pending, term->left, of_pair, err));
		KES_TRY(add_formula(pending, term->right, of_pair, err));
		kes_buf_printf(&pending->formula, "%s ", kes_operator_word(term->op));
		return 0;
	}
	if (term->kind == KES_TERM_CONSTANT) {
		const bool is_small_negative = 0 - term->number <= INT32_MAX && term->number;
		kes_buf_printf(&pending->formula, is_small_negative ? "0 %" PRIu64 " - " : "%" PRIu64 " ",
			       is_small_negative ? 0 - term->number : term->number);
		return 0;
	}
	// A kernel or a program moves as a whole, so a static address is the probe's own plus a constant.
	// That fails if the kernel moves the probe past a landing pad.
	const struct kes_site_context *context = pending->fetches->context;
	if (term->kind == KES_TERM_ADDRESS && context->target->kind != KES_PROBE_IN_MODULE &&
	    !pending->fetches->on_return &&
	    (!context->target->arch->probes.moves_past_landing_pad ||
	     context->address == context->site->address) &&
	    kes_probe_target_holds_static(context->target, term->number)) {
		const bool is_below = term->number < context->site->address;
		kes_buf_printf(&pending->formula, "__probe_ip %" PRIu64 " %c ",
			       is_below ? context->site->address - term->number
					: term->number - context->site->address,
			       is_below ? '-' : '+');
		return 0;
	}
	const char *wanted = kes_pool_printf(pending->pool, "%.*s_%s",
					     (int)KES_PROBE_ARGUMENT_NAME_MAX - SUFFIX_ROOM, pending->name,
					     !of_pair            ? "in"
					     : pending->leaves++ ? "hi"
								 : "lo");
	const char *name = kes_fetches_unused_name(pending->fetches, kes_str_of(wanted));
	const uint32_t size =
		term->kind == KES_TERM_LOAD ? term->size : pending->fetches->context->target->arch->word_size;
	KES_TRY(add_field(pending, name, term, kes_pool_printf(pending->pool, "x%u", size * 8), err));
	kes_buf_printf(&pending->formula, "%s ", name);
	KES_TRY(add_check_of(pending, term, err));
	return add_guards(pending, term, err);
}

/* The kernel can take an unsigned bitfield out of its container: "container >> offset & mask". */
static const struct kes_term *as_bitfield(struct kes_pool *pool, const struct kes_term *term,
					  const char **type)
{
	if (term->kind != KES_TERM_OPERATION || term->op != KES_OP_AND ||
	    term->right->kind != KES_TERM_CONSTANT || (*type)[0] != 'u')
		return NULL;
	const uint64_t mask = term->right->number;
	const struct kes_term *container = term->left;
	uint64_t offset = 0;
	if (container->kind == KES_TERM_OPERATION && container->op == KES_OP_SHR &&
	    container->right->kind == KES_TERM_CONSTANT) {
		offset = container->right->number;
		container = container->left;
	}
	uint64_t type_bits = 0;
	const uint64_t bits = (uint64_t)__builtin_popcountll(mask);
	kes_str_to_u64(kes_str_of(*type + 1), 10, &type_bits);
	if (container->kind != KES_TERM_LOAD || !mask || (mask & (mask + 1)) || bits > type_bits ||
	    offset > 64 || offset + bits > (uint64_t)container->size * 8)
		return NULL;
	*type = kes_pool_printf(pool, "b%" PRIu64 "@%" PRIu64 "/%u", bits, offset, container->size * 8);
	return container;
}

static int add_number(struct pending_value *pending, const struct kes_term *term, const char *type,
		      struct kes_error *err)
{
	const uint32_t word_size = pending->fetches->context->target->arch->word_size;
	uint64_t bits = 0;
	kes_str_to_u64(kes_str_of(type + 1), 10, &bits);
	const char *field_type = type;
	const struct kes_term *container = as_bitfield(pending->pool, term, &field_type);
	if (container || (term->kind == KES_TERM_SOURCE && bits <= (uint64_t)word_size * 8) ||
	    (term->kind == KES_TERM_LOAD && bits == (uint64_t)term->size * 8)) {
		KES_TRY(add_field(pending, pending->name, container ? container : term, field_type, err));
		KES_TRY(add_check_of(pending, container ? container : term, err));
		return add_guards(pending, container ? container : term, err);
	}
	// In a session, a constant goes into the formula: that saves bytes, and kernels before 5.4 cannot
	// fetch one.
	if (term->kind == KES_TERM_CONSTANT && !pending->fetches->for_device &&
	    bits <= (uint64_t)word_size * 8) {
		const char *text =
			kes_pool_printf(pending->pool, type[0] == 's' ? "\\%" PRId64 : "\\%" PRIu64,
					kes_extend(term->number, (size_t)bits / 8, type[0] == 's'));
		return add_argument(pending->fetches, pending->name, kes_str_of(text), kes_str_of(type), err);
	}
	if (term->term_count * 3 > KES_FORMULA_WORDS_MAX)
		return kes_fail(err, -ENOTSUP, "its location is too complex");
	return add_formula(pending, term, is_pair(term), err);
}

/* Appends the value if @result is 0. Otherwise it removes the fields that were added for it. */
static int finish_value(struct pending_value *pending, size_t fields_before, int result,
			Kestrace__ProbeValue value, struct kes_error *err)
{
	value.name = kes_message_text(pending->name);
	if (pending->formula.size)
		value.formula = kes_message_text(
			kes_pool_text(pending->pool, kes_str_trim(kes_buf_str(&pending->formula))));
	else
		value.type = NULL;
	value.guards = kes_pool_copy(pending->pool, pending->guards,
				     pending->guard_count * sizeof(*pending->guards));
	value.n_guards = pending->guard_count;
	value.checks = kes_pool_copy(pending->pool, pending->checks,
				     pending->check_count * sizeof(*pending->checks));
	value.n_checks = pending->check_count;
	if (result == 0 &&
	    !KES_VEC_PUSH(&pending->fetches->values, kes_pool_copy(pending->pool, &value, sizeof(value))))
		result = kes_fail_memory(err);
	if (result == 0 && (pending->pool->failed || pending->formula.failed))
		result = kes_fail_memory(err);
	if (result < 0)
		pending->fetches->arguments.count = fields_before;
	kes_buf_free(&pending->formula);
	return result;
}

int kes_fetches_add_number(struct kes_fetches *fetches, const char *name, const struct kes_term *term,
			   const char *type, bool is_address, struct kes_error *err)
{
	struct pending_value pending = { .fetches = fetches, .pool = fetches->pool, .name = name };
	Kestrace__ProbeValue value = KESTRACE__PROBE_VALUE__INIT;
	value.type = kes_message_text(type);
	value.has_is_address = value.is_address = is_address;
	const size_t before = fetches->arguments.count;
	return finish_value(&pending, before, add_number(&pending, term, type, err), value, err);
}

/* A text reports its own fault. */
static bool is_text(struct kes_str type)
{
	return kes_str_find(type, "string", NULL) || kes_str_find(type, "symstr", NULL);
}

int kes_fetches_add_memory(struct kes_fetches *fetches, const char *name, const struct kes_term *load,
			   const char *type, uint32_t max_length, struct kes_error *err)
{
	struct pending_value pending = { .fetches = fetches, .pool = fetches->pool, .name = name };
	const size_t before = fetches->arguments.count;
	int result = add_field(&pending, name, load, type, err);
	if (result == 0 && !is_text(kes_str_of(type)))
		result = add_check_of(&pending, load, err);
	Kestrace__ProbeValue value = KESTRACE__PROBE_VALUE__INIT;
	if (max_length)
		KES_SET(&value, max_length, max_length);
	return finish_value(&pending, before, result < 0 ? result : add_guards(&pending, load, err), value,
			    err);
}

int kes_fetches_add_raw(struct kes_fetches *fetches, const char *name, struct kes_str text,
			struct kes_str type, struct kes_error *err)
{
	struct pending_value pending = { .fetches = fetches, .pool = fetches->pool, .name = name };
	const size_t before = fetches->arguments.count;
	int result = add_argument(fetches, name, text, type, err);
	fetches->is_in_buffer =
		kes_str_ends(type, "]") || kes_str_is(type, "char") || (type.size == 2 && type.at[1] == '8');
	if (result == 0 && text.size && strchr("+-@", text.at[0]) && !is_text(type))
		result = add_check(&pending, text, err);
	return finish_value(&pending, before, result, (Kestrace__ProbeValue)KESTRACE__PROBE_VALUE__INIT, err);
}

int kes_fetches_add_hidden(struct kes_fetches *fetches, const char *name, const char *text,
			   struct kes_error *err)
{
	return add_argument(fetches, name, kes_str_of(text), kes_str_of(NULL), err);
}

void kes_auto_fetches(struct kes_fetches *fetches)
{
	KES_VEC_FREE(&fetches->arguments);
	KES_VEC_FREE(&fetches->values);
	KES_VEC_FREE(&fetches->checks);
}
