/* Keeps text from devices text in Markdown, as GitLab and GitHub render it. */
#pragma once

#include "base/buf.h"

/**
 * Adds @text, which is escaped for a terminal already. Unless it is plain words and figures it becomes a code
 * span, since a backslash would stop neither a link nor a mention.
 */
void kes_escape_markdown(struct kes_buf *out, struct kes_str text, bool is_in_table);
