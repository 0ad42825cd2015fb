#include "symbols/address_index.h"

#include "base/scope.h"

enum {
	// A longer gap would leave too many parts empty.
	GAP_MAX = 16 << 20,
	SCAN_MAX = 4,
};

struct stretch {
	const struct kes_ksym *at;
	size_t count;
};

static struct stretch longest_stretch(const struct kes_kallsyms *table)
{
	const struct kes_ksym *all = table->symbols.at;
	struct stretch longest = { all, 1 };
	for (size_t first = 0, i = 1; i < table->symbols.count; i++) {
		if (all[i].address - all[i - 1].address > GAP_MAX)
			first = i;
		if (i - first >= longest.count)
			longest = (struct stretch){ all + first, i - first + 1 };
	}
	return longest;
}

void kes_address_index_build(struct kes_address_index *index, const struct kes_kallsyms *table)
{
	if (!table->symbols.count || table->symbols.count > INT32_MAX / 2)
		return;
	const struct stretch stretch = longest_stretch(table);
	const uint64_t start = stretch.at[0].address, span = stretch.at[stretch.count - 1].address - start;
	uint32_t shift = 0;
	while (span >> shift >= 2 * stretch.count)
		shift++;
	const uint32_t part_count = (uint32_t)(span >> shift) + 1;
	uint32_t *below = calloc(part_count + 1, sizeof(*below));
	if (!below)
		return;
	const struct kes_ksym *end = table->symbols.at + table->symbols.count;
	for (const struct kes_ksym *symbol = stretch.at;
	     symbol < end && (symbol->address - start) >> shift < part_count; symbol++)
		below[((symbol->address - start) >> shift) + 1]++;
	below[0] = (uint32_t)(stretch.at - table->symbols.at);
	for (uint32_t part = 0; part < part_count; part++)
		below[part + 1] += below[part];
	free(index->below);
	*index = (struct kes_address_index){ start, shift, part_count, below };
}

size_t kes_address_index_count_to(const struct kes_address_index *index, const struct kes_kallsyms *table,
				  uint64_t address)
{
	const size_t total = table->symbols.count;
	size_t first = 0, end = total;
	if (index->below && address < index->start) {
		end = index->below[0];
	} else if (index->below) {
		const uint64_t part = (address - index->start) >> index->shift;
		first = index->below[KES_MIN(part, (uint64_t)index->part_count)];
		end = part < index->part_count ? index->below[part + 1] : end;
	}
	// The answers are too random to predict, so this is written to need no branch for them.
	const struct kes_ksym *all = table->symbols.at;
	size_t left = end - first;
	for (; left > SCAN_MAX; left -= left / 2)
		first += all[first + left / 2].address <= address ? left / 2 : 0;
	size_t count = first;
	for (size_t i = 0; i < SCAN_MAX && first < total; i++)
		count += (first + i < total) & (all[KES_MIN(first + i, total - 1)].address <= address);
	return count;
}

void kes_address_index_free(struct kes_address_index *index)
{
	free(index->below);
	*index = (struct kes_address_index){ 0 };
}
