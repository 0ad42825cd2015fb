#include "heap/memory/slabs.h"

#include "base/memory_tracks.h"
#include "base/scope.h"
#include "common/emit.h"

enum {
	NAME_BYTES_MAX = 200
};

static bool nth_number(struct kes_str words, size_t place, uint64_t *out)
{
	while (place--)
		kes_str_word(&words);
	return kes_str_to_u64(kes_str_word(&words), 10, out);
}

/*
 * "dentry  4620 4641 192 21 1 : tunables 0 0 0 : slabdata 221 221 0". The fifth number is the pages of a
 * slab, and the last but one the slabs. SLUB's count of objects in use is only an upper bound, so it is not
 * used.
 */
static bool add_line(struct kes_slabs *slabs, struct kes_str line)
{
	struct kes_str name = kes_str_word(&line), totals;
	uint64_t pages, count;
	if (!nth_number(line, 4, &pages) || !kes_str_find(line, ": slabdata", &totals) ||
	    !nth_number(totals, 1, &count))
		return true;
	name.size = KES_MIN(name.size, (size_t)NAME_BYTES_MAX);
	struct kes_slab_cache *cache =
		KES_INTERN_ITEM(&slabs->names, &slabs->caches, name, (struct kes_slab_cache){ 0 });
	if (!cache)
		return false;
	if (!cache->track) {
		if (!(cache->track = calloc(1, sizeof(KES_SLAB_TRACK_START) + name.size)))
			return false;
		memcpy(stpcpy(cache->track, KES_SLAB_TRACK_START), name.at, name.size);
	}
	// Several caches may have one name.
	cache->bytes += count * pages * slabs->page_bytes;
	return true;
}

int kes_slabs_write(struct kes_slabs *slabs, struct kes_str slabinfo, bool writes_all,
		    const struct kes_host *host, struct kes_error *err)
{
	const uint64_t before_ns = host->now_ns(host);
	for (size_t i = 0; i < slabs->caches.count; i++)
		slabs->caches.at[i].bytes = 0;
	while (slabinfo.size)
		if (!add_line(slabs, kes_str_cut(&slabinfo, '\n')))
			return kes_fail_memory(err);
	// An empty cache is not written, so one that is new or was empty first gets the size that it grew
	// from.
	for (size_t i = 0; slabs->has_written && i < slabs->caches.count; i++)
		if (slabs->caches.at[i].bytes && !slabs->caches.at[i].written_bytes)
			KES_TRY(kes_emit_result(
				host->counter(host, slabs->caches.at[i].track, "B", before_ns, 0), err));
	const uint64_t now_ns = host->now_ns(host);
	for (size_t i = 0; i < slabs->caches.count; i++) {
		struct kes_slab_cache *cache = &slabs->caches.at[i];
		if (cache->bytes != cache->written_bytes || (writes_all && cache->bytes))
			KES_TRY(kes_emit_result(
				host->counter(host, cache->track, "B", now_ns, (double)cache->bytes), err));
		cache->written_bytes = cache->bytes;
	}
	slabs->has_written = true;
	return 0;
}

void kes_slabs_free(struct kes_slabs *slabs)
{
	for (size_t i = 0; i < slabs->caches.count; i++)
		free(slabs->caches.at[i].track);
	KES_VEC_FREE(&slabs->caches);
	kes_intern_free(&slabs->names);
}
