#include "base/escape.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/file.h"
#include "base/scan.h"
#include "base/scope.h"

size_t kes_utf8_decode(struct kes_str text, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	if (!text.size)
		return 0;
	const uint8_t lead = (uint8_t)text.at[0];
	const size_t size = lead < 0x80 ? 1 : lead < 0xc0 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
	if (size == 0 || size > text.size || lead >= 0xf8)
		return 0;

	uint32_t value = size == 1 ? lead : lead & (0x7fU >> size);
	for (size_t i = 1; i < size; i++) {
		if ((text.at[i] & 0xc0) != 0x80)
			return 0;
		value = value << 6 | (text.at[i] & 0x3f);
	}
	if (value < smallest[size] || value > 0x10ffff || (value >= 0xd800 && value < 0xe000))
		return 0;
	if (code)
		*code = value;
	return size;
}

void kes_utf8_encode(struct kes_buf *out, uint32_t code)
{
	const uint32_t tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
	kes_buf_add_char(out, (char)(tail ? (0xff80U >> tail) | code >> (6 * tail) : code));
	for (uint32_t i = tail; i > 0; i--)
		kes_buf_add_char(out, (char)(0x80 | (code >> (6 * (i - 1)) & 0x3f)));
}

/* Adds the printable ASCII that @text starts with, up to @stop or @also_stop. */
static inline void add_plain_run(struct kes_buf *out, struct kes_str *text, char stop, char also_stop)
{
	const size_t run = kes_scan_ascii(*text, ' ', stop, also_stop);
	kes_buf_add(out, text->at, run);
	*text = kes_str_skip(*text, run);
}

/* C0 and C1 controls, and the marks that reorder the text around them. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x202a && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

void kes_escape_terminal(struct kes_buf *out, struct kes_str text)
{
	for (add_plain_run(out, &text, 0, 0); text.size; add_plain_run(out, &text, 0, 0)) {
		uint32_t code = 0;
		size_t size = kes_utf8_decode(text, &code);
		if (size && (code == '\t' || !is_control(code))) {
			kes_buf_add(out, text.at, size);
		} else {
			kes_buf_printf(out, "\\x%02x", (uint8_t)text.at[0]);
			size = 1;
		}
		text = kes_str_skip(text, size);
	}
}

void kes_escape_json(struct kes_buf *out, struct kes_str text)
{
	kes_buf_add_char(out, '"');
	for (add_plain_run(out, &text, '"', '\\'); text.size; add_plain_run(out, &text, '"', '\\')) {
		uint32_t code = 0;
		const size_t size = kes_utf8_decode(text, &code);
		if (!size)
			kes_buf_printf(out, "\\\\x%02x", (uint8_t)text.at[0]);
		else if (code == '"' || code == '\\')
			kes_buf_printf(out, "\\%c", (char)code);
		else if (code == '\n' || code == '\t')
			kes_buf_add_text(out, code == '\n' ? "\\n" : "\\t");
		else if (is_control(code))
			kes_buf_printf(out, "\\u%04x", code);
		else
			kes_buf_add(out, text.at, size);
		text = kes_str_skip(text, size ? size : 1);
	}
	kes_buf_add_char(out, '"');
}

void kes_escape_xml(struct kes_buf *out, struct kes_str text)
{
	while (text.size) {
		uint32_t code = 0;
		size_t size = kes_utf8_decode(text, &code);
		if (!size || is_control(code) || code == 0xfffe || code == 0xffff) {
			kes_buf_printf(out, "\\x%02x", (uint8_t)text.at[0]);
			size = 1;
		} else if (size == 1 && strchr("<>&\"'", text.at[0])) {
			kes_buf_printf(out, "&#%u;", code);
		} else {
			kes_buf_add(out, text.at, size);
		}
		text = kes_str_skip(text, size);
	}
}

void kes_escape_shell(struct kes_buf *out, const char *word)
{
	bool is_plain = word[0];
	for (const char *at = word; *at; at++)
		is_plain &= kes_is_word(*at) || strchr("-./:@", *at);
	kes_buf_add_text(out, is_plain ? "" : "'");
	for (const char *at = word; *at; at++)
		kes_buf_add_str(out, *at == '\'' ? kes_str_of("'\\''") : (struct kes_str){ at, 1 });
	kes_buf_add_text(out, is_plain ? "" : "'");
}

void kes_say(const char *program, const char *fmt, ...)
{
	char text[2048];
	va_list args;
	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);

	KES_AUTO(buf) struct kes_buf line = { 0 };
	kes_buf_printf(&line, "%s: ", program);
	kes_escape_terminal(&line, kes_str_of(text));
	kes_buf_add_char(&line, '\n');
	kes_fd_write_all(STDERR_FILENO, line.data, line.size);
}
