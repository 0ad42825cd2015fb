#include "capture/heap_sites.h"

static struct kes_str keep(struct kes_pool *pool, struct kes_str bytes)
{
	return bytes.size ? (struct kes_str){ kes_pool_copy(pool, bytes.at, bytes.size), bytes.size }
			  : kes_str_of(NULL);
}

int kes_heap_sites_add(struct kes_heap_sites *sites, const struct kes_record *record, struct kes_error *err)
{
	struct kes_allocation_site site = { record->sample, record->session_ns };
	if (!site.sample.value)
		return kes_fail(err, -EBADMSG, "a site of the heap has no number");
	if (kes_map_get(&sites->index, site.sample.value, &(size_t){ 0 }))
		return 0;
	site.sample.frames = keep(&sites->pool, site.sample.frames);
	site.sample.rest = keep(&sites->pool, site.sample.rest);
	site.sample.arguments = kes_str_of(NULL);
	const struct kes_allocation_site *kept = kes_pool_copy(&sites->pool, &site, sizeof(site));
	return !sites->pool.failed && KES_MAP_ITEM(&sites->index, &sites->all, site.sample.value, kept)
		       ? 0
		       : kes_fail_memory(err);
}

const struct kes_allocation_site *kes_heap_sites_find(const struct kes_heap_sites *sites, uint32_t number)
{
	static const struct kes_allocation_site missing = { .sample.end = KESTRACE__STACK_END__SKIPPED };
	size_t index;
	return kes_map_get(&sites->index, number, &index) ? sites->all.at[index] : &missing;
}

void kes_heap_sites_free(struct kes_heap_sites *sites)
{
	kes_map_free(&sites->index);
	KES_VEC_FREE(&sites->all);
	kes_pool_free(&sites->pool);
}
