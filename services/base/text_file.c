#include "base/text_file.h"

#include "base/cursor.h"
#include "base/escape.h"
#include "base/scope.h"

static void decode_utf16(struct kes_buf *text, bool big_endian)
{
	struct kes_buf decoded = { 0 };
	struct kes_cursor cur = { .at = text->data, .left = text->size, .big_endian = big_endian };
	while (cur.left >= 2) {
		uint32_t code = kes_cursor_u16(&cur);
		if (code >= 0xd800 && code < 0xdc00)
			code = 0x10000 + ((code & 0x3ff) << 10 | (kes_cursor_u16(&cur) & 0x3ffU));
		kes_utf8_encode(&decoded, code);
	}
	kes_buf_free(text);
	*text = decoded;
}

static void unify_line_ends(struct kes_buf *text)
{
	if (!text->size || !memchr(text->data, '\r', text->size))
		return;
	size_t kept = 0;
	for (size_t i = 0; i < text->size; i++) {
		const uint8_t next = i + 1 < text->size ? text->data[i + 1] : 0;
		// A serial console's log has "\r\r\n"; an old Mac has "\r" alone.
		const bool crlf_follows =
			next == '\n' || (next == '\r' && i + 2 < text->size && text->data[i + 2] == '\n');
		if (text->data[i] != '\r')
			text->data[kept++] = text->data[i];
		else if (!crlf_follows)
			text->data[kept++] = '\n';
	}
	text->size = kept;
}

/* "$ cat x", "root@board:~# cat x", "/ # cat x", "[me@pc dir]$", "PS C:\> type x" or "```". */
bool kes_text_is_prompt(struct kes_str line)
{
	line = kes_str_trim(line);
	if (kes_str_starts(line, "```") || kes_str_starts(line, "PS ") || kes_str_starts(line, "C:\\"))
		return true;
	const struct kes_str first = kes_str_word(&line), second = kes_str_word(&line);
	if (kes_str_find(first, "\"", NULL) || kes_str_find(first, "'", NULL) ||
	    kes_str_find(first, "{", NULL) || kes_str_starts(first, "#"))
		return false;
	if (kes_str_is(first, "$") || kes_str_is(first, "%"))
		return true;
	const bool has_place = kes_str_find(first, "@", NULL) || kes_str_find(first, "/", NULL) ||
			       kes_str_find(first, "~", NULL) || kes_str_find(first, "sh-", NULL);
	return has_place && (kes_str_ends(first, "$") || kes_str_ends(first, "#") ||
			     kes_str_ends(second, "$") || kes_str_ends(second, "#"));
}

/* Blanks a prompt line. False if the line is content. */
static bool blank_if_prompt(struct kes_buf *text, size_t start, size_t end)
{
	const struct kes_str line = kes_str_bytes(text->data + start, end - start);
	if (!kes_text_is_prompt(line))
		return kes_str_trim(line).size == 0;
	memset(text->data + start, ' ', end - start);
	return true;
}

static void blank_prompts(struct kes_buf *text)
{
	for (size_t start = 0, end = 0; start < text->size; start = ++end) {
		while (end < text->size && text->data[end] != '\n')
			end++;
		if (!blank_if_prompt(text, start, end))
			break;
	}
	for (size_t end = text->size, start = end; end > 0; end = --start) {
		while (start > 0 && text->data[start - 1] != '\n')
			start--;
		if (!blank_if_prompt(text, start, end) || start == 0)
			break;
	}
}

int kes_text_decode(struct kes_buf *text, struct kes_error *err)
{
	if (!text->data)
		return kes_buf_check(text, err);
	const struct kes_str raw = kes_buf_str(text);
	if (kes_text_is_utf16(raw))
		decode_utf16(text, kes_str_starts(raw, "\xfe\xff"));
	if (kes_str_starts(kes_buf_str(text), "\xef\xbb\xbf"))
		kes_buf_consume(text, 3);
	unify_line_ends(text);
	return kes_buf_check(text, err);
}

int kes_text_clean(struct kes_buf *text, struct kes_error *err)
{
	KES_TRY(kes_text_decode(text, err));
	blank_prompts(text);
	return 0;
}
