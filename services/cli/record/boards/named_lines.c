#include "cli/record/boards/named_lines.h"

#include "base/scope.h"

#define PROGRAM "kestrace: "

struct pollfd kes_line_source_pollfd(const struct kes_line_source *source, const struct kes_output *out)
{
	return (struct pollfd){ .fd = out->text.size < KES_OUTPUT_BATCH ? source->fd : -1, .events = POLLIN };
}

static void add_line(const struct kes_line_source *source, struct kes_str line, struct kes_output *out)
{
	if (out->fd == STDERR_FILENO && kes_str_eat(&line, PROGRAM))
		kes_buf_add_text(&out->text, PROGRAM);
	kes_buf_printf(&out->text, "%s: ", source->name);
	kes_buf_add_str(&out->text, line);
	kes_buf_add_char(&out->text, '\n');
}

bool kes_line_source_read(struct kes_line_source *source, struct kes_output *out)
{
	char bytes[16 << 10];
	const ssize_t got = source->fd < 0 ? 0 : read(source->fd, bytes, sizeof(bytes));
	if (got == 0)
		kes_line_source_end(source, out);
	if (got <= 0)
		return false;
	kes_buf_add(&source->unfinished, bytes, (size_t)got);
	struct kes_str rest = kes_buf_str(&source->unfinished);
	// A line with no end must not use up the memory.
	while (memchr(rest.at, '\n', rest.size) || rest.size >= KES_OUTPUT_BATCH)
		add_line(source, kes_str_cut(&rest, '\n'), out);
	kes_buf_consume(&source->unfinished, source->unfinished.size - rest.size);
	return true;
}

void kes_line_source_end(struct kes_line_source *source, struct kes_output *out)
{
	if (source->unfinished.size)
		add_line(source, kes_buf_str(&source->unfinished), out);
	kes_buf_free(&source->unfinished);
	kes_close(&source->fd);
}
