#include "render/markdown.h"

#include "base/scope.h"

static bool is_plain(struct kes_str text)
{
	for (size_t i = 0; i < text.size; i++) {
		const char c = text.at[i];
		if (c == '_' || !(kes_is_word(c) || (c && strchr(" .,%+-/()", c))))
			return false;
	}
	return !kes_str_find(text, "www.", NULL);
}

void kes_escape_markdown(struct kes_buf *out, struct kes_str text, bool is_in_table)
{
	if (is_plain(text)) {
		kes_buf_add_str(out, text);
		return;
	}
	size_t longest = 0;
	for (size_t i = 0, run = 0; i < text.size; i++) {
		run = text.at[i] == '`' ? run + 1 : 0;
		longest = KES_MAX(longest, run);
	}
	kes_buf_fill(out, '`', longest + 1);
	kes_buf_fill(out, ' ', longest != 0);
	for (size_t i = 0; i < text.size; i++) {
		// Renderers differ on whether a backslash before that escape undoes it, so a space parts the
		// two.
		if (is_in_table && text.at[i] == '|')
			kes_buf_add_text(out, i && text.at[i - 1] == '\\' ? " \\" : "\\");
		kes_buf_add_char(out, text.at[i]);
	}
	kes_buf_fill(out, ' ', longest != 0);
	kes_buf_fill(out, '`', longest + 1);
}
