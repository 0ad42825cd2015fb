/* Keeps text from users and devices text, wherever it is shown. */
#pragma once

#include "base/buf.h"

/** The length of the valid UTF-8 character that @text starts with, or 0. @code may be null. */
size_t kes_utf8_decode(struct kes_str text, uint32_t *code);
void kes_utf8_encode(struct kes_buf *out, uint32_t code);

/** Adds @text for a terminal: controls other than tab, and bytes that are not UTF-8, become \xNN. */
void kes_escape_terminal(struct kes_buf *out, struct kes_str text);

/** Adds @text as a quoted JSON string. A byte that is not UTF-8 becomes the four characters \xNN. */
void kes_escape_json(struct kes_buf *out, struct kes_str text);

/** Adds @text for XML's character data or a quoted attribute. What a terminal would not get becomes \xNN. */
void kes_escape_xml(struct kes_buf *out, struct kes_str text);

/** Adds @word as one word of a shell's command, in quotes if it needs them. */
void kes_escape_shell(struct kes_buf *out, const char *word);

/** Prints "PROGRAM: TEXT" on standard error, escaped for a terminal. */
void kes_say(const char *program, const char *fmt, ...) KES_PRINTF(2, 3);
