/* The keys of `top`, from the bytes that a terminal sends. */
#pragma once

#include "base/str.h"

enum kes_key_action {
	KES_KEY_NONE,
	KES_KEY_QUIT,
	KES_KEY_REDRAW,
	KES_KEY_PAUSE,
	KES_KEY_SPAN,
	KES_KEY_NEXT_PAGE,
	KES_KEY_PREVIOUS_PAGE,
	KES_KEY_OVERVIEW,
	KES_KEY_MESSAGES,
	KES_KEY_HELP,
	KES_KEY_UP,
	KES_KEY_DOWN,
	KES_KEY_LEFT,
	KES_KEY_RIGHT,
	KES_KEY_SCREEN_UP,
	KES_KEY_SCREEN_DOWN,
	KES_KEY_FIRST,
	KES_KEY_LAST,
};

/** Takes one key off *@typed, which is not empty. */
enum kes_key_action kes_keys_take(struct kes_str *typed);

/** A page that lists them. */
extern const char kes_keys_help[];
