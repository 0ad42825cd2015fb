#include "render/words.h"

#include <stdio.h>

#include "base/escape.h"
#include "render/stack_line.h"
#include "timeline/own_line.h"

enum {
	COMMAND_BYTES_SHOWN = 60,
	STACK_FRAMES_SHOWN = 5
};

struct kes_words kes_duration_words(uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	struct kes_words words;
	double value = (double)ns;
	size_t unit = 0;
	for (; value >= 999.5 && unit + 1 < KES_COUNT(units); unit++)
		value /= 1000;
	snprintf(words.text, sizeof(words.text), "%.*f %s", unit ? (value < 99.95) + (value < 9.995) : 0,
		 value, units[unit]);
	return words;
}

struct kes_words kes_priority_words(int32_t priority)
{
	struct kes_words words = { "" };
	if (priority >= 100)
		snprintf(words.text, sizeof(words.text), "nice %d", priority - 120);
	else if (priority >= 0)
		snprintf(words.text, sizeof(words.text), "FIFO %d", 99 - priority);
	else if (priority != KES_NO_PRIORITY)
		snprintf(words.text, sizeof(words.text), "DEADLINE");
	return words;
}

struct kes_words kes_error_words(uint32_t number)
{
	struct kes_words words;
	if (kes_error_name(number))
		kes_str_copy(words.text, sizeof(words.text), kes_str_of(kes_error_name(number)));
	else
		snprintf(words.text, sizeof(words.text), "errno %u", number);
	return words;
}

void kes_add_bytes(struct kes_buf *out, double bytes, struct kes_str unit)
{
	const double size = bytes < 0 ? -bytes : bytes;
	kes_buf_add_text(out, bytes < 0 ? "-" : "");
	if (size < 10)
		kes_buf_printf(out, "%.2g B", size);
	else
		kes_add_size(out, (uint64_t)KES_MIN(size + 0.5, 1e18));
	kes_buf_add_str(out, kes_str_skip(unit, strlen("B")));
}

static bool locale_is_utf8(void)
{
	static const char *const names[] = { "LC_ALL", "LC_CTYPE", "LANG" };
	for (size_t i = 0; i < KES_COUNT(names); i++) {
		const char *value = getenv(names[i]);
		if (value && value[0])
			return strcasestr(value, "utf-8") || strcasestr(value, "utf8");
	}
	return false;
}

void kes_add_bar(struct kes_buf *out, double percent)
{
	const bool has_blocks = locale_is_utf8();
	uint32_t eighths = (uint32_t)(KES_MIN(percent, 100.0) * KES_BAR_WIDTH * 8 / 100 + 0.5);
	for (size_t i = 0; i < KES_BAR_WIDTH; i++) {
		const uint32_t part = KES_MIN(eighths, 8U);
		if (has_blocks && part)
			kes_utf8_encode(out, 0x2590 - part);  // the left-hand blocks
		else
			kes_buf_add_char(out, part >= 4 ? '#' : ' ');
		eighths -= part;
	}
}

void kes_add_task(struct kes_buf *out, const struct kes_timeline *timeline, struct kes_task_ref task)
{
	kes_escape_terminal(out, kes_str_of(kes_timeline_task(timeline, task.pid, task.time)->name));
	if (task.pid && task.pid != KES_UNKNOWN_PID)
		kes_buf_printf(out, " (%u%s%s)", task.pid, task.priority == KES_NO_PRIORITY ? "" : ", ",
			       kes_priority_words(task.priority).text);
}

void kes_add_arguments(struct kes_buf *out, struct kes_str arguments)
{
	KES_AUTO(buf) struct kes_buf word = { 0 }, line = { 0 };
	while (arguments.size && line.size <= COMMAND_BYTES_SHOWN) {
		word.size = 0;
		kes_buf_add_str(&word, kes_str_cut(&arguments, 0));
		kes_buf_add_text(&line, line.size ? " " : "");
		kes_escape_shell(&line, kes_buf_text(&word));
	}
	struct kes_str shown = kes_buf_str(&line);
	// The cut is not within a character.
	while (shown.size > COMMAND_BYTES_SHOWN ||
	       (shown.size && shown.size < line.size && (shown.at[shown.size] & 0xc0) == 0x80))
		shown.size--;
	kes_escape_terminal(out, shown);
	kes_buf_add_text(out, shown.size < line.size ? "..." : "");
	out->failed |= word.failed || line.failed;
}

void kes_add_waker(struct kes_buf *out, const struct kes_timeline *timeline, struct kes_str interrupt,
		   struct kes_task_ref task)
{
	if (interrupt.size)
		kes_escape_terminal(out, interrupt);
	else
		kes_add_task(out, timeline, task);
}

void kes_add_rivals(struct kes_buf *out, const struct kes_timeline *timeline, const struct kes_rivals *rivals,
		    size_t most)
{
	const size_t shown = KES_MIN(most, rivals->count);
	for (size_t i = 0; i < shown; i++) {
		kes_buf_add_text(out, i ? ", " : "");
		kes_add_task(out, timeline, rivals->at[i].task);
		kes_buf_printf(out, " %s", kes_duration_words(rivals->at[i].ns).text);
	}
	kes_buf_add_text(out, shown < rivals->count ? ", ..." : "");
}

void kes_add_stack(struct kes_buf *out, const struct kes_stack_tree *tree, uint32_t stack)
{
	if (kes_stack_find(tree, stack, KES_ORIGIN_USER) || kes_stack_find(tree, stack, KES_ORIGIN_MISSING)) {
		const struct kes_str cause = kes_sleep_cause_of(tree, stack);
		kes_buf_add_str(out, cause.size ? cause : kes_str_of("the kernel"));
		kes_buf_add_text(out, " at ");
		kes_add_own_line(out, tree, stack);
		return;
	}
	for (size_t shown = 0; tree->nodes.at[stack].parent && shown < STACK_FRAMES_SHOWN;
	     stack = tree->nodes.at[stack].parent) {
		const char *name = kes_stack_function_at(tree, stack)->name;
		if (shown || (strcmp(name, "__schedule") != 0 && strcmp(name, "schedule") != 0))
			kes_buf_printf(out, "%s%s", shown++ ? " < " : "", name);
	}
}

/* Starts an item of a list that has @count items so far, in a text that began at @start. */
static void begin_item(struct kes_buf *out, size_t start, const char *title, size_t count)
{
	kes_buf_printf(out, "%s%s", count ? ", " : out->size > start ? "; " : "", count ? "" : title);
}

static void add_names(struct kes_buf *out, size_t start, const char *title, const struct kes_strings *names)
{
	for (size_t i = 0; i < names->count; i++) {
		begin_item(out, start, title, i);
		kes_escape_terminal(out, kes_str_of(names->at[i]));
	}
}

void kes_add_filter(struct kes_buf *out, const struct kes_filter *filter)
{
	const size_t start = out->size;
	add_names(out, start, "events ", &filter->events);
	add_names(out, start, "all events but ", &filter->unwanted_events);
	add_names(out, start, "tasks named ", &filter->comms);
	for (size_t i = 0; i < filter->pids.count; i++) {
		begin_item(out, start, "pid ", i);
		kes_buf_printf(out, "%u", filter->pids.at[i]);
	}
	for (uint32_t cpu = 0, count = 0; filter->has_cpus && cpu < KES_CPUS_MAX; cpu++) {
		if (!kes_cpu_list_has(&filter->cpus, cpu))
			continue;
		begin_item(out, start, "CPU ", count++);
		kes_buf_printf(out, "%u", cpu);
	}
	if (filter->from) {
		begin_item(out, start, "from ", 0);
		kes_add_moment(out, filter->from);
	}
	if (filter->to != UINT64_MAX) {
		begin_item(out, start, "up to ", 0);
		kes_add_moment(out, filter->to);
	}
}
