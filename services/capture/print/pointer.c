#include "capture/print/pointer.h"

#include "arch/call_numbers.h"
#include "symbols/names.h"

enum {
	FAMILY_IPV4 = 2,
	FAMILY_IPV6 = 10,
	HEX_DUMP_MAX = 64,
	ERRNO_MAX = 4095,
};

void kes_print_known_symbol(struct kes_buf *out, const struct kes_symbol *symbol, enum kes_symbol_style style)
{
	kes_name_add(out, symbol->name, KES_NAME_FRAGMENT);
	if (style == KES_SYMBOL_OFFSET)
		kes_buf_printf(out, "+0x%x/0x%x", (uint32_t)symbol->offset, symbol->size);
	if (symbol->module && style != KES_SYMBOL_BARE)
		kes_buf_printf(out, " [%s]", symbol->module);
}

bool kes_print_symbol(struct kes_buf *out, const struct kes_print_context *context, uint64_t address,
		      enum kes_symbol_style style, bool is_return_address)
{
	struct kes_symbol symbol;
	const uint64_t code =
		is_return_address ? kes_resolver_code_address(context->resolver, address) : address;
	const uint64_t inside = is_return_address && code != context->probe_address
					? kes_resolver_call_address(context->resolver, code, context->time_ns)
					: code;
	if (!kes_print_find_symbol(context, inside, &symbol)) {
		kes_buf_add_text(out, "0x");
		kes_buf_add_hex(out, address, 1);
		return false;
	}
	symbol.offset += code - inside;
	kes_print_known_symbol(out, &symbol, style);
	return true;
}

bool kes_pointer_is_printed_by_value(struct kes_str extension)
{
	// An extension that the kernel does not know is ignored.
	return !extension.size || !strchr("RrhbMmIiEUVNadtCDgGOA4", extension.at[0]);
}

void kes_print_pointer_value(struct kes_buf *out, const struct kes_print_context *context,
			     const struct kes_conversion *conversion, uint64_t value)
{
	const size_t start = out->size;
	const int kind = conversion->extension.size ? conversion->extension.at[0] : 0;
	const uint32_t long_size = context->abi.long_size;
	const int64_t error = (int64_t)(0 - kes_extend(value, long_size, true));
	value = kes_extend(value, long_size, false);
	if (kind && strchr("sfSFB", kind)) {
		kes_print_symbol(out, context, value,
				 kind == 's' || kind == 'f' ? KES_SYMBOL_NAME : KES_SYMBOL_OFFSET,
				 kind == 'B');
	} else if (kind == 'e' && error > 0 && error <= ERRNO_MAX) {
		const char *name = strerrorname_np(
			(int)kes_usual_error_number(context->resolver->arch, (uint32_t)error));
		kes_buf_printf(out, name ? "-%s" : "-", name);
		if (!name)
			kes_buf_add_signed(out, error);
	} else {
		struct kes_conversion hex = *conversion;
		hex.letter = 'x';
		hex.size = long_size;
		hex.zeros |= hex.width < 0;
		hex.width = hex.width < 0 ? (int32_t)(2 * long_size) : hex.width;
		kes_printf_any_integer(out, &hex, value);
	}
	kes_printf_pad(out, conversion, start);
}

void kes_print_hex_bytes(struct kes_buf *out, struct kes_str bytes, char separator)
{
	for (size_t i = 0; i < bytes.size; i++) {
		if (i && separator)
			kes_buf_add_char(out, separator);
		kes_buf_add_hex(out, (uint8_t)bytes.at[i], 2);
	}
}

static bool bit_is_set(struct kes_str bytes, size_t bit, struct kes_abi abi)
{
	const size_t byte = bit / 8, in_long = byte % abi.long_size;
	const size_t at = abi.big_endian ? byte - in_long + abi.long_size - 1 - in_long : byte;
	return at < bytes.size && ((uint8_t)bytes.at[at] >> (bit % 8) & 1);
}

bool kes_print_bitmap(struct kes_buf *out, struct kes_str bytes, size_t bits, struct kes_abi abi)
{
	if (bits > bytes.size * 8)
		return false;
	for (size_t digit = (bits + 3) / 4; digit-- > 0;) {
		uint64_t value = 0;
		for (size_t bit = digit * 4; bit < digit * 4 + 4 && bit < bits; bit++)
			value |= (uint64_t)bit_is_set(bytes, bit, abi) << (bit % 4);
		kes_buf_add_hex(out, value, 1);
		if (digit && digit % 8 == 0)
			kes_buf_add_char(out, ',');
	}
	return true;
}

static bool print_bit_list(struct kes_buf *out, struct kes_str bytes, size_t bits, struct kes_abi abi)
{
	if (bits > bytes.size * 8)
		return false;
	const size_t start = out->size;
	for (size_t first = 0, end = 0; first < bits; first = ++end) {
		while (end < bits && bit_is_set(bytes, end, abi))
			end++;
		if (end > first)
			kes_buf_printf(out, end > first + 1 ? "%s%zu-%zu" : "%s%zu",
				       out->size > start ? "," : "", first, end - 1);
	}
	return true;
}

static bool has(struct kes_str flags, char flag)
{
	return flags.size && memchr(flags.at, flag, flags.size);
}

static void print_ipv4(struct kes_buf *out, const uint8_t *bytes, bool reversed, bool padded)
{
	for (size_t i = 0; i < 4; i++) {
		kes_buf_add_text(out, i ? "." : "");
		kes_buf_add_decimal(out, bytes[reversed ? 3 - i : i], padded ? 3 : 1, '0');
	}
}

/* RFC 5952: the first longest run of two or more zero groups becomes "::". */
static void print_short_ipv6(struct kes_buf *out, const uint8_t *bytes)
{
	const uint64_t middle = kes_load(bytes + 8, 4, true);
	const bool ends_in_ipv4 =
		(!kes_load(bytes, 8, true) && middle == 0xffff) || (middle & ~UINT64_C(0x02000000)) == 0x5efe;
	const size_t groups = ends_in_ipv4 ? 6 : 8;
	size_t gap = groups, gap_size = 1;
	for (size_t i = 0, run = 0; i < groups; i++) {
		run = kes_load(bytes + 2 * i, 2, true) ? 0 : run + 1;
		if (run > gap_size) {
			gap_size = run;
			gap = i + 1 - run;
		}
	}
	for (size_t i = 0; i < groups; i++) {
		if (i == gap) {
			kes_buf_add_text(out, "::");
			i += gap_size - 1;
			continue;
		}
		kes_buf_add_text(out, i && i != gap + gap_size ? ":" : "");
		kes_buf_add_hex(out, kes_load(bytes + 2 * i, 2, true), 1);
	}
	if (ends_in_ipv4) {
		kes_buf_add_char(out, ':');
		print_ipv4(out, bytes + 12, false, false);
	}
}

static void print_ipv6(struct kes_buf *out, const uint8_t *bytes, bool with_colons, bool shortened)
{
	if (with_colons && shortened) {
		print_short_ipv6(out, bytes);
		return;
	}
	for (size_t i = 0; i < 8; i++) {
		kes_buf_add_text(out, i && with_colons ? ":" : "");
		kes_buf_add_hex(out, kes_load(bytes + 2 * i, 2, true), 4);
	}
}

static bool print_socket_address(struct kes_buf *out, struct kes_abi abi, bool capital, struct kes_str flags,
				 struct kes_cursor cur)
{
	const uint16_t family = kes_cursor_u16(&cur);
	cur.big_endian = true;
	const uint16_t port = kes_cursor_u16(&cur);
	const uint32_t flow = family == FAMILY_IPV6 ? kes_cursor_u32(&cur) & 0x0fffffff : 0;
	const uint8_t *address = kes_cursor_take(&cur, family == FAMILY_IPV6 ? 16 : 4);
	cur.big_endian = abi.big_endian;
	const bool has_scope = family == FAMILY_IPV6 && has(flags, 's'),
		   has_flow = family == FAMILY_IPV6 && has(flags, 'f');
	const uint32_t scope = has_scope ? kes_cursor_u32(&cur) : 0;
	if (cur.overrun || !address)
		return false;
	if (family != FAMILY_IPV4 && family != FAMILY_IPV6) {
		kes_buf_add_text(out, "(einval)");
		return true;
	}

	const bool bracketed = family == FAMILY_IPV6 && (has(flags, 'p') || has_scope || has_flow);
	kes_buf_add_text(out, bracketed ? "[" : "");
	if (family == FAMILY_IPV6)
		print_ipv6(out, address, capital, has(flags, 'c'));
	else
		print_ipv4(out, address, has(flags, 'l') || (has(flags, 'h') && !abi.big_endian), !capital);
	kes_buf_add_text(out, bracketed ? "]" : "");
	if (has(flags, 'p'))
		kes_buf_printf(out, ":%u", port);
	if (has_flow)
		kes_buf_printf(out, "/%u", flow);
	if (has_scope)
		kes_buf_printf(out, "%%%u", scope);
	return true;
}

static bool print_ip(struct kes_buf *out, struct kes_abi abi, bool capital, struct kes_str flags,
		     struct kes_str bytes)
{
	const uint8_t *at = (const uint8_t *)bytes.at;
	if (kes_str_eat(&flags, "S"))
		return print_socket_address(out, abi, capital, flags,
					    (struct kes_cursor){ at, bytes.size, abi.big_endian, false });
	if (kes_str_starts(flags, "4") && bytes.size >= 4)
		print_ipv4(out, at, has(flags, 'l') || (has(flags, 'h') && !abi.big_endian), !capital);
	else if (kes_str_starts(flags, "6") && bytes.size >= 16)
		print_ipv6(out, at, capital, has(flags, 'c'));
	else
		return false;
	return true;
}

static bool print_mac(struct kes_buf *out, bool capital, struct kes_str flags, struct kes_str bytes)
{
	char ordered[6];
	if (bytes.size < sizeof(ordered))
		return false;
	for (size_t i = 0; i < sizeof(ordered); i++)
		ordered[i] = bytes.at[kes_str_starts(flags, "R") ? 5 - i : i];
	kes_print_hex_bytes(out, (struct kes_str){ ordered, sizeof(ordered) },
			    (char)(!capital                     ? 0
				   : kes_str_starts(flags, "F") ? '-'
								: ':'));
	return true;
}

static bool print_uuid(struct kes_buf *out, struct kes_str flags, struct kes_str bytes)
{
	static const uint8_t guid_order[8] = { 3, 2, 1, 0, 5, 4, 7, 6 };
	const bool swapped = kes_str_starts(flags, "l") || kes_str_starts(flags, "L");
	const bool capitals = kes_str_starts(flags, "B") || kes_str_starts(flags, "L");
	for (size_t i = 0; i < 16 && bytes.size >= 16; i++)
		kes_buf_printf(out, capitals ? "%s%02X" : "%s%02x",
			       i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "",
			       (uint8_t)bytes.at[swapped && i < 8 ? guid_order[i] : i]);
	return bytes.size >= 16;
}

static bool print_hex_dump(struct kes_buf *out, int32_t width, struct kes_str flags, struct kes_str bytes)
{
	const size_t count = width < 0 ? 1 : (size_t)KES_MIN(width, HEX_DUMP_MAX);
	if (count > bytes.size)
		return false;
	const int separator = has(flags, 'C') ? ':' : has(flags, 'D') ? '-' : has(flags, 'N') ? 0 : ' ';
	kes_print_hex_bytes(out, (struct kes_str){ bytes.at, count }, (char)separator);
	return true;
}

bool kes_print_pointer_target(struct kes_buf *out, struct kes_abi abi,
			      const struct kes_conversion *conversion, struct kes_str bytes)
{
	if (!conversion->extension.size)
		return false;
	const char kind = conversion->extension.at[0];
	const struct kes_str flags = kes_str_skip(conversion->extension, 1);
	// For these two the width is a count.
	if (kind == 'h')
		return print_hex_dump(out, conversion->width, flags, bytes);
	if (kind == 'b')
		return (has(flags, 'l') ? print_bit_list : kes_print_bitmap)(
			out, bytes, (size_t)KES_MAX(conversion->width, 0), abi);

	const size_t start = out->size;
	bool printed = false;
	if (kind == 'M' || kind == 'm') {
		printed = print_mac(out, kind == 'M', flags, bytes);
	} else if (kind == 'I' || kind == 'i') {
		printed = print_ip(out, abi, kind == 'I', flags, bytes);
	} else if (kind == 'U') {
		printed = print_uuid(out, flags, bytes);
	} else if (kind == 'a' && (bytes.size == 4 || bytes.size == 8)) {
		kes_buf_add_text(out, "0x");
		kes_buf_add_hex(out, kes_load((const uint8_t *)bytes.at, bytes.size, abi.big_endian),
				2 * bytes.size);
		printed = true;
	}
	kes_printf_pad(out, conversion, start);
	return printed;
}
