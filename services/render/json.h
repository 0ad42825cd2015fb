/*
 * Writes JSON as it comes, with no blanks. Each call adds one value: under @key within an object, or with a
 * null @key within an array or at the top. Keys and texts are escaped.
 */
#pragma once

#include "base/buf.h"
#include "base/vec.h"

/** Start from { .out }. The owner of @out may write and empty it between any two calls. */
struct kes_json {
	struct kes_buf *out;
	bool needs_comma;
};

void kes_json_begin_object(struct kes_json *json, const char *key);
void kes_json_end_object(struct kes_json *json);
void kes_json_begin_array(struct kes_json *json, const char *key);
void kes_json_end_array(struct kes_json *json);

/** Ends an object at the top, and its line. */
void kes_json_end_line(struct kes_json *json);

void kes_json_null(struct kes_json *json, const char *key);
void kes_json_bool(struct kes_json *json, const char *key, bool value);
void kes_json_unsigned(struct kes_json *json, const char *key, uint64_t value);
void kes_json_signed(struct kes_json *json, const char *key, int64_t value);

/** Writes null unless @is_known. */
void kes_json_unsigned_if(struct kes_json *json, const char *key, bool is_known, uint64_t value);

/** @value must be finite. The first has as few digits as give it back; the second has three decimals. */
void kes_json_real(struct kes_json *json, const char *key, double value);
void kes_json_percent(struct kes_json *json, const char *key, double value);

/** 1250 is written as 1.25. It is far quicker than those two. */
void kes_json_thousandths(struct kes_json *json, const char *key, uint64_t thousandths);

/** As the string "0x...", because many readers round a number of over 53 bits. */
void kes_json_address(struct kes_json *json, const char *key, uint64_t address);

void kes_json_str(struct kes_json *json, const char *key, struct kes_str text);

/** Writes null for a null @text. */
void kes_json_text(struct kes_json *json, const char *key, const char *text);

/** An array of strings. */
void kes_json_texts(struct kes_json *json, const char *key, const struct kes_strings *texts);
