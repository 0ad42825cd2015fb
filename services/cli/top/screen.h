/* What `top` shows on a terminal, as a function of the summaries, the keys and the size. It does no I/O. */
#pragma once

#include "base/buf.h"
#include "cli/record/watcher.h"
#include "cli/top/keys.h"

/** The pages of an interval's summary, and those of the summary since the start. */
struct kes_screen_pages {
	struct kes_buf last, all;
};

/** All zeros waits for the first summaries. */
struct kes_screen {
	bool shows_all, is_paused;
	struct kes_screen_pages newest, paused;
	enum kes_screen_view {
		KES_VIEW_OF_PAGE,
		KES_VIEW_OF_MESSAGES,
		KES_VIEW_OF_HELP
	} view;
	size_t page;
	size_t first_line, first_column;    // how far it is scrolled
	size_t body_rows, last_first_line;  // when it was last drawn

	enum kes_session_phase phase;
	struct kes_buf state_text;
	struct kes_buf messages;  // what was written to standard error, which is escaped already
};

void kes_auto_screen(struct kes_screen *screen);

/** An empty @last leaves the interval before it. */
void kes_screen_set_pages(struct kes_screen *screen, struct kes_str last, struct kes_str all);
void kes_screen_set_state(struct kes_screen *screen, enum kes_session_phase phase, const char *message);

/** Of old messages it keeps only the warnings. */
void kes_screen_add_messages(struct kes_screen *screen, struct kes_str text);

void kes_screen_take_key(struct kes_screen *screen, enum kes_key_action action);

/** Replaces @out with the bytes that draw the whole screen. */
void kes_screen_draw(struct kes_screen *screen, size_t rows, size_t columns, struct kes_buf *out);

/** What stays on the terminal afterwards: the page that is paused, or else the whole session's overview. */
struct kes_str kes_screen_last_text(const struct kes_screen *screen);
