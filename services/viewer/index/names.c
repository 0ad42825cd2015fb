#include "viewer/index/names.h"

#include "base/scope.h"

enum {
	POOL_BYTES_MAX = 16 << 20,
	// About what the pool needs for a text, beside its two copies.
	BYTES_PER_NAME = 64,
	// The lowest bit of a name. The others are its position in the file, or else its number in the pool.
	IS_IN_FILE = 1,
};

kes_name kes_names_add(struct kes_names *names, struct kes_str text)
{
	size_t index;
	if (kes_intern_find(&names->pool.text_index, text, &index))
		return (kes_name)(index + 1) << 1;
	if (names->pool_bytes >= POOL_BYTES_MAX || memchr(text.size ? text.at : "", 0, text.size))
		return kes_names_add_unique(names, text);
	names->pool_bytes += 2 * text.size + BYTES_PER_NAME;
	return (kes_name)kes_pool_number(&names->pool, text) << 1;
}

kes_name kes_names_add_unique(struct kes_names *names, struct kes_str text)
{
	return kes_scratch_file_add_text(&names->file, text) << 1 | IS_IN_FILE;
}

struct kes_str kes_names_text(struct kes_names *names, kes_name name, struct kes_buf *scratch)
{
	if (!(name & IS_IN_FILE))
		return kes_str_of(name ? kes_pool_text_of(&names->pool, name >> 1) : "");
	kes_scratch_file_text(&names->file, name >> 1, scratch);
	return kes_buf_str(scratch);
}

int kes_names_check(const struct kes_names *names, struct kes_error *err)
{
	return names->pool.failed ? kes_fail_memory(err) : kes_scratch_file_check(&names->file, err);
}

void kes_names_free(struct kes_names *names)
{
	kes_pool_free(&names->pool);
	kes_scratch_file_free(&names->file);
}
