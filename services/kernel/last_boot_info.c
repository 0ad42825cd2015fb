#include "kernel/last_boot_info.h"

#include <inttypes.h>

/*
 * The text gives the kernel's _text as "ADDRESS\t[kernel]"; up to Linux 6.14,
 * the opposite of the slide as "text delta:\tNUMBER".
 */
bool kes_last_boot_slide(struct kes_str info, const struct kes_kallsyms *today, uint64_t *slide)
{
	const struct kes_ksym *text = kes_kallsyms_core_symbol(today, "_text");
	while (info.size) {
		struct kes_str line = kes_str_cut(&info, '\n');
		uint64_t number;
		if (kes_str_eat(&line, "text delta:")) {
			line = kes_str_trim(line);
			const bool is_negative = kes_str_eat(&line, "-");
			if (!kes_str_to_u64(line, 10, &number))
				return false;
			*slide = is_negative ? number : 0 - number;
			return true;
		}
		if (text && kes_str_to_u64(kes_str_word(&line), 16, &number) && number &&
		    kes_str_is(kes_str_word(&line), "[kernel]")) {
			*slide = number - text->address;
			return true;
		}
	}
	return false;
}

bool kes_last_boot_next_module(struct kes_str *rest, struct kes_str *name, uint64_t *address)
{
	while (rest->size) {
		struct kes_str line = kes_str_cut(rest, '\n');
		if (kes_str_to_u64(kes_str_word(&line), 16, address) && (*name = kes_str_word(&line)).size &&
		    !kes_str_is(*name, "[kernel]"))
			return true;
	}
	return false;
}

void kes_last_boot_move_strings(struct kes_str lines, uint64_t slide, struct kes_buf *out)
{
	while (lines.size) {
		struct kes_str line = kes_str_cut(&lines, '\n');
		uint64_t address;
		if (kes_str_to_u64(kes_str_trim(kes_str_cut(&line, ':')), 0, &address))
			kes_buf_printf(out, "0x%" PRIx64 " :%.*s\n", address + slide, KES_STR_ARG(line));
	}
}
