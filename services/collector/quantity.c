#include "collector/quantity.h"

#include <inttypes.h>
#include <strings.h>

#include "base/clock.h"
#include "collector/command.h"

struct unit {
	const char *names;
	uint64_t factor;
};

static struct kes_str take_while(struct kes_str *rest, const char *bytes)
{
	const struct kes_str taken = { rest->at, strspn(rest->at, bytes) };
	*rest = kes_str_skip(*rest, taken.size);
	return taken;
}

static uint64_t factor_of(struct kes_str name, const struct unit *units)
{
	for (; units->names; units++) {
		struct kes_str names = kes_str_of(units->names);
		for (struct kes_str known; (known = kes_str_word(&names)).size;)
			if (known.size == name.size && strncasecmp(known.at, name.at, name.size) == 0)
				return units->factor;
	}
	return 0;
}

/* Adds up "NUMBER UNIT" terms, exactly. The first unit also serves a lone number. */
static bool parse_sum(const char *text, const struct unit *units, uint64_t *out)
{
	struct kes_str rest = kes_str_of(text);
	*out = 0;
	for (bool first = true; first || rest.size; first = false) {
		take_while(&rest, " ");
		const struct kes_str whole = take_while(&rest, "0123456789");
		const struct kes_str fraction =
			kes_str_eat(&rest, ".") ? take_while(&rest, "0123456789") : kes_str_of("");
		take_while(&rest, " ");
		const struct kes_str name = { rest.at, strcspn(rest.at, "0123456789. ") };
		rest = kes_str_skip(rest, name.size);
		take_while(&rest, " ");
		const uint64_t factor =
			first && !name.size && !rest.size ? units->factor : factor_of(name, units);

		uint64_t count = 0, part = 0;
		if (!factor || (!whole.size && !fraction.size) ||
		    (whole.size && !kes_str_to_u64(whole, 10, &count)))
			return false;
		for (size_t i = fraction.size; i > 0; i--)
			part = (part + kes_digit_value(fraction.at[i - 1]) * factor) / 10;
		if (__builtin_mul_overflow(count, factor, &count) ||
		    __builtin_add_overflow(count, part, &count) || __builtin_add_overflow(*out, count, out))
			return false;
	}
	return true;
}

int kes_parse_duration_ns(const struct kes_argument *argument, uint64_t *out, struct kes_error *err)
{
	static const struct unit units[] = {
		{ "s sec secs second seconds", KES_NS_PER_S },
		{ "ns", 1 },
		{ "us µs", 1000 },
		{ "ms", KES_NS_PER_MS },
		{ "m min mins minute minutes", 60 * KES_NS_PER_S },
		{ "h hour hours", 3600 * KES_NS_PER_S },
		{ "d day days", 86400 * KES_NS_PER_S },
		{ NULL, 0 },
	};
	if (!parse_sum(argument->value, units, out))
		return kes_fail(err, KES_WRONG_USAGE,
				"--%s takes a time such as 10s, 250ms or 1.5h, not \"%s\"", argument->name,
				argument->value);
	return 0;
}

int kes_parse_size_kb(const struct kes_argument *argument, uint32_t *out, struct kes_error *err)
{
	static const struct unit units[] = { { "k kb kib", 1 << 10 },
					     { "b", 1 },
					     { "m mb mib", 1 << 20 },
					     { "g gb gib", 1 << 30 },
					     { NULL, 0 } };
	uint64_t bytes;
	if (!parse_sum(argument->value, units, &bytes) || !bytes || bytes > UINT64_C(1) << 40)
		return kes_fail(err, KES_WRONG_USAGE, "--%s takes a size such as 512K or 4M, not \"%s\"",
				argument->name, argument->value);
	*out = (uint32_t)((bytes + 1023) / 1024);
	return 0;
}

int kes_parse_integer(const struct kes_argument *argument, int64_t least, int64_t most, int64_t *out,
		      struct kes_error *err)
{
	struct kes_str text = kes_str_trim(kes_str_of(argument->value));
	const bool negative = kes_str_eat(&text, "-");
	uint64_t magnitude = UINT64_MAX;
	const bool is_number = kes_str_to_u64(text, 10, &magnitude) && magnitude <= INT64_MAX;
	*out = !is_number ? 0 : negative ? -(int64_t)magnitude : (int64_t)magnitude;
	if (!is_number || *out < least || *out > most)
		return kes_fail(err, KES_WRONG_USAGE,
				"--%s takes a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"",
				argument->name, least, most, argument->value);
	return 0;
}

int kes_parse_pids(const struct kes_argument *argument, struct kes_pids *out, struct kes_error *err)
{
	struct kes_str rest = kes_str_of(argument->value);
	take_while(&rest, " ");
	do {
		uint64_t pid;
		if (!kes_str_to_u64(take_while(&rest, "0123456789"), 10, &pid) || pid > INT32_MAX)
			return kes_fail(err, KES_WRONG_USAGE,
					"--%s takes pids such as 412,415, not \"%s\"; --comm takes a name",
					argument->name, argument->value);
		if (!KES_VEC_PUSH(out, (uint32_t)pid))
			return kes_fail_memory(err);
		take_while(&rest, ", \t\r\n");
	} while (rest.size);
	return 0;
}
