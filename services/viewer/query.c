#include "viewer/query.h"

#include <civetweb.h>
#include <math.h>

#include "base/scope.h"

int kes_query_text(const char *query, const char *name, struct kes_buf *out, struct kes_error *err)
{
	const size_t size = strlen(query), room = KES_MIN(size, (size_t)KES_QUERY_VALUE_MAX) + 1;
	char *at = (char *)kes_buf_reserve(out, room);
	if (!at)
		return kes_fail_memory(err);
	const int length = size ? mg_get_var(query, size, name, at, room) : -1;
	if (length < -1)
		return kes_fail(err, -EINVAL, "\"%s\" is longer than %u bytes", name, KES_QUERY_VALUE_MAX);
	out->size += (size_t)KES_MAX(length, 0);
	return 0;
}

int kes_query_number(const char *query, const char *name, uint64_t *value, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_TRY(kes_query_text(query, name, &text, err));
	if (!text.size)
		return 0;
	char *end;
	const double number = strtod(kes_buf_text(&text), &end);
	if (*end || isnan(number))
		return kes_fail(err, -EINVAL, "\"%s\" takes a number", name);
	// Half of the range is left, so that adding a capture's origin cannot overflow.
	*value = number <= 0 ? 0 : number >= 0x1p62 ? UINT64_C(1) << 62 : (uint64_t)number;
	return 0;
}

int kes_query_ids(const char *query, const char *name, struct kes_query_ids *out, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf text = { 0 };
	KES_TRY(kes_query_text(query, name, &text, err));
	// An empty list is not null, which would stand for all.
	if (!KES_VEC_RESERVE(out, 1))
		return kes_fail_memory(err);
	for (struct kes_str rest = kes_buf_str(&text); rest.size;) {
		uint64_t id;
		if (!kes_str_to_u64(kes_str_cut(&rest, ','), 10, &id) || id > UINT32_MAX)
			return kes_fail(err, -EINVAL, "\"%s\" takes whole numbers with commas between them",
					name);
		if (!KES_VEC_PUSH(out, (uint32_t)id))
			return kes_fail_memory(err);
	}
	return 0;
}
