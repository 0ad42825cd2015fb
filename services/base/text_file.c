#include "base/text_file.h"

#include <iconv.h>

#include "base/scope.h"

/* A static glibc has UCS-2 built in, but not UTF-16. They differ only beyond U+FFFF. */
static int decode_utf16(struct kes_buf *text, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf decoded = { 0 };
	size_t in_left = text->size / 2 * 2, out_left = text->size / 2 * 3;
	char *in = (char *)text->data, *out = (char *)kes_buf_reserve(&decoded, out_left);
	if (!out)
		return kes_fail_memory(err);
	iconv_t converter = iconv_open("UTF-8", text->data[0] == 0xfe ? "UCS-2BE" : "UCS-2LE");
	if ((intptr_t)converter == -1)
		return kes_fail(err, -errno,
				"it is UTF-16, which this build cannot convert; save it as UTF-8");
	iconv(converter, &in, &in_left, &out, &out_left);
	iconv_close(converter);
	if (in_left)
		return kes_fail(err, -EILSEQ,
				"it is UTF-16, with a character beyond U+FFFF or a damaged one at byte %td; "
				"save it as UTF-8",
				in - (char *)text->data);
	decoded.size = (size_t)(out - (char *)decoded.data);
	kes_buf_free(text);
	*text = decoded;
	decoded = (struct kes_buf){ 0 };
	return 0;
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
	if (kes_text_is_utf16(kes_buf_str(text)))
		KES_TRY(decode_utf16(text, err));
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
