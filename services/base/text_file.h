/* Undoes what editors, Windows and copying from a terminal do to a text file. */
#pragma once

#include "base/buf.h"

/**
 * Turns @text into plain UTF-8 with "\n" line ends: decodes UTF-16 that has a byte-order mark, drops
 * the mark, and empties the lines before and after the content that are shell prompts or Markdown
 * fences. Lines keep their numbers.
 */
int kes_text_clean(struct kes_buf *text, struct kes_error *err);

/** The same, but leaves the prompts. */
int kes_text_decode(struct kes_buf *text, struct kes_error *err);

/** Whether @bytes start with a byte-order mark of UTF-16. */
static inline bool kes_text_is_utf16(struct kes_str bytes)
{
	return kes_str_starts(bytes, "\xff\xfe") || kes_str_starts(bytes, "\xfe\xff");
}

/** Whether a line is a shell prompt, with or without its command, or a Markdown fence. */
bool kes_text_is_prompt(struct kes_str line);
