#include "capture/print/print_fmt.h"

#include "base/linux_version.h"
#include "capture/print/expr.h"
#include "kernel/c_token.h"

enum {
	MEMO_BITS = 4
};

struct memo {
	uint64_t value;
	bool is_set;
	uint8_t size;
	char text[118];
};

/* Text, then a conversion and the expressions for its "*"s and its value. */
struct piece {
	struct kes_str text;
	struct kes_conversion conversion;
	uint32_t width, precision, value;
	uint64_t fields;  // a bit for each field that the value is made from

	// Most values are a field, or an element of one, as it is. Then @direct has a size, and no tree is
	// walked.
	struct kes_field direct;
	uint32_t direct_end;  // of the whole field
	// Most others are the names of one number's flags, which take long to find and seldom differ.
	const struct kes_field *only_number;
	struct memo *memos;
};

struct kes_print_fmt {
	struct kes_expressions expressions;
	struct kes_buf format;
	KES_VEC(struct piece) pieces;
	bool is_compiled, has_addresses;
	uint64_t address_fields;
};

/* The fields past the 63rd share a bit, and count as never shown. */
static uint64_t field_bit(const struct kes_expressions *expressions, const struct kes_field *field)
{
	const ptrdiff_t index = field - expressions->format->fields.at;
	return UINT64_C(1) << KES_MIN(index, 63);
}

static bool take_argument(struct kes_print_fmt *compiled, struct kes_str *rest, uint32_t *root)
{
	return kes_str_trim(*rest).size && kes_expr_parse(&compiled->expressions, rest, root);
}

static void note_fields(struct kes_print_fmt *compiled, struct piece *piece, size_t first_node)
{
	const struct kes_expressions *expressions = &compiled->expressions;
	for (size_t i = first_node; i < expressions->nodes.count; i++)
		if (expressions->nodes.at[i].field)
			piece->fields |= field_bit(expressions, expressions->nodes.at[i].field);

	const struct kes_node *node = &expressions->nodes.at[piece->value];
	while (node->op == KES_OP_CAST || node->op == KES_OP_INDEX)
		node = &expressions->nodes.at[node->a];
	if (piece->conversion.letter == 'p' && kes_pointer_is_printed_by_value(piece->conversion.extension) &&
	    node->op == KES_OP_FIELD)
		compiled->address_fields |= field_bit(expressions, node->field) & INT64_MAX;
}

static void find_direct(const struct kes_expressions *expressions, struct piece *piece)
{
	const struct kes_node *nodes = expressions->nodes.at, *node = &nodes[piece->value];
	const struct kes_field *field = node->op == KES_OP_FIELD ? node->field : NULL;
	if (field && piece->conversion.letter == 's' && field->shape == KES_FIELD_TEXT)
		piece->direct = *field;
	if (!strchr("diuxX", piece->conversion.letter))
		return;
	if (field && field->shape == KES_FIELD_NUMBER)
		piece->direct = *field;
	if (node->op != KES_OP_INDEX || nodes[node->a].op != KES_OP_FIELD ||
	    nodes[node->b].op != KES_OP_NUMBER)
		return;
	field = nodes[node->a].field;
	const uint64_t index = nodes[node->b].value.number;
	if (field->shape != KES_FIELD_ARRAY || field->place != KES_FIELD_INLINE ||
	    index >= field->size / field->element_size)
		return;
	piece->direct = (struct kes_field){ .offset = field->offset + (uint32_t)index * field->element_size,
					    .size = field->element_size,
					    .is_signed = field->is_signed };
	piece->direct_end = field->offset + field->size;
}

static void find_shortcut(const struct kes_expressions *expressions, struct piece *piece)
{
	const struct kes_conversion *conversion = &piece->conversion;
	if (conversion->width_follows || conversion->precision_follows)
		return;
	find_direct(expressions, piece);
	if (piece->direct.size || conversion->letter != 's' || piece->fields > INT64_MAX ||
	    __builtin_popcountll(piece->fields) != 1)
		return;
	const struct kes_field *field = &expressions->format->fields.at[__builtin_ctzll(piece->fields)];
	piece->only_number = field->shape == KES_FIELD_NUMBER ? field : NULL;
}

/* Takes the format string and its comma. Some events have quotes inside it that the kernel did not escape. */
static bool take_format(struct kes_str *rest, struct kes_buf *format)
{
	const struct kes_str all = kes_str_trim(*rest);
	struct kes_token token = kes_token_next(rest);
	if (token.kind != KES_TOKEN_STRING)
		return false;
	for (; token.kind == KES_TOKEN_STRING; token = kes_token_next(rest))
		kes_token_decode(token, format);
	if (token.kind == KES_TOKEN_END || kes_str_is(token.text, ","))
		return true;
	if (!kes_str_find(kes_str_skip(all, 1), "\", ", rest))
		return false;
	format->size = 0;
	kes_token_decode((struct kes_token){ KES_TOKEN_STRING,
					     { all.at, (size_t)(rest->at - all.at) - strlen(", ") } },
			 format);
	return true;
}

static bool compile(struct kes_print_fmt *compiled, struct kes_str rest)
{
	if (!take_format(&rest, &compiled->format) || compiled->format.failed)
		return false;
	for (struct kes_str format = kes_buf_str(&compiled->format); format.size;) {
		struct piece piece = { 0 };
		const struct kes_conversion *conversion = &piece.conversion;
		piece.text = kes_printf_next(&format, compiled->expressions.abi.long_size, &piece.conversion);
		if (conversion->letter && conversion->letter != '%') {
			const size_t first_node = compiled->expressions.nodes.count;
			if ((conversion->width_follows && !take_argument(compiled, &rest, &piece.width)) ||
			    (conversion->precision_follows &&
			     !take_argument(compiled, &rest, &piece.precision)) ||
			    !take_argument(compiled, &rest, &piece.value))
				return false;
			compiled->has_addresses |= conversion->letter == 'p';
			note_fields(compiled, &piece, first_node);
			find_shortcut(&compiled->expressions, &piece);
		}
		if (!KES_VEC_PUSH(&compiled->pieces, piece))
			return false;
	}
	return true;
}

struct kes_print_fmt *kes_print_fmt_compile(const struct kes_format *format, struct kes_abi abi)
{
	struct kes_print_fmt *compiled = malloc(sizeof(*compiled));
	if (!compiled)
		return NULL;
	*compiled = (struct kes_print_fmt){ .expressions = { .format = format, .abi = abi } };
	compiled->is_compiled = compile(compiled, kes_str_of(format->print_fmt));
	for (size_t i = 0; i < format->fields.count; i++)
		compiled->has_addresses |= format->fields.at[i].is_pointer;
	return compiled;
}

void kes_print_fmt_free(struct kes_print_fmt *compiled)
{
	KES_VEC_FREE(&compiled->expressions.nodes);
	kes_buf_free(&compiled->expressions.literals);
	kes_buf_free(&compiled->format);
	for (size_t i = 0; i < compiled->pieces.count; i++)
		free(compiled->pieces.at[i].memos);
	KES_VEC_FREE(&compiled->pieces);
	free(compiled);
}

bool kes_print_fmt_is_compiled(const struct kes_print_fmt *compiled)
{
	return compiled->is_compiled;
}

bool kes_print_fmt_is_address(const struct kes_print_fmt *compiled, const struct kes_field *field)
{
	return field->is_pointer || (compiled->address_fields & field_bit(&compiled->expressions, field));
}

bool kes_print_fmt_has_addresses(const struct kes_print_fmt *compiled)
{
	return compiled->has_addresses;
}

/* A `const char *` field points at one of the kernel's constant strings. */
static void print_string_at(const struct kes_print_context *context, const struct kes_conversion *conversion,
			    uint64_t address, struct kes_buf *out)
{
	address = kes_extend(address, context->abi.long_size, false);
	const char *text = address ? kes_string_table_find(context->strings, address) : "(null)";
	if (text) {
		kes_printf_text(out, conversion, kes_str_of(text));
	} else {
		kes_buf_add_text(out, "0x");
		kes_buf_add_hex(out, address, 1);
	}
}

static bool print_value(const struct kes_print_context *context, const struct kes_conversion *conversion,
			const struct kes_value *value, struct kes_buf *out)
{
	const bool is_number = value->kind == KES_VALUE_NUMBER;
	if (conversion->letter == 's') {
		if (is_number)
			print_string_at(context, conversion, value->number, out);
		else
			kes_printf_text(out, conversion,
					value->kind == KES_VALUE_MADE ? kes_buf_str(context->scratch)
								      : value->bytes);
		return true;
	}
	if (conversion->letter != 'p')
		return is_number && kes_printf_integer(out, conversion, value->number);
	if (!kes_pointer_is_printed_by_value(conversion->extension))
		return value->kind == KES_VALUE_BYTES &&
		       kes_print_pointer_target(out, context->abi, conversion, value->bytes);
	if (is_number)
		kes_print_pointer_value(out, context, conversion, value->number);
	return is_number;
}

/* Leaves in *@value what it printed. */
static bool print_evaluated(const struct piece *piece, const struct kes_print_context *context,
			    struct kes_evaluation *evaluation, struct kes_value *value, struct kes_buf *out)
{
	struct kes_conversion conversion = piece->conversion;
	uint64_t count;
	if (conversion.width_follows) {
		if (!kes_expr_number(evaluation, kes_expr_node(evaluation, piece->width), &count))
			return false;
		kes_conversion_set_width(&conversion, (int32_t)count);
	}
	if (conversion.precision_follows) {
		if (!kes_expr_number(evaluation, kes_expr_node(evaluation, piece->precision), &count))
			return false;
		kes_conversion_set_precision(&conversion, (int32_t)count);
	}
	return kes_expr_evaluate(evaluation, kes_expr_node(evaluation, piece->value), value) &&
	       print_value(context, &conversion, value, out);
}

static bool print_direct(const struct piece *piece, const struct kes_ring_record *record, struct kes_buf *out)
{
	uint64_t number;
	struct kes_str text;
	if (piece->direct.shape == KES_FIELD_NUMBER)
		return piece->direct_end <= record->size &&
		       kes_field_number(&piece->direct, record, &number) &&
		       kes_printf_integer(out, &piece->conversion, number);
	if (!kes_field_bytes(&piece->direct, record, &text))
		return false;
	kes_printf_text(out, &piece->conversion, text);
	return true;
}

static bool print_piece(struct piece *piece, const struct kes_print_context *context,
			struct kes_evaluation *evaluation, struct kes_buf *out)
{
	if (piece->direct.size)
		return print_direct(piece, evaluation->record, out);
	struct kes_value value;
	uint64_t number;
	if (!kes_field_number(piece->only_number, evaluation->record, &number) ||
	    (!piece->memos && !(piece->memos = calloc(1 << MEMO_BITS, sizeof(struct memo)))))
		return print_evaluated(piece, context, evaluation, &value, out);

	struct memo *memo = &piece->memos[number * UINT64_C(0x9e3779b97f4a7c15) >> (64 - MEMO_BITS)];
	if (memo->is_set && memo->value == number) {
		kes_buf_add(out, memo->text, memo->size);
		return true;
	}
	const size_t start = out->size;
	if (!print_evaluated(piece, context, evaluation, &value, out))
		return false;
	// Here a number is a string's address, and a live session may send that string later.
	const struct kes_str text = kes_str_skip(kes_buf_str(out), start);
	if (value.kind != KES_VALUE_NUMBER && text.size <= sizeof(memo->text) && !out->failed) {
		*memo = (struct memo){ .value = number, .is_set = true, .size = (uint8_t)text.size };
		memcpy(memo->text, text.at, text.size);
	}
	return true;
}

bool kes_print_fmt_print(const struct kes_print_fmt *compiled, const struct kes_print_context *context,
			 const struct kes_ring_record *record, struct kes_buf *out)
{
	const size_t start = out->size;
	struct kes_evaluation evaluation;  // its locals are set before they are read
	evaluation.expressions = &compiled->expressions;
	evaluation.record = record;
	evaluation.made = context->scratch;

	uint64_t shown = 0, shown_whole = 0, owed = 0, owed_whole = 0;
	bool printed = compiled->is_compiled;
	for (size_t i = 0; printed && i < compiled->pieces.count; i++) {
		struct piece *piece = &compiled->pieces.at[i];
		kes_buf_add_str(out, piece->text);
		if (piece->conversion.letter == '%')
			kes_buf_add_char(out, '%');
		if (piece->conversion.letter == '%' || !piece->conversion.letter ||
		    print_piece(piece, context, &evaluation, out)) {
			shown |= piece->fields & INT64_MAX;
			shown_whole |=
				piece->direct.size && !piece->direct_end ? piece->fields & INT64_MAX : 0;
			continue;
		}
		// A `struct page *` is computed from a pfn and the kernel's variables, and an age from a time
		// and `jiffies`. If that field is printed too, nothing is lost by leaving the result out, and
		// the rest stays readable.
		printed =
			piece->conversion.letter != 's' && !piece->conversion.extension.size && piece->fields;
		*(piece->conversion.letter == 'p' ? &owed : &owed_whole) |= piece->fields;
		kes_buf_add_char(out, '?');
	}
	if (printed && !(owed & ~shown) && !(owed_whole & ~shown_whole))
		return true;
	out->size = start;
	return false;
}

/* Arguments are aligned to their size, but to no more than 4. */
static uint64_t take_packed(struct kes_cursor *cur, size_t total, uint32_t size)
{
	const uint32_t alignment = KES_MIN(size, 4U);
	kes_cursor_take(cur, (alignment - (total - cur->left) % alignment) % alignment);
	return kes_cursor_uint(cur, size);
}

/*
 * Since about 4.16 the kernel stores the text of a pointer that it would have to follow; before, the pointer.
 */
static bool holds_text(const struct kes_cursor *cur)
{
	size_t size = 0;
	while (size < cur->left && cur->at[size] >= ' ' && cur->at[size] <= '~')
		size++;
	return size && size < cur->left && !cur->at[size];
}

/* Since Linux 6.14, the number for a "%hd" or a "%hhd" is stored as an int. */
static uint32_t packed_size(const struct kes_print_context *context, const struct kes_conversion *conversion)
{
	if (conversion->letter == 'c')
		return 1;
	return context->linux_version >= KES_LINUX(6, 14) ? KES_MAX(conversion->size, 4U) : conversion->size;
}

static bool print_packed_one(const struct kes_print_context *context, struct kes_conversion *conversion,
			     struct kes_cursor *cur, size_t total, struct kes_buf *out)
{
	if (conversion->width_follows)
		kes_conversion_set_width(conversion, (int32_t)take_packed(cur, total, 4));
	if (conversion->precision_follows)
		kes_conversion_set_precision(conversion, (int32_t)take_packed(cur, total, 4));

	const bool is_pointer = conversion->letter == 'p';
	if (conversion->letter == 's')
		kes_printf_text(out, conversion, kes_cursor_cstr(cur));
	else if (is_pointer && !kes_pointer_is_printed_by_value(conversion->extension) && holds_text(cur))
		kes_buf_add_str(out, kes_cursor_cstr(cur));
	else if (is_pointer)
		kes_print_pointer_value(out, context, conversion,
					take_packed(cur, total, context->abi.long_size));
	else if (!kes_printf_integer(out, conversion,
				     take_packed(cur, total, packed_size(context, conversion))))
		return false;
	return !cur->overrun;
}

bool kes_print_packed(const struct kes_print_context *context, struct kes_str format,
		      struct kes_str arguments, struct kes_buf *out)
{
	const size_t start = out->size;
	struct kes_cursor cur = { (const uint8_t *)arguments.at, arguments.size, context->abi.big_endian,
				  false };
	while (format.size) {
		struct kes_conversion conversion;
		kes_buf_add_str(out, kes_printf_next(&format, context->abi.long_size, &conversion));
		if (conversion.letter == '%') {
			kes_buf_add_char(out, '%');
		} else if (conversion.letter &&
			   !print_packed_one(context, &conversion, &cur, arguments.size, out)) {
			out->size = start;
			return false;
		}
	}
	return true;
}
