#include "render/json.h"

#include "base/escape.h"
#include "render/output.h"

/* Adds what comes before a value, and returns where the value goes. */
static struct kes_buf *begin_value(struct kes_json *json, const char *key)
{
	if (json->needs_comma)
		kes_buf_add_char(json->out, ',');
	json->needs_comma = true;
	if (key) {
		kes_escape_json(json->out, kes_str_of(key));
		kes_buf_add_char(json->out, ':');
	}
	return json->out;
}

void kes_json_begin_object(struct kes_json *json, const char *key)
{
	kes_buf_add_char(begin_value(json, key), '{');
	json->needs_comma = false;
}

void kes_json_end_object(struct kes_json *json)
{
	kes_buf_add_char(json->out, '}');
	json->needs_comma = true;
}

void kes_json_begin_array(struct kes_json *json, const char *key)
{
	kes_buf_add_char(begin_value(json, key), '[');
	json->needs_comma = false;
}

void kes_json_end_array(struct kes_json *json)
{
	kes_buf_add_char(json->out, ']');
	json->needs_comma = true;
}

void kes_json_end_line(struct kes_json *json)
{
	kes_buf_add_text(json->out, "}\n");
	json->needs_comma = false;
}

void kes_json_null(struct kes_json *json, const char *key)
{
	kes_buf_add_text(begin_value(json, key), "null");
}

void kes_json_bool(struct kes_json *json, const char *key, bool value)
{
	kes_buf_add_text(begin_value(json, key), value ? "true" : "false");
}

void kes_json_unsigned(struct kes_json *json, const char *key, uint64_t value)
{
	kes_buf_add_decimal(begin_value(json, key), value, 1, ' ');
}

void kes_json_signed(struct kes_json *json, const char *key, int64_t value)
{
	kes_buf_add_signed(begin_value(json, key), value);
}

void kes_json_unsigned_if(struct kes_json *json, const char *key, bool is_known, uint64_t value)
{
	if (is_known)
		kes_json_unsigned(json, key, value);
	else
		kes_json_null(json, key);
}

void kes_json_real(struct kes_json *json, const char *key, double value)
{
	kes_add_real(begin_value(json, key), value);
}

void kes_json_percent(struct kes_json *json, const char *key, double value)
{
	kes_buf_printf(begin_value(json, key), "%.3f", value);
}

void kes_json_thousandths(struct kes_json *json, const char *key, uint64_t thousandths)
{
	struct kes_buf *out = begin_value(json, key);
	kes_buf_add_decimal(out, thousandths / 1000, 1, ' ');
	if (thousandths % 1000)
		kes_buf_add_char(out, '.');
	for (uint64_t rest = thousandths % 1000; rest; rest = rest % 100 * 10)
		kes_buf_add_char(out, (char)('0' + rest / 100));
}

void kes_json_address(struct kes_json *json, const char *key, uint64_t address)
{
	kes_buf_add_text(begin_value(json, key), "\"0x");
	kes_buf_add_hex(json->out, address, 1);
	kes_buf_add_char(json->out, '"');
}

void kes_json_str(struct kes_json *json, const char *key, struct kes_str text)
{
	kes_escape_json(begin_value(json, key), text);
}

void kes_json_text(struct kes_json *json, const char *key, const char *text)
{
	if (text)
		kes_json_str(json, key, kes_str_of(text));
	else
		kes_json_null(json, key);
}

void kes_json_texts(struct kes_json *json, const char *key, const struct kes_strings *texts)
{
	kes_json_begin_array(json, key);
	for (size_t i = 0; i < texts->count; i++)
		kes_json_text(json, NULL, texts->at[i]);
	kes_json_end_array(json);
}
