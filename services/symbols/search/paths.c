#include "symbols/search/paths.h"

#include <limits.h>

#include "base/scope.h"

enum {
	LINKS_MAX = 40
};

static void drop_component(struct kes_buf *path, size_t floor)
{
	while (path->size > floor && path->data[--path->size] != '/')
		;
}

void kes_path_in_root(const char *root, struct kes_str path, struct kes_buf *out)
{
	KES_AUTO(buf) struct kes_buf pending = { 0 };
	out->size = 0;
	kes_buf_add_text(out, root);
	const size_t floor = out->size;
	for (uint32_t links = 0; path.size;) {
		const struct kes_str part = kes_str_cut(&path, '/');
		if (kes_str_is(part, ".."))
			drop_component(out, floor);
		if (!part.size || kes_str_is(part, ".") || kes_str_is(part, ".."))
			continue;
		kes_buf_printf(out, "/%.*s", KES_STR_ARG(part));
		char target[PATH_MAX];
		const ssize_t size = readlink(kes_buf_text(out), target, sizeof(target));
		if (size <= 0)
			continue;
		if (links++ == LINKS_MAX) {
			out->size = 0;
			return;
		}
		drop_component(out, floor);
		out->size = target[0] == '/' ? floor : out->size;
		struct kes_buf rest = { 0 };
		kes_buf_printf(&rest, "%.*s/%.*s", (int)size, target, KES_STR_ARG(path));
		kes_buf_free(&pending);
		pending = rest;
		path = kes_buf_str(&pending);
	}
}

struct kes_str kes_path_folder(struct kes_str path)
{
	const char *slash = memrchr(path.at, '/', path.size);
	return slash ? (struct kes_str){ path.at, (size_t)(slash - path.at) } : kes_str_of(".");
}

/* Takes the last component that is not "." or empty, and that no ".." after it cancels. */
static struct kes_str take_last(struct kes_str *path)
{
	for (size_t cancelled = 0; path->size;) {
		const struct kes_str name = kes_path_name(*path);
		path->size -= KES_MIN(path->size, name.size + 1);
		if (kes_str_is(name, ".."))
			cancelled++;
		else if (name.size && !kes_str_is(name, ".") && cancelled-- == 0)
			return name;
	}
	return *path;
}

bool kes_path_ends_with(struct kes_str path, struct kes_str tail)
{
	size_t matched = 0;
	for (struct kes_str wanted; (wanted = take_last(&tail)).size; matched++)
		if (!kes_str_equal(take_last(&path), wanted))
			return false;
	return matched > 0;
}

void kes_module_name_copy(char *target, size_t capacity, struct kes_str name)
{
	kes_str_copy(target, capacity, name);
	for (char *dash = target; (dash = strchr(dash, '-'));)
		*dash = '_';
}
