#include "cli/top/screen.h"

#include "base/escape.h"
#include "cli/top/pages.h"

enum {
	MESSAGES_MAX = 256 << 10,
	SIDEWAYS_COLUMNS = 20,
};

#define PLAIN ""
#define BOLD "\033[1m"
#define REVERSED "\033[7m"

/* A line of the screen's body. */
struct line {
	struct kes_str text;
	bool is_title;
};

struct lines {
	KES_VEC(struct line) all;
	size_t widest;
};

static void free_pages(struct kes_screen_pages *pages)
{
	kes_buf_free(&pages->last);
	kes_buf_free(&pages->all);
}

void kes_auto_screen(struct kes_screen *screen)
{
	free_pages(&screen->newest);
	free_pages(&screen->paused);
	kes_buf_free(&screen->state_text);
	kes_buf_free(&screen->messages);
}

static void set_text(struct kes_buf *buf, struct kes_str text)
{
	buf->size = 0;
	kes_buf_add_str(buf, text);
}

void kes_screen_set_pages(struct kes_screen *screen, struct kes_str last, struct kes_str all)
{
	if (last.size)
		set_text(&screen->newest.last, last);
	set_text(&screen->newest.all, all);
}

void kes_screen_set_state(struct kes_screen *screen, enum kes_session_phase phase, const char *message)
{
	screen->phase = phase;
	screen->state_text.size = 0;
	kes_escape_terminal(&screen->state_text, kes_str_of(message));
}

static void drop_old_messages(struct kes_buf *messages)
{
	struct kes_buf kept = { 0 };
	struct kes_str rest = kes_buf_str(messages);
	while (rest.size > MESSAGES_MAX / 2) {
		const struct kes_str line = kes_str_cut(&rest, '\n');
		if (kept.size + line.size < MESSAGES_MAX / 4 &&
		    (kes_str_starts(line, "kestrace: warning") ||
		     kes_str_starts(line, "kestrace: incomplete")))
			kes_buf_printf(&kept, "%.*s\n", KES_STR_ARG(line));
	}
	kes_buf_add_text(&kept, "kestrace: older messages and output are left out here\n");
	kes_buf_add_str(&kept, rest);
	kes_buf_free(messages);
	*messages = kept;
}

void kes_screen_add_messages(struct kes_screen *screen, struct kes_str text)
{
	kes_buf_add_str(&screen->messages, text);
	if (screen->messages.size > MESSAGES_MAX)
		drop_old_messages(&screen->messages);
}

static struct kes_str shown_pages(const struct kes_screen *screen)
{
	const struct kes_screen_pages *pages = screen->is_paused ? &screen->paused : &screen->newest;
	return kes_buf_str(screen->shows_all ? &pages->all : &pages->last);
}

static void show_view(struct kes_screen *screen, enum kes_screen_view view)
{
	screen->view = view;
	screen->first_column = 0;
	screen->first_line = view == KES_VIEW_OF_MESSAGES ? SIZE_MAX : 0;
}

/* Goes round the overview and the tables that have rows. */
static void turn_page(struct kes_screen *screen, bool is_forward)
{
	struct kes_page_text page;
	size_t before = 0, after = 0, last = 0;
	for (size_t i = 1; kes_pages_get(shown_pages(screen), i, &page); i++) {
		if (!page.text.size)
			continue;
		before = i < screen->page ? i : before;
		after = i > screen->page && !after ? i : after;
		last = i;
	}
	screen->page = is_forward ? after : screen->page ? before : last;
	show_view(screen, KES_VIEW_OF_PAGE);
}

static void toggle_pause(struct kes_screen *screen)
{
	screen->is_paused = !screen->is_paused && screen->newest.all.size;
	set_text(&screen->paused.last, kes_buf_str(&screen->newest.last));
	set_text(&screen->paused.all, kes_buf_str(&screen->newest.all));
}

static size_t moved(size_t position, size_t step, bool is_back)
{
	return is_back ? position - KES_MIN(position, step) : position + step;
}

void kes_screen_take_key(struct kes_screen *screen, enum kes_key_action action)
{
	const size_t first_line = KES_MIN(screen->first_line, screen->last_first_line);
	switch (action) {
	case KES_KEY_PAUSE:
		toggle_pause(screen);
		break;
	case KES_KEY_SPAN:
		screen->shows_all = !screen->shows_all;
		break;
	case KES_KEY_NEXT_PAGE:
	case KES_KEY_PREVIOUS_PAGE:
		turn_page(screen, action == KES_KEY_NEXT_PAGE);
		break;
	case KES_KEY_OVERVIEW:
		screen->page = 0;
		show_view(screen, KES_VIEW_OF_PAGE);
		break;
	case KES_KEY_MESSAGES:
		show_view(screen,
			  screen->view == KES_VIEW_OF_MESSAGES ? KES_VIEW_OF_PAGE : KES_VIEW_OF_MESSAGES);
		break;
	case KES_KEY_HELP:
		show_view(screen, screen->view == KES_VIEW_OF_HELP ? KES_VIEW_OF_PAGE : KES_VIEW_OF_HELP);
		break;
	case KES_KEY_UP:
	case KES_KEY_DOWN:
		screen->first_line = moved(first_line, 1, action == KES_KEY_UP);
		break;
	case KES_KEY_SCREEN_UP:
	case KES_KEY_SCREEN_DOWN:
		screen->first_line = moved(first_line, screen->body_rows, action == KES_KEY_SCREEN_UP);
		break;
	case KES_KEY_FIRST:
	case KES_KEY_LAST:
		screen->first_line = action == KES_KEY_FIRST ? 0 : SIZE_MAX;
		break;
	case KES_KEY_LEFT:
	case KES_KEY_RIGHT:
		screen->first_column = moved(screen->first_column, SIDEWAYS_COLUMNS, action == KES_KEY_LEFT);
		break;
	default:
		break;
	}
}

static bool continues_character(char byte)
{
	return ((uint8_t)byte & 0xc0) == 0x80;
}

static size_t width_of(struct kes_str text)
{
	size_t width = 0;
	for (size_t i = 0; i < text.size; i++)
		width += !continues_character(text.at[i]);
	return width;
}

/* Takes so many characters off *@text. */
static struct kes_str take_columns(struct kes_str *text, size_t count)
{
	size_t size = 0;
	while (size < text->size && (continues_character(text->at[size]) || count--))
		size++;
	const struct kes_str taken = { text->at, size };
	*text = kes_str_skip(*text, size);
	return taken;
}

/* The same, but it ends between words if it can. */
static struct kes_str take_words(struct kes_str *text, size_t count)
{
	const struct kes_str whole = *text;
	const struct kes_str taken = take_columns(text, count);
	const char *space = text->size ? memrchr(taken.at, ' ', taken.size + 1) : NULL;
	if (!space || space == taken.at)
		return taken;
	*text = kes_str_skip(whole, (size_t)(space - taken.at) + 1);
	return (struct kes_str){ taken.at, (size_t)(space - taken.at) };
}

/* A table's rows are indented, and are scrolled sideways. Other lines are sentences, and are wrapped. */
static void split_lines(struct kes_str text, size_t columns, struct lines *out)
{
	for (bool follows_blank = false; text.size;) {
		struct kes_str line = kes_str_cut(&text, '\n');
		const bool is_row = kes_str_starts(line, "  ");
		const bool is_title = follows_blank && !is_row && kes_str_starts(text, "  ");
		follows_blank = !line.size;
		out->widest = KES_MAX(out->widest, is_row ? width_of(line) : 0);
		do {
			const struct kes_str part =
				is_row ? take_columns(&line, SIZE_MAX) : take_words(&line, columns);
			if (!KES_VEC_PUSH(&out->all, (struct line){ part, is_title }))
				return;
		} while (line.size);
	}
}

/* Adds a row of the screen. A styled one that is reversed is filled to its end. */
static void add_row(struct kes_buf *out, struct kes_str text, size_t columns, const char *style)
{
	text = take_columns(&text, columns);
	kes_buf_add_text(out, out->size ? "\r\n" : "\033[H");
	kes_buf_add_text(out, style);
	for (size_t i = 0; i < text.size; i++)
		kes_buf_add_char(out, (char)KES_MAX((uint8_t)text.at[i], ' '));
	const size_t left = columns - width_of(text);
	const bool is_filled = strcmp(style, REVERSED) == 0;
	kes_buf_fill(out, ' ', is_filled ? left : 0);
	kes_buf_add_text(out, style[0] ? "\033[m" : "");
	// After the last column, this would erase it.
	kes_buf_add_text(out, left && !is_filled ? "\033[K" : "");
}

/* @scratch holds the text if it is made up here. */
static struct kes_page_text body_of(const struct kes_screen *screen, struct kes_buf *scratch)
{
	struct kes_page_text page;
	if (screen->view == KES_VIEW_OF_HELP)
		return (struct kes_page_text){ kes_str_of("Help"), kes_str_of(kes_keys_help) };
	if (screen->view == KES_VIEW_OF_MESSAGES)
		return (struct kes_page_text){ kes_str_of("Messages"), kes_buf_str(&screen->messages) };
	if (!kes_pages_get(shown_pages(screen), screen->page, &page))
		return (struct kes_page_text){ kes_str_of("Overview"),
					       kes_str_of("Waiting for the device's first interval.") };
	if (!page.text.size) {
		kes_buf_printf(scratch, "\n%.*s\n  no rows in this time\n", KES_STR_ARG(page.title));
		page.text = kes_buf_str(scratch);
	}
	return page;
}

static void add_top_bar(const struct kes_screen *screen, struct kes_str title, size_t columns,
			struct kes_buf *out)
{
	KES_AUTO(buf) struct kes_buf bar = { 0 };
	kes_buf_printf(&bar, " kestrace top | %s | %s%s | %.*s", kes_session_phase_word(screen->phase),
		       screen->shows_all ? "since the start" : "last interval",
		       screen->is_paused ? ", PAUSED" : "", KES_STR_ARG(title));
	add_row(out, kes_buf_str(&bar), columns, REVERSED);
}

/* What must be seen whichever page is shown, and however that is scrolled. */
static void add_alerts(const struct kes_screen *screen, struct kes_buf *out)
{
	const struct kes_str losses = kes_pages_losses(kes_buf_str(&screen->newest.all));
	if (screen->state_text.size)
		kes_buf_printf(out, "%.*s\n", KES_STR_ARG(kes_buf_str(&screen->state_text)));
	if (losses.size)
		kes_buf_printf(out, "Lost since the start: %.*s\n", KES_STR_ARG(losses));
}

static struct kes_str last_message(const struct kes_screen *screen)
{
	const struct kes_str all = kes_str_trim(kes_buf_str(&screen->messages));
	const char *end = memrchr(all.at, '\n', all.size);
	return end ? kes_str_skip(all, (size_t)(end - all.at) + 1) : all;
}

static void add_bottom_bar(const struct kes_screen *screen, size_t lines_below, size_t columns,
			   struct kes_buf *out)
{
	KES_AUTO(buf) struct kes_buf bar = { 0 };
	kes_buf_printf(&bar, " q quit  s %s  Space %s  Tab tables  ? help",
		       screen->shows_all ? "interval" : "since start", screen->is_paused ? "go on" : "pause");
	if (lines_below)
		kes_buf_printf(&bar, " | %zu more lines", lines_below);
	add_row(out, kes_buf_str(&bar), columns, REVERSED);
}

/* Returns how many lines are below those that it drew. */
static size_t add_body(struct kes_screen *screen, struct kes_str text, size_t columns, struct kes_buf *out)
{
	struct lines lines = { 0 };
	split_lines(text, columns, &lines);
	const size_t last_first = lines.all.count - KES_MIN(lines.all.count, screen->body_rows);
	const size_t first = KES_MIN(screen->first_line, last_first);
	// At their end, the messages follow those that come.
	screen->first_line = screen->view == KES_VIEW_OF_MESSAGES && first == last_first ? SIZE_MAX : first;
	screen->last_first_line = last_first;
	screen->first_column = KES_MIN(screen->first_column, lines.widest - KES_MIN(lines.widest, columns));
	for (size_t i = first; i < first + screen->body_rows; i++) {
		struct line line =
			i < lines.all.count ? lines.all.at[i] : (struct line){ kes_str_of(""), false };
		if (kes_str_starts(line.text, "  "))
			take_columns(&line.text, screen->first_column);
		add_row(out, line.text, columns, line.is_title ? BOLD : PLAIN);
	}
	KES_VEC_FREE(&lines.all);
	return last_first - first;
}

void kes_screen_draw(struct kes_screen *screen, size_t rows, size_t columns, struct kes_buf *out)
{
	KES_AUTO(buf) struct kes_buf scratch = { 0 }, alerts = { 0 };
	const struct kes_page_text body = body_of(screen, &scratch);
	out->size = 0;
	add_top_bar(screen, body.title, columns, out);
	// That bar, the last message and the bottom bar take three rows.
	if (rows <= 3)
		return;
	screen->body_rows = rows - 3;
	add_alerts(screen, &alerts);
	for (struct kes_str rest = kes_buf_str(&alerts); rest.size;) {
		for (struct kes_str alert = kes_str_cut(&rest, '\n'); alert.size && screen->body_rows > 1;
		     screen->body_rows--)
			add_row(out, take_words(&alert, columns), columns, BOLD);
	}
	const size_t lines_below = add_body(screen, body.text, columns, out);
	add_row(out, last_message(screen), columns, PLAIN);
	add_bottom_bar(screen, lines_below, columns, out);
}

struct kes_str kes_screen_last_text(const struct kes_screen *screen)
{
	struct kes_page_text page;
	const bool has_page = screen->is_paused ? kes_pages_get(shown_pages(screen), screen->page, &page)
						: kes_pages_get(kes_buf_str(&screen->newest.all), 0, &page);
	return has_page ? page.text : kes_str_of("");
}
