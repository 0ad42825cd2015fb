#include "ftrace/resets/dump_size.h"

#include <stdio.h>

enum {
	// A line's level and stamp, and then the event's task, CPU, flags and time.
	LINE_START_BYTES = 54,
	// What a conversion such as %d adds to its own length, and what one that gives a name does.
	NUMBER_BYTES = 6,
	NAME_BYTES = 28,
	RECORD_HEADER_BYTES = 4,
	MARKER_PERCENT = 330,
	TRACER_PERCENT = 500,
	FRAME_LINE_BYTES = 52,
	// The kernel's smallest buffer.
	PAGES_LEAST = 2,
};

uint32_t kes_dump_percent_of(const struct kes_format *format)
{
	size_t record = 0, text = LINE_START_BYTES + strlen(format->name);
	for (size_t i = 0; i < format->fields.count; i++)
		record = KES_MAX(record, (size_t)format->fields.at[i].offset + format->fields.at[i].size);
	struct kes_str rest = kes_str_of(format->print_fmt);
	kes_str_eat(&rest, "\"");
	for (size_t i = 0; i < rest.size && (rest.at[i] != '"' || (i && rest.at[i - 1] == '\\')); i++, text++)
		if (rest.at[i] == '%')
			text += kes_str_starts(kes_str_skip(rest, i), "%p") ? NAME_BYTES : NUMBER_BYTES;
	return (uint32_t)(100 * text / (record + RECORD_HEADER_BYTES));
}

uint32_t kes_dump_percent_least(bool has_tracer, bool has_stacks, uint32_t long_size)
{
	return has_stacks ? 100 * FRAME_LINE_BYTES / long_size : has_tracer ? TRACER_PERCENT : MARKER_PERCENT;
}

struct kes_dump_size kes_dump_size_for(uint64_t room, uint32_t percent, size_t cpus, uint32_t most_kb,
				       const struct kes_page_layout *layout)
{
	const uint64_t page_bytes = layout->page_size - layout->data_offset;
	const uint64_t text_for_page = page_bytes * cpus * percent / 100;
	const uint64_t fitting = (room - KES_MIN(room, (uint64_t)KES_PANIC_MESSAGE_BYTES)) / text_for_page;
	const uint64_t pages =
		KES_MAX(KES_MIN(fitting, (uint64_t)most_kb * 1024 / page_bytes), (uint64_t)PAGES_LEAST);
	// The kernel rounds a size up to whole pages.
	return (struct kes_dump_size){ (uint32_t)(pages * page_bytes / 1024), pages * text_for_page,
				       fitting >= PAGES_LEAST };
}

static uint32_t baud_of(const char *name, struct kes_str command_line)
{
	char argument[64];
	uint64_t baud;
	struct kes_str rest;
	snprintf(argument, sizeof(argument), "console=%s,", name);
	if (!kes_str_find(command_line, argument, &rest))
		return 0;
	size_t digits = 0;
	while (digits < rest.size && kes_is_digit(rest.at[digits]))
		digits++;
	return kes_str_to_u64((struct kes_str){ rest.at, digits }, 10, &baud) && baud <= UINT32_MAX
		       ? (uint32_t)baud
		       : 0;
}

/* A line is such as "ttyS0   -W- (EC p a)    4:64". */
struct kes_serial_console kes_serial_console_find(struct kes_str consoles, struct kes_str command_line)
{
	struct kes_serial_console slowest = { "", 0 };
	while (consoles.size) {
		struct kes_str line = kes_str_cut(&consoles, '\n');
		const struct kes_str name = kes_str_word(&line);
		if (!kes_str_starts(name, "tty") || name.size == 3 || kes_is_digit(name.at[3]) ||
		    !kes_str_find(line, "(E", NULL))
			continue;
		struct kes_serial_console found;
		kes_str_copy(found.name, sizeof(found.name), name);
		found.baud = baud_of(found.name, command_line);
		if (!slowest.baud || (found.baud && found.baud < slowest.baud))
			slowest = found;
	}
	return slowest;
}
