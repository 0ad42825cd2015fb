#include "logs/formats.h"

#include "base/cursor.h"
#include "base/scope.h"

enum {
	LEVEL_BITS = 7,
	TAG_BYTES_MAX = 64,
	FIELD_NAME_BYTES_MAX = 64,
	FIELD_VALUE_BYTES_MAX = 64 << 10,
	// journald's two stamps are on the real-time clock, which may have been set between them.
	JOURNALD_DELAY_US_MAX = 10000000,
};

#define STAMP_US_MAX (UINT64_C(1) << 52)

static uint64_t number_up_to(struct kes_str text, uint64_t most)
{
	uint64_t number;
	return kes_str_to_u64(text, 10, &number) && number <= most ? number : 0;
}

static void unescape(struct kes_str text, struct kes_buf *out)
{
	out->size = 0;
	for (size_t i = 0; i < text.size; i++) {
		const bool is_escape = text.at[i] == '\\' && text.size - i >= 4 && text.at[i + 1] == 'x' &&
				       kes_digit_value(text.at[i + 2]) < 16 &&
				       kes_digit_value(text.at[i + 3]) < 16;
		const uint8_t byte = is_escape ? (uint8_t)(kes_digit_value(text.at[i + 2]) << 4 |
							   kes_digit_value(text.at[i + 3]))
					       : (uint8_t)text.at[i];
		kes_buf_add(out, &byte, 1);
		i += is_escape ? 3 : 0;
	}
}

/* "PRIORITY,SEQUENCE,MICROSECONDS,FLAG[,caller=T12];MESSAGE", and then lines that name a device. */
bool kes_kmsg_parse(struct kes_str record, struct kes_buf *message, uint64_t *sequence, struct kes_line *out)
{
	struct kes_str text = kes_str_cut(&record, '\n');
	if (!kes_str_find(text, ";", NULL))
		return false;
	struct kes_str header = kes_str_cut(&text, ';');
	uint64_t priority, stamp_us;
	if (!kes_str_to_u64(kes_str_cut(&header, ','), 10, &priority) ||
	    !kes_str_to_u64(kes_str_cut(&header, ','), 10, sequence) ||
	    !kes_str_to_u64(kes_str_cut(&header, ','), 10, &stamp_us) || stamp_us > STAMP_US_MAX)
		return false;
	unescape(text, message);
	// The stamp was rounded down.
	*out = (struct kes_line){ .is_kernels = true,
				  .local_ns = stamp_us * 1000 + 500,
				  .level = (enum kes_log_level)(priority & LEVEL_BITS),
				  .message = kes_buf_str(message) };
	while (header.size) {
		struct kes_str field = kes_str_cut(&header, ',');
		if (kes_str_eat(&field, "caller=T"))
			out->pid = (uint32_t)number_up_to(field, INT32_MAX);
	}
	return true;
}

/* In @shape, "9" is a digit, "_" a digit or a space, and "a" a letter. */
static bool has_shape(struct kes_str text, const char *shape)
{
	if (text.size < strlen(shape))
		return false;
	for (size_t i = 0; shape[i]; i++) {
		const char c = text.at[i];
		const bool fits = shape[i] == '9'   ? kes_is_digit(c)
				  : shape[i] == '_' ? kes_is_digit(c) || c == ' '
				  : shape[i] == 'a' ? kes_is_word(c) && !kes_is_digit(c)
						    : c == shape[i];
		if (!fits)
			return false;
	}
	return true;
}

static bool skip_stamp(struct kes_str *text)
{
	if (has_shape(*text, "aaa _9 99:99:99"))
		*text = kes_str_skip(*text, strlen("Jan  1 "));
	else if (!has_shape(*text, "9999-99-99T99:99:99"))
		return false;
	kes_str_cut(text, ' ');
	return true;
}

/* busybox writes "user.err" after the host's name. */
static bool take_priority(struct kes_str *text, enum kes_log_level *level)
{
	struct kes_str rest = *text, word = kes_str_cut(&rest, ' ');
	kes_str_cut(&word, '.');
	if (kes_log_level_named(word) == KES_LEVEL_UNKNOWN)
		return false;
	*level = kes_log_level_named(word);
	*text = rest;
	return true;
}

/* "name: " or "name[12]: ". */
static bool take_tag(struct kes_str *text, struct kes_line *out)
{
	struct kes_str rest = *text, word = kes_str_cut(&rest, ' ');
	if (word.size < 2 || word.size > TAG_BYTES_MAX || !kes_str_ends(word, ":"))
		return false;
	word.size--;
	out->tag = kes_str_cut(&word, '[');
	out->pid = (uint32_t)number_up_to(kes_str_cut(&word, ']'), INT32_MAX);
	*text = rest;
	return true;
}

bool kes_syslog_parse(struct kes_str text, struct kes_line *out)
{
	*out = (struct kes_line){ .level = KES_LEVEL_UNKNOWN, .message = text };
	// A program's own log may start with such a date too, but has no facility after it, nor a host and a
	// tag.
	const bool is_of_iso = has_shape(text, "9999-");
	if (kes_log_level_stated(text) != KES_LEVEL_UNKNOWN && is_of_iso) {
		struct kes_str words = text;
		kes_str_word(&words);
		if (kes_log_level_stated(kes_str_word(&words)) != KES_LEVEL_UNKNOWN)
			text = kes_str_of("");
	}
	if (skip_stamp(&text)) {
		struct kes_str after_host = text;
		kes_str_cut(&after_host, ' ');
		const bool has_priority = take_priority(&after_host, &out->level);
		if (!has_priority && !is_of_iso && take_tag(&text, out))
			out->message = text;
		else if (take_tag(&after_host, out) || has_priority)
			out->message = after_host;
	}
	if (out->level == KES_LEVEL_UNKNOWN)
		out->level = kes_log_level_stated(out->message);
	return kes_str_is(out->tag, "kernel") && !out->pid;
}

static void swap(struct kes_buf *a, struct kes_buf *b)
{
	const struct kes_buf kept = *a;
	*a = *b;
	*b = kept;
}

static void end_field(struct kes_journal_parser *parser)
{
	const struct kes_str name = kes_buf_str(&parser->name), value = kes_buf_str(&parser->value);
	uint64_t level;
	if (kes_str_is(name, "__MONOTONIC_TIMESTAMP")) {
		parser->fields.monotonic_us = number_up_to(value, STAMP_US_MAX);
	} else if (kes_str_is(name, "__REALTIME_TIMESTAMP")) {
		parser->fields.realtime_us = number_up_to(value, UINT64_MAX);
	} else if (kes_str_is(name, "_SOURCE_REALTIME_TIMESTAMP")) {
		parser->fields.sent_us = number_up_to(value, UINT64_MAX);
	} else if (kes_str_is(name, "PRIORITY")) {
		parser->fields.level_plus_1 =
			kes_str_to_u64(value, 10, &level) && level <= LEVEL_BITS ? level + 1 : 0;
	} else if (kes_str_is(name, "_PID")) {
		parser->fields.pid = number_up_to(value, INT32_MAX);
	} else if (kes_str_is(name, "_TRANSPORT")) {
		parser->fields.is_kernels = kes_str_is(value, "kernel");
	} else if (kes_str_is(name, "SYSLOG_IDENTIFIER") ||
		   (kes_str_is(name, "_COMM") && !parser->tag.size)) {
		swap(&parser->tag, &parser->value);
	} else if (kes_str_is(name, "MESSAGE")) {
		swap(&parser->message, &parser->value);
		parser->fields.has_message = true;
	}
	parser->name.size = parser->value.size = 0;
	parser->state = KES_JOURNAL_NAME;
}

static bool end_entry(struct kes_journal_parser *parser, struct kes_journal_entry *out)
{
	const uint64_t delay_us = parser->fields.realtime_us - parser->fields.sent_us;
	const bool has_delay = parser->fields.sent_us && delay_us <= JOURNALD_DELAY_US_MAX &&
			       delay_us < parser->fields.monotonic_us;
	*out = (struct kes_journal_entry){
		.monotonic_ns = (parser->fields.monotonic_us - (has_delay ? delay_us : 0)) * 1000,
		.is_kernels = parser->fields.is_kernels,
		.line = { .is_time_approximate = !has_delay,
			  .level = parser->fields.level_plus_1
					   ? (enum kes_log_level)(parser->fields.level_plus_1 - 1)
					   : KES_LEVEL_UNKNOWN,
			  .pid = (uint32_t)parser->fields.pid,
			  .tag = kes_str_bytes(parser->tag.data,
					       KES_MIN(parser->tag.size, (size_t)TAG_BYTES_MAX)),
			  .message = kes_buf_str(&parser->message) }
	};
	const bool has_message = parser->fields.has_message;
	memset(&parser->fields, 0, sizeof(parser->fields));
	parser->tag.size = 0;
	return has_message;
}

static void add_up_to(struct kes_buf *buf, struct kes_str text, size_t most)
{
	kes_buf_add(buf, text.at, KES_MIN(text.size, most - buf->size));
}

/* A field is "NAME=TEXT\n", or "NAME\n", a size of 8 bytes, as many bytes, and "\n". An empty line ends an
 * entry. */
bool kes_journal_parser_next(struct kes_journal_parser *parser, struct kes_str *rest,
			     struct kes_journal_entry *out)
{
	while (rest->size) {
		const char c = rest->at[0];
		size_t used = 1;
		if (parser->state == KES_JOURNAL_NAME && c == '\n' && !parser->name.size) {
			*rest = kes_str_skip(*rest, 1);
			if (end_entry(parser, out))
				return true;
			continue;
		}
		if (parser->state == KES_JOURNAL_NAME && (c == '\n' || c == '=')) {
			parser->state = c == '=' ? KES_JOURNAL_TEXT : KES_JOURNAL_SIZE;
		} else if (parser->state == KES_JOURNAL_NAME) {
			add_up_to(&parser->name, (struct kes_str){ &c, 1 }, FIELD_NAME_BYTES_MAX);
		} else if (parser->state == KES_JOURNAL_SIZE) {
			kes_buf_add_char(&parser->value, c);
			if (parser->value.size == sizeof(uint64_t)) {
				parser->binary_left = kes_load(parser->value.data, sizeof(uint64_t), false);
				parser->value.size = 0;
				parser->state = KES_JOURNAL_BINARY;
			}
		} else if (parser->state == KES_JOURNAL_TEXT ? c == '\n' : !parser->binary_left) {
			end_field(parser);
		} else {
			struct kes_str after = *rest;
			used = parser->state == KES_JOURNAL_TEXT
				       ? kes_str_cut(&after, '\n').size
				       : (size_t)KES_MIN(parser->binary_left, rest->size);
			parser->binary_left -= parser->state == KES_JOURNAL_BINARY ? used : 0;
			add_up_to(&parser->value, (struct kes_str){ rest->at, used }, FIELD_VALUE_BYTES_MAX);
		}
		*rest = kes_str_skip(*rest, used);
	}
	return false;
}

void kes_journal_parser_free(struct kes_journal_parser *parser)
{
	kes_buf_free(&parser->name);
	kes_buf_free(&parser->value);
	kes_buf_free(&parser->message);
	kes_buf_free(&parser->tag);
}
