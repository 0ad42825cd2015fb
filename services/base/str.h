/* A view of text that someone else owns. It need not end in a zero byte. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct kes_str {
	const char *at;
	size_t size;
};

/** The arguments for "%.*s". */
#define KES_STR_ARG(str) (int)(str).size, (str).at

static inline struct kes_str kes_str_of(const char *text)
{
	return (struct kes_str){ text ? text : "", text ? strlen(text) : 0 };
}

static inline struct kes_str kes_str_bytes(const uint8_t *bytes, size_t size)
{
	return (struct kes_str){ bytes ? (const char *)bytes : "", size };
}

/** The rest after @count bytes, which it must have. */
static inline struct kes_str kes_str_skip(struct kes_str str, size_t count)
{
	return (struct kes_str){ str.at + count, str.size - count };
}

static inline bool kes_str_equal(struct kes_str a, struct kes_str b)
{
	return a.size == b.size && (a.size == 0 || memcmp(a.at, b.at, a.size) == 0);
}

static inline bool kes_str_is(struct kes_str str, const char *text)
{
	return kes_str_equal(str, kes_str_of(text));
}

static inline bool kes_str_starts(struct kes_str str, const char *prefix)
{
	const size_t size = strlen(prefix);
	return str.size >= size && memcmp(str.at, prefix, size) == 0;
}

static inline bool kes_str_ends(struct kes_str str, const char *suffix)
{
	const size_t size = strlen(suffix);
	return str.size >= size && memcmp(str.at + str.size - size, suffix, size) == 0;
}

/** Removes @prefix if it is there. */
static inline bool kes_str_eat(struct kes_str *str, const char *prefix)
{
	if (!kes_str_starts(*str, prefix))
		return false;
	*str = kes_str_skip(*str, strlen(prefix));
	return true;
}

static inline bool kes_is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool kes_is_digit(char c)
{
	return c >= '0' && c <= '9';
}

/** A letter, digit or underscore of ASCII. */
static inline bool kes_is_word(char c)
{
	return kes_is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/** The value of a digit in bases up to 16, or 16. */
static inline uint32_t kes_digit_value(char c)
{
	if (kes_is_digit(c))
		return (uint32_t)(c - '0');
	const int lower = c | 0x20;
	return lower >= 'a' && lower <= 'f' ? (uint32_t)(lower - 'a' + 10) : 16;
}

struct kes_str kes_str_trim(struct kes_str str);

/** Takes what comes before the next @separator, or all that is left, and moves past it. */
struct kes_str kes_str_cut(struct kes_str *rest, char separator);

/** What follows the last slash. */
struct kes_str kes_path_name(struct kes_str path);

/** Takes the next run of non-blank bytes. It is empty at the end. */
struct kes_str kes_str_word(struct kes_str *rest);

/** Finds @needle. If it is there, *@after (which may be null) is what follows it. */
bool kes_str_find(struct kes_str str, const char *needle, struct kes_str *after);

/** Reads all of @str as a number. Base 0 takes C's prefixes. False if it is not one, or too large. */
bool kes_str_to_u64(struct kes_str str, uint32_t base, uint64_t *out);

/** Copies as much as fits, and a zero byte. */
void kes_str_copy(char *target, size_t capacity, struct kes_str str);
