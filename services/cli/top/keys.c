#include "cli/top/keys.h"

#include "base/scope.h"

static const struct {
	enum kes_key_action action;
	const char *bytes[4];
} keys[] = {
	{ KES_KEY_QUIT, { "q", "Q" } },
	{ KES_KEY_REDRAW, { "\f" } },
	{ KES_KEY_PAUSE, { " ", "p" } },
	{ KES_KEY_SPAN, { "s" } },
	{ KES_KEY_NEXT_PAGE, { "\t", "n" } },
	{ KES_KEY_PREVIOUS_PAGE, { "\033[Z", "N" } },
	{ KES_KEY_OVERVIEW, { "\033", "o" } },
	{ KES_KEY_MESSAGES, { "m" } },
	{ KES_KEY_HELP, { "?", "h" } },
	{ KES_KEY_UP, { "\033[A", "\033OA", "k" } },
	{ KES_KEY_DOWN, { "\033[B", "\033OB", "j" } },
	{ KES_KEY_RIGHT, { "\033[C", "\033OC" } },
	{ KES_KEY_LEFT, { "\033[D", "\033OD" } },
	{ KES_KEY_SCREEN_UP, { "\033[5~" } },
	{ KES_KEY_SCREEN_DOWN, { "\033[6~" } },
	{ KES_KEY_FIRST, { "\033[H", "\033OH", "\033[1~", "g" } },
	{ KES_KEY_LAST, { "\033[F", "\033OF", "\033[4~", "G" } },
};

const char kes_keys_help[] =
	"\n"
	"Keys\n"
	"  s                   the last interval, or all since the start\n"
	"  Space, p            pause the screen; the session goes on\n"
	"  Tab, Shift-Tab      the next or the previous table by itself, with more rows (also n, N)\n"
	"  Esc, o              the overview\n"
	"  m                   the warnings, and what the command has written\n"
	"  arrows, j, k        scroll\n"
	"  PgUp, PgDn, g, G    scroll by a screen; go to the top or the end\n"
	"  Ctrl-L              draw the screen again\n"
	"  q, Ctrl-C           end the session, and print its summary, or the screen that is paused\n"
	"\n"
	"The tables follow from what is recorded. For example, --cpu gives the hot functions, --off-cpu the "
	"waits "
	"and locks, --io the files, and --heap the allocations. `kestrace top --help` has them all.\n";

/* A control sequence ends with a letter or the like. So one that is not known is not taken for other keys. */
static size_t size_of_key(struct kes_str typed)
{
	if (kes_str_starts(typed, "\033O"))
		return KES_MIN(typed.size, 3U);
	if (!kes_str_starts(typed, "\033["))
		return 1;
	size_t size = 2;
	while (size < typed.size && typed.at[size++] < '@')
		;
	return size;
}

enum kes_key_action kes_keys_take(struct kes_str *typed)
{
	const struct kes_str key = { typed->at, size_of_key(*typed) };
	*typed = kes_str_skip(*typed, key.size);
	for (size_t i = 0; i < KES_COUNT(keys); i++)
		for (size_t j = 0; j < KES_COUNT(keys[i].bytes) && keys[i].bytes[j]; j++)
			if (kes_str_is(key, keys[i].bytes[j]))
				return keys[i].action;
	return KES_KEY_NONE;
}
