#include "kernel/page_learner.h"

#include "kernel/record_words.h"

enum {
	SCORE_MAX = 48,
	// This score sets a bit, and its negative clears it. In between, the bit keeps its value.
	SCORE_DECIDES = 12,
	// Savings, in bits. A record that is not predicted costs more if it is new.
	NEW_RECORD_COST = 50,
	KNOWN_RECORD_COST = 20,
	// A word that is moving already gets the benefit of the doubt when it changes.
	AVOIDED_COST = 36,
	// But the word may have told which record comes next.
	MISLEADING_COST = 28,
	UNCHANGED_COST = 2,
	SAVINGS_DECIDE = 300,
	SAVINGS_MAX = 600,
};

static bool is_novel(struct kes_seen_values *seen, uint32_t value, uint32_t place)
{
	const uint32_t hash = (value + place * 0x632be5abU) * 0x9e3779b1U;
	uint16_t *slot = &seen->fingerprints[hash >> 20];
	const uint16_t before = *slot;
	*slot = (uint16_t)(hash >> 4);
	return before != *slot;
}

static int bits_of(uint32_t difference)
{
	return 32 - __builtin_clz(kes_pack_zigzag(difference) | 1);
}

static uint64_t vote(int8_t *score, int amount, uint64_t mask, uint64_t bit)
{
	const int sum = KES_MAX(KES_MIN(*score + amount, SCORE_MAX), -SCORE_MAX);
	*score = (int8_t)sum;
	return sum >= SCORE_DECIDES ? mask | bit : sum <= -SCORE_DECIDES ? mask & ~bit : mask;
}

static KES_ALWAYS_INLINE uint32_t word_of(const struct kes_learning_sample *sample, const uint8_t *record,
					  size_t word)
{
	return kes_pack_load(record + 4 * word, sample->big_endian);
}

static void learn_novelty(struct kes_word_scores *scores, struct kes_seen_values *seen,
			  const struct kes_learning_sample *sample, struct kes_pack_kind *kind)
{
	const uint64_t changed = kes_words_changed(sample->record, sample->earlier, 4 * (size_t)kind->words);
	const uint64_t unsettled = ~scores->settled & UINT64_MAX >> (64 - kind->words);
	for (uint64_t left = changed | unsettled; left; left &= left - 1) {
		const uint32_t i = (uint32_t)__builtin_ctzll(left),
			       value = word_of(sample, sample->record, i);
		const uint64_t bit = left & (0 - left);
		const uint32_t change = value - word_of(sample, sample->earlier, i);
		scores->novel = vote(&scores->novelty[i], change && is_novel(seen, value, i) ? 1 : -2,
				     scores->novel, bit);
		scores->settled =
			scores->novelty[i] <= -SCORE_DECIDES ? scores->settled | bit : scores->settled & ~bit;
		if (scores->novel & bit)
			kind->clocked =
				vote(&scores->clocked[i], bits_of(change) - bits_of(change - sample->elapsed),
				     kind->clocked, bit);
	}
}

static void learn_savings(struct kes_word_scores *scores, const struct kes_learning_sample *sample,
			  const struct kes_pack_kind *kind)
{
	// One or two words can share the blame for a record that was not predicted.
	uint64_t blamed = sample->predicted ? kes_words_changed(sample->record, sample->predicted,
								4 * (size_t)kind->words) &
						      ~kind->moving
					    : 0;
	const uint64_t others = blamed & (blamed - 1);
	if (others & (others - 1))
		blamed = 0;
	const int blame = (sample->is_new ? NEW_RECORD_COST : KNOWN_RECORD_COST) / (others ? 2 : 1);

	for (uint64_t left = blamed | scores->saving | kind->moving; left; left &= left - 1) {
		const uint32_t i = (uint32_t)__builtin_ctzll(left),
			       value = word_of(sample, sample->record, i);
		const uint64_t bit = left & (0 - left);
		int savings = scores->savings[i] - UNCHANGED_COST;
		if (blamed & bit) {
			savings += blame - bits_of(value - word_of(sample, sample->predicted, i));
		} else if (kind->moving & bit) {
			const uint32_t change = value - word_of(sample, sample->kept, i);
			savings += (change && !sample->is_new ? AVOIDED_COST - bits_of(change) : 0) -
				   (sample->misled ? MISLEADING_COST : 0);
		}
		scores->savings[i] = (int16_t)KES_MAX(KES_MIN(savings, SAVINGS_MAX), 0);
		scores->saving = savings > 0 ? scores->saving | bit : scores->saving & ~bit;
		if (savings >= SAVINGS_DECIDE)
			scores->paying |= bit;
	}
	scores->paying &= scores->saving;
}

bool kes_page_learn(struct kes_word_scores *scores, struct kes_seen_values *seen,
		    const struct kes_learning_sample *sample, struct kes_pack_kind *kind)
{
	const struct kes_pack_kind before = *kind;
	learn_novelty(scores, seen, sample, kind);
	learn_savings(scores, sample, kind);
	kind->moving = scores->novel | scores->paying;
	kind->clocked &= scores->novel;
	return kind->moving != before.moving || kind->clocked != before.clocked;
}
