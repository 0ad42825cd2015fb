#include "views/story.h"

void kes_view_story_rows(const struct kes_trace *trace, struct kes_buf *out)
{
	const struct kes_story *story = &trace->story;
	if (story->command.has_ended) {
		kes_buf_printf(out, "Command   pid %u ", story->command.pid);
		kes_story_add_command_end(story, out);
		kes_buf_add_char(out, '\n');
	}
}

static void add_number_or_null(struct kes_buf *out, const char *key, int32_t number)
{
	kes_buf_printf(out, number < 0 ? ",\"%s\":null" : ",\"%s\":%d", key, number);
}

void kes_view_story_members(const struct kes_trace *trace, struct kes_buf *out)
{
	const struct kes_story *story = &trace->story;
	if (story->command.has_ended) {
		kes_buf_printf(out, ",\"command\":{\"pid\":%u", story->command.pid);
		add_number_or_null(out, "status", story->command.status);
		add_number_or_null(out, "signal", story->command.signal);
		kes_buf_add_char(out, '}');
	}
}
