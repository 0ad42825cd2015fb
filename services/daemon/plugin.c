#include "daemon/plugin.h"

#include "base/scope.h"
#include "daemon/loader.h"

void kes_copy_sized(void *target, size_t target_size, const void *source)
{
	uint32_t size;
	memcpy(&size, source, sizeof(size));
	memset(target, 0, target_size);
	memcpy(target, source, KES_MIN(size, target_size));
}

int kes_plugin_failure(int result, struct kes_error *err)
{
	err->code = result;
	err->text[sizeof(err->text) - 1] = '\0';
	return err->text[0] ? result : kes_fail(err, result, "%s", strerror(-result));
}

int kes_plugin_load(const char *path, struct kes_loaded_plugin *out, struct kes_error *err)
{
	const struct kes_plugin *exported;
	KES_TRY(kes_loader_open(path, &exported, err));
	struct kes_plugin table;
	kes_copy_sized(&table, sizeof(table), exported);
	if (table.abi != KES_PLUGIN_ABI)
		return kes_fail(err, -ENOEXEC,
				"it has plugin ABI version %u, and this daemon has %d; rebuild it against "
				"this daemon's kestrace/plugin.h",
				table.abi, KES_PLUGIN_ABI);
	if (!table.sources || !table.source_count || table.source_count > KES_PLUGIN_SOURCES_MAX)
		return kes_fail(err, -ENOEXEC, "it must offer from 1 to %u sources", KES_PLUGIN_SOURCES_MAX);

	for (out->count = 0; out->count < table.source_count; out->count++) {
		struct kes_source *source = &out->sources[out->count];
		kes_copy_sized(source, sizeof(*source), table.sources[out->count]);
		if (!source->name || !source->name[0] || !source->prepare)
			return kes_fail(err, -ENOEXEC,
					"its source number %zu lacks its size, its name or prepare()",
					out->count + 1);
	}
	return 0;
}
