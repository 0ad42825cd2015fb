#include "base/str.h"

struct kes_str kes_str_trim(struct kes_str str)
{
	while (str.size && kes_is_space(str.at[0]))
		str = kes_str_skip(str, 1);
	while (str.size && kes_is_space(str.at[str.size - 1]))
		str.size--;
	return str;
}

struct kes_str kes_path_name(struct kes_str path)
{
	const char *slash = memrchr(path.at, '/', path.size);
	return slash ? kes_str_skip(path, (size_t)(slash + 1 - path.at)) : path;
}

struct kes_str kes_str_cut(struct kes_str *rest, char separator)
{
	const char *found = rest->size ? memchr(rest->at, separator, rest->size) : NULL;
	const struct kes_str part = { rest->at, found ? (size_t)(found - rest->at) : rest->size };
	*rest = kes_str_skip(*rest, found ? part.size + 1 : part.size);
	return part;
}

struct kes_str kes_str_word(struct kes_str *rest)
{
	size_t start = 0;
	while (start < rest->size && kes_is_space(rest->at[start]))
		start++;
	size_t end = start;
	while (end < rest->size && !kes_is_space(rest->at[end]))
		end++;
	const struct kes_str word = { rest->at + start, end - start };
	*rest = kes_str_skip(*rest, end);
	return word;
}

bool kes_str_find(struct kes_str str, const char *needle, struct kes_str *after)
{
	const size_t size = strlen(needle);
	const char *found = str.size ? memmem(str.at, str.size, needle, size) : NULL;
	if (found && after)
		*after = kes_str_skip(str, (size_t)(found - str.at) + size);
	return found != NULL;
}

bool kes_str_to_u64(struct kes_str str, uint32_t base, uint64_t *out)
{
	if (base == 0) {
		if (kes_str_eat(&str, "0x") || kes_str_eat(&str, "0X"))
			base = 16;
		else
			base = kes_str_starts(str, "0") ? 8 : 10;
	}
	uint64_t value = 0;
	for (size_t i = 0; i < str.size; i++) {
		const uint32_t digit = kes_digit_value(str.at[i]);
		if (digit >= base || __builtin_mul_overflow(value, base, &value) ||
		    __builtin_add_overflow(value, digit, &value))
			return false;
	}
	if (str.size)
		*out = value;
	return str.size > 0;
}

void kes_str_copy(char *target, size_t capacity, struct kes_str str)
{
	const size_t size = str.size < capacity ? str.size : capacity - 1;
	if (size)
		memcpy(target, str.at, size);
	target[size] = '\0';
}
