#include "kernel/page_codec.h"
#include "kernel/page_columns.h"
#include "kernel/page_learner.h"
#include "kernel/record_words.h"

enum {
	// A pack is one frame, so these bound the device's memory, and what is lost with a damaged frame.
	PAGE_BYTES_FULL = 1 << 20,
	COLUMN_BYTES_FULL = 96 << 10,
	ARENA_BYTES = 128 << 10,
	RECORD_BYTES_MAX = 4 * KES_PACK_RECORD_WORDS,
	NO_TYPE = 32,
	CLOCKED = KES_PACK_RECORD_WORDS,
	NO_MOVE = 0xff,
	// No page makes a column longer by more than this many times its size, plus a few bytes.
	GROWTH_MAX = 5,
	RECORD_SLOT_BITS = 13,
	KIND_SLOT_BITS = 10,
	// At first every record of a kind is a sample to learn from. Then the gap between samples widens. The
	// widest is prime, so that it does not fall into step with a repeating pattern.
	SAMPLES_PER_GAP = 4,
	SAMPLE_GAP_MAX = 127,
};

struct kind {
	struct record *last;    // null until this pack has defined the kind
	uint32_t until_work;    // records until one that has moving words, or is a sample
	uint32_t until_sample;  // records from that one to the next sample
	uint32_t short_type;    // its type if it fits one block, or else NO_TYPE
	uint32_t stride;        // its size with a header
	uint32_t size;
	uint32_t key;  // its event's id, its size and its type
	uint32_t number, samples;
	uint32_t after_sample;  // the place of the step after its last sample in this pack, or 0
	struct kes_pack_kind definition;
	struct kes_word_filter steady;             // the words that are not moving
	uint8_t moves[KES_PACK_RECORD_WORDS + 1];  // the others, each perhaps plus CLOCKED; then NO_MOVE
	struct kes_word_scores scores;
} __attribute__((aligned(8)));

/* A kept record. */
struct record {
	struct record *likely, *second;
	struct kind *kind;
	uint32_t time;
	uint32_t usual_delay;
	uint32_t number;
	uint8_t bytes[];
};

struct kes_page_encoder {
	struct kes_page_columns columns;
	struct kes_page_layout layout;
	size_t page_bytes;
	uint64_t time;
	struct record *previous;
	uint32_t record_count, arena_used, kind_count;
	uint16_t kind_slots[1 << KIND_SLOT_BITS];      // places in `kinds`, in units of 8
	uint16_t record_slots[1 << RECORD_SLOT_BITS];  // places in the arena, in units of 8
	uint8_t last_record[RECORD_BYTES_MAX];         // a copy, if its last block would reach past the page
	struct kes_seen_values seen;
	uint8_t arena[ARENA_BYTES + KES_WORDS_BLOCK] __attribute__((aligned(8)));
	struct kes_zstd_writer zstd;
	struct kind kinds[1 + KES_PACK_KINDS];  // the first stands for none
};

_Static_assert(KES_PACK_KINDS * sizeof(struct kind) / 8 <= UINT16_MAX && sizeof(struct kind) % 8 == 0,
	       "a slot cannot hold a kind's place");

static struct record *record_at(struct kes_page_encoder *encoder, size_t offset)
{
	return (struct record *)(encoder->arena + offset);
}

/* The arena starts with a record of zeros and of no kind, which stands for none. */
static void begin_pack(struct kes_page_encoder *encoder)
{
	if (encoder->kind_count == KES_PACK_KINDS) {
		encoder->kind_count = 0;
		memset(encoder->kind_slots, 0, sizeof(encoder->kind_slots));
	}
	for (size_t i = 1; i <= encoder->kind_count; i++)
		encoder->kinds[i].last = NULL;
	memset(encoder->record_slots, 0, sizeof(encoder->record_slots));
	encoder->page_bytes = 0;
	encoder->time = 0;
	encoder->record_count = 0;
	struct record *none = encoder->previous = record_at(encoder, 0);
	none->likely = none->second = none;
	none->kind = &encoder->kinds[0];
	encoder->arena_used = sizeof(struct record) + RECORD_BYTES_MAX;
}

struct kes_page_encoder *kes_page_encoder_new(const struct kes_page_layout *layout)
{
	struct kes_page_encoder *encoder = calloc(1, sizeof(*encoder));
	if (!encoder)
		return NULL;
	encoder->layout = *layout;
	encoder->kinds[0].short_type = NO_TYPE;
	kes_zstd_writer_init(&encoder->zstd);
	begin_pack(encoder);
	return encoder;
}

void kes_page_encoder_free(struct kes_page_encoder *encoder)
{
	kes_page_columns_free(&encoder->columns);
	free(encoder);
}

static KES_ALWAYS_INLINE void put_byte(struct kes_page_encoder *encoder, enum kes_pack_column column,
				       uint32_t byte)
{
	*encoder->columns.ends[column]++ = (uint8_t)byte;
}

static KES_ALWAYS_INLINE void put_number(struct kes_page_encoder *encoder, enum kes_pack_column column,
					 uint64_t number)
{
	encoder->columns.ends[column] = kes_varint_store(encoder->columns.ends[column], number);
}

static void put_rest(struct kes_page_encoder *encoder, const uint8_t *bytes, size_t size)
{
	memcpy(encoder->columns.ends[KES_COLUMN_REST], bytes, size);
	encoder->columns.ends[KES_COLUMN_REST] += size;
}

static void put_bytes(struct kes_page_encoder *encoder, const uint8_t *bytes, size_t size)
{
	put_byte(encoder, KES_COLUMN_STEPS, KES_PACK_STEP_BYTES);
	put_number(encoder, KES_COLUMN_REST, size);
	put_rest(encoder, bytes, size);
}

static void apply_masks(struct kind *kind)
{
	uint8_t *move = kind->moves;
	for (uint32_t i = 0; i < kind->definition.words; i++) {
		const bool is_moving = kind->definition.moving >> i & 1;
		kes_word_filter_set(&kind->steady, i, !is_moving);
		if (is_moving)
			*move++ = (uint8_t)(i + (kind->definition.clocked >> i & 1) * CLOCKED);
	}
	*move = NO_MOVE;
}

static void define_kind(struct kes_page_encoder *encoder, struct kind *kind)
{
	const uint64_t numbers[] = { kind->number, kind->definition.type, kind->definition.words,
				     kind->definition.moving, kind->definition.clocked };
	put_byte(encoder, KES_COLUMN_STEPS, KES_PACK_STEP_KIND);
	for (size_t i = 0; i < KES_COUNT(numbers); i++)
		put_number(encoder, KES_COLUMN_REST, numbers[i]);
}

static struct kind *kind_at(struct kes_page_encoder *encoder, size_t slot)
{
	return (struct kind *)((uint8_t *)encoder->kinds + 8 * (size_t)encoder->kind_slots[slot]);
}

/* Finds or adds a kind, from @slot on, and defines it in this pack. Null if there is no room for another. */
static __attribute__((noinline)) struct kind *use_kind(struct kes_page_encoder *encoder, uint32_t key,
						       size_t slot)
{
	while (encoder->kind_slots[slot] && kind_at(encoder, slot)->key != key)
		slot = (slot + 1) % KES_COUNT(encoder->kind_slots);
	if (!encoder->kind_slots[slot]) {
		if (encoder->kind_count == KES_PACK_KINDS)
			return NULL;
		const uint32_t type = key & 31, size = key >> 5 & 0x7ff, number = encoder->kind_count++;
		encoder->kind_slots[slot] = (uint16_t)(encoder->kind_count * sizeof(struct kind) / 8);
		*kind_at(encoder, slot) =
			(struct kind){ .until_work = 2,
				       .short_type = type && size <= KES_WORDS_BLOCK ? type : NO_TYPE,
				       .stride = size + 4,
				       .size = size,
				       .key = key,
				       .number = number,
				       .definition = { .type = type, .words = size / 4 } };
		apply_masks(kind_at(encoder, slot));
	}
	struct kind *kind = kind_at(encoder, slot);
	if (!kind->last) {
		define_kind(encoder, kind);
		kind->last = record_at(encoder, 0);
		kind->after_sample = 0;
	}
	return kind;
}

static KES_ALWAYS_INLINE struct kind *find_kind(struct kes_page_encoder *encoder, uint32_t key)
{
	const size_t slot = key * 0x9e3779b1U >> (32 - KIND_SLOT_BITS);
	struct kind *kind = kind_at(encoder, slot);
	return kind->key == key && kind->last ? kind : use_kind(encoder, key, slot);
}

static bool has_room(const struct kes_page_encoder *encoder, uint32_t records, size_t bytes)
{
	return encoder->record_count + records <= KES_PACK_RECORDS &&
	       encoder->arena_used + bytes <= ARENA_BYTES;
}

/*
 * Keeps a new record, coded as the words in which it differs from its kind's last. Moving words are coded
 * later. Returns null, and codes nothing, if there is no room.
 */
static __attribute__((noinline)) struct record *
add_record(struct kes_page_encoder *encoder, struct kind *kind, const uint8_t *body, uint16_t *slot)
{
	const size_t size = kind->size, room = (offsetof(struct record, bytes) + size + 7) & ~(size_t)7;
	if (!has_room(encoder, 1, room))
		return NULL;
	*slot = (uint16_t)(encoder->arena_used / 8);
	struct record *record = record_at(encoder, encoder->arena_used);
	const struct record *last = kind->last;
	encoder->arena_used += (uint32_t)room;
	record->likely = record->second = record_at(encoder, 0);
	record->kind = kind;
	record->time = last->time;
	record->usual_delay = last->usual_delay;
	record->number = encoder->record_count++;
	const uint64_t changed = kes_words_changed(body, last->bytes, size) & ~kind->definition.moving;
	for (size_t at = 0; at < size; at += KES_WORDS_BLOCK) {
		// The last record may end within this block.
		uint8_t block[KES_WORDS_BLOCK];
		memcpy(block, last->bytes + at, sizeof(block));
		memcpy(record->bytes + at, block, sizeof(block));
	}

	uint8_t *out = encoder->columns.ends[KES_COLUMN_WORDS];
	for (uint64_t left = changed; left; left &= left - 1, out += 4) {
		const size_t at = 4 * (size_t)__builtin_ctzll(left);
		uint32_t word;
		memcpy(&word, body + at, 4);
		memcpy(record->bytes + at, &word, 4);
		memcpy(out, &word, 4);
	}
	encoder->columns.ends[KES_COLUMN_WORDS] = out;
	put_byte(encoder, KES_COLUMN_STEPS, KES_PACK_STEP_NEW);
	put_number(encoder, KES_COLUMN_CHANGES, kind->number);
	put_number(encoder, KES_COLUMN_CHANGES, changed);
	return record;
}

static KES_ALWAYS_INLINE void put_moving(struct kes_page_encoder *encoder, struct record *record,
					 const struct kind *kind, const uint8_t *body, uint32_t elapsed,
					 bool big_endian)
{
	uint8_t *low = encoder->columns.ends[KES_COLUMN_MOVE_LOW],
		*high = encoder->columns.ends[KES_COLUMN_MOVE_HIGH];
	const uint8_t *moves = kind->moves;
	for (size_t move; (move = *moves++) != NO_MOVE;) {
		const size_t i = move % CLOCKED;
		const uint32_t value = kes_pack_load(body + 4 * i, big_endian);
		const uint32_t change = value - kes_pack_load(record->bytes + 4 * i, big_endian) -
					(move & CLOCKED ? elapsed : 0);
		kes_pack_store(record->bytes + 4 * i, big_endian, value);
		*low++ = (uint8_t)change;
		high = kes_pack_store_signed(high, (uint32_t)((int32_t)change >> 8));
	}
	encoder->columns.ends[KES_COLUMN_MOVE_LOW] = low;
	encoder->columns.ends[KES_COLUMN_MOVE_HIGH] = high;
}

/* Also codes the moving words: after the learner has seen their old values, and before the masks change. */
static __attribute__((noinline)) void learn_from(struct kes_page_encoder *encoder,
						 const struct record *previous, struct record *record,
						 const uint8_t *body, uint32_t time)
{
	struct kind *kind = record->kind;
	const uint8_t *steps = encoder->columns.bufs[KES_COLUMN_STEPS].data;
	const uint32_t step = encoder->columns.ends[KES_COLUMN_STEPS][-1],
		       step_after = steps[kind->after_sample];
	// If the likely record was not the one, it has just become the second.
	const struct record *predicted = previous->second;
	const bool is_near_miss = step != KES_PACK_STEP_LIKELY && predicted->kind == kind &&
				  (step == KES_PACK_STEP_NEW || predicted->likely == record->likely);
	const struct kes_learning_sample sample = {
		.record = body,
		.earlier = kind->last->bytes,
		.elapsed = time - kind->last->time,
		.kept = record->bytes,
		.predicted = is_near_miss ? predicted->bytes : NULL,
		.is_new = step == KES_PACK_STEP_NEW,
		.misled = step_after == KES_PACK_STEP_SECOND || step_after >= KES_PACK_STEP_KNOWN,
		.big_endian = encoder->layout.abi.big_endian,
	};
	struct kes_pack_kind learnt = kind->definition;
	const bool changed = kes_page_learn(&kind->scores, &encoder->seen, &sample, &learnt);
	put_moving(encoder, record, kind, body, time - record->time, sample.big_endian);
	kind->definition = learnt;
	if (changed) {
		apply_masks(kind);
		define_kind(encoder, kind);
	}
	kind->after_sample = (uint32_t)(encoder->columns.ends[KES_COLUMN_STEPS] - steps);
	kind->samples += kind->samples < SAMPLES_PER_GAP * SAMPLE_GAP_MAX;
	const uint32_t gap = KES_MAX(kind->samples / SAMPLES_PER_GAP, 1U);
	kind->until_work = learnt.moving ? 1 : gap;
	kind->until_sample = gap - kind->until_work;
}

/* The bytes after a record's header, or 0 if what is left of the page is no record. */
static uint32_t body_size(uint32_t type, const uint8_t *body, size_t left, bool big_endian)
{
	// A time record has one more word. Padding and long records have a length, which counts itself.
	const uint32_t size = type - 1 < 28 ? 4 * type : type > 29 ? 4 : kes_pack_load(body, big_endian);
	return size <= left && size % 4 == 0 ? size : 0;
}

static bool may_be_kept(uint32_t type, uint32_t size)
{
	return type ? type <= 28 : size >= 8 && size <= RECORD_BYTES_MAX;
}

static KES_ALWAYS_INLINE bool is_record(const struct record *record, const struct kind *kind,
					const uint8_t *body, size_t size)
{
	return record->kind == kind && kes_words_match(body, record->bytes, &kind->steady, size);
}

/*
 * Codes the step to the record at @body, whose blocks can all be read. Returns null, and codes no record, if
 * there is no room to keep it.
 */
static KES_ALWAYS_INLINE struct record *put_step(struct kes_page_encoder *encoder, struct record *previous,
						 const uint8_t *body, uint32_t type, size_t size,
						 bool may_be_likely)
{
	// The event's id comes first, after any length word.
	uint16_t id;
	memcpy(&id, body + (type ? 0 : 4), sizeof(id));
	const uint32_t key = (uint32_t)id << 16 | (uint32_t)size << 5 | type;
	struct kind *kind = find_kind(encoder, key);
	if (!kind)
		return NULL;
	if (may_be_likely && is_record(previous->likely, kind, body, size)) {
		put_byte(encoder, KES_COLUMN_STEPS, KES_PACK_STEP_LIKELY);
		return previous->likely;
	}
	struct record *record = previous->second;
	if (is_record(record, kind, body, size)) {
		put_byte(encoder, KES_COLUMN_STEPS, KES_PACK_STEP_SECOND);
	} else {
		const uint32_t hash = kes_words_hash(body, &kind->steady, size) + key * 0x9e3779b1U;
		uint16_t *slot = &encoder->record_slots[hash >> (32 - RECORD_SLOT_BITS)];
		if (is_record(record = record_at(encoder, (size_t)*slot * 8), kind, body, size)) {
			const uint32_t number = record->number;
			put_byte(encoder, KES_COLUMN_STEPS, KES_PACK_STEP_KNOWN + (number >> 8));
			put_byte(encoder, KES_COLUMN_NUMBERS, number);
		} else if (!(record = add_record(encoder, kind, body, slot))) {
			return NULL;
		}
	}
	previous->second = previous->likely;
	return previous->likely = record;
}

/* The ends of the columns that every record adds to, and what it is coded against. They stay in registers. */
struct position {
	uint8_t *steps, *time_low, *time_high;
	struct record *previous;
	uint64_t time;
};

static KES_ALWAYS_INLINE struct position load_position(const struct kes_page_encoder *encoder)
{
	return (struct position){ encoder->columns.ends[KES_COLUMN_STEPS],
				  encoder->columns.ends[KES_COLUMN_TIME_LOW],
				  encoder->columns.ends[KES_COLUMN_TIME_HIGH], encoder->previous,
				  encoder->time };
}

static KES_ALWAYS_INLINE void store_position(struct kes_page_encoder *encoder,
					     const struct position *position)
{
	encoder->columns.ends[KES_COLUMN_STEPS] = position->steps;
	encoder->columns.ends[KES_COLUMN_TIME_LOW] = position->time_low;
	encoder->columns.ends[KES_COLUMN_TIME_HIGH] = position->time_high;
	encoder->previous = position->previous;
	encoder->time = position->time;
}

/* Codes what follows a record's step: its time and its moving words. */
static KES_ALWAYS_INLINE void put_changes(struct kes_page_encoder *encoder, struct position *position,
					  struct record *record, struct kind *kind, const uint8_t *body,
					  size_t delta, bool big_endian)
{
	position->time += delta;
	const uint32_t time = (uint32_t)position->time, high = (uint32_t)(delta >> 8),
		       usual = record->usual_delay;
	*position->time_low++ = (uint8_t)delta;
	position->time_high = kes_pack_store_signed(position->time_high, high - usual);
	if (__builtin_expect(--kind->until_work == 0, 0)) {
		if (__builtin_expect(kind->until_sample != 0, 1)) {
			kind->until_sample--;
			kind->until_work = 1;
			put_moving(encoder, record, kind, body, time - record->time, big_endian);
		} else {
			encoder->columns.ends[KES_COLUMN_STEPS] = position->steps;
			learn_from(encoder, position->previous, record, body, time);
			position->steps = encoder->columns.ends[KES_COLUMN_STEPS];
		}
	}
	record->time = time;
	record->usual_delay = kes_pack_usual_delay(usual, high);
	position->previous = kind->last = record;
}

static KES_ALWAYS_INLINE uint32_t type_of(uint32_t header, bool big_endian)
{
	return big_endian ? header >> KES_DELTA_BITS : header & 31;
}

static KES_ALWAYS_INLINE size_t delta_of(uint32_t header, bool big_endian)
{
	return big_endian ? header & ((1 << KES_DELTA_BITS) - 1) : header >> 5;
}

/*
 * Codes records of one block, in this machine's byte order, while a whole block is left before @end. Returns
 * where it stopped. Nearly all records take this way.
 */
static __attribute__((noinline)) const uint8_t *add_short_records(struct kes_page_encoder *encoder,
								  const uint8_t *at, const uint8_t *end)
{
	const bool big_endian = KES_HOST_BIG_ENDIAN;
	struct position position = load_position(encoder);
	const uint8_t *body = at + 4, *const last = end - KES_WORDS_BLOCK;
	do {
		const uint32_t header = kes_pack_load(body - 4, big_endian),
			       type = type_of(header, big_endian);
		struct record *record = position.previous->likely;
		struct kind *kind = record->kind;
		size_t stride = kind->stride;
		if (__builtin_expect(
			    kind->short_type == type &&
				    kes_block_matches(body, record->bytes, kind->steady.counts, stride - 4),
			    1)) {
			*position.steps++ = KES_PACK_STEP_LIKELY;
		} else {
			const size_t size = 4 * (size_t)type;
			if (!size || size > KES_WORDS_BLOCK)
				break;
			encoder->columns.ends[KES_COLUMN_STEPS] = position.steps;
			record = put_step(encoder, position.previous, body, type, size, false);
			position.steps = encoder->columns.ends[KES_COLUMN_STEPS];
			if (!record)
				break;
			kind = record->kind;
			stride = size + 4;
		}
		put_changes(encoder, &position, record, kind, body, delta_of(header, big_endian), big_endian);
		body += stride;
	} while (body <= last);
	store_position(encoder, &position);
	return body - 4;
}

/* Codes whatever is at @at, which has at least 8 bytes before @end, and returns where it ends. */
static __attribute__((noinline)) const uint8_t *add_any_record(struct kes_page_encoder *encoder,
							       const uint8_t *at, const uint8_t *end)
{
	const bool big_endian = encoder->layout.abi.big_endian;
	const uint32_t header = kes_pack_load(at, big_endian), type = type_of(header, big_endian);
	const uint8_t *body = at + 4;
	const size_t left = (size_t)(end - body), size = body_size(type, body, left, big_endian);
	const uint8_t *next = size ? body + size : end;
	struct record *record = NULL;
	if (size && may_be_kept(type, (uint32_t)size)) {
		if (left - size < KES_WORDS_BLOCK)
			body = memcpy(encoder->last_record, body, size);
		record = put_step(encoder, encoder->previous, body, type, size, true);
	}
	if (!record) {
		put_bytes(encoder, at, (size_t)(next - at));
		return next;
	}
	struct position position = load_position(encoder);
	put_changes(encoder, &position, record, record->kind, body, delta_of(header, big_endian), big_endian);
	store_position(encoder, &position);
	return next;
}

static void add_records(struct kes_page_encoder *encoder, const uint8_t *at, const uint8_t *end)
{
	const bool is_native = encoder->layout.abi.big_endian == KES_HOST_BIG_ENDIAN;
	while (end - at >= 8) {
		if (is_native && end - at >= 4 + KES_WORDS_BLOCK &&
		    type_of(kes_word_at(at, 0), KES_HOST_BIG_ENDIAN) - 1 < KES_WORDS_BLOCK / 4)
			at = add_short_records(encoder, at, end);
		if (end - at >= 8)
			at = add_any_record(encoder, at, end);
	}
	if (at < end)
		put_bytes(encoder, at, (size_t)(end - at));
}

int kes_page_encoder_add(struct kes_page_encoder *encoder, struct kes_str page, struct kes_error *err)
{
	// Columns that grew would leave their copies all over the heap. Room that is never written takes no
	// memory.
	if (!encoder->columns.bufs[0].data)
		KES_TRY(kes_page_columns_reserve(
			&encoder->columns,
			COLUMN_BYTES_FULL + GROWTH_MAX * (size_t)encoder->layout.page_size + 64, err));
	KES_TRY(kes_page_columns_reserve(&encoder->columns, GROWTH_MAX * page.size + 64, err));
	const struct kes_page_layout *layout = &encoder->layout;
	const uint8_t *start = (const uint8_t *)page.at, *end = start + page.size;
	put_byte(encoder, KES_COLUMN_STEPS, KES_PACK_STEP_PAGE);
	put_number(encoder, KES_COLUMN_REST, page.size);
	uint8_t *header = encoder->columns.ends[KES_COLUMN_REST];
	put_rest(encoder, start, KES_MIN(page.size, (size_t)layout->data_offset));
	if (page.size >= layout->data_offset) {
		encoder->time = kes_pack_shift_time(layout, header, 0 - encoder->time);
		add_records(encoder, start + layout->data_offset, end);
	}
	kes_page_columns_commit(&encoder->columns);
	encoder->page_bytes += page.size;
	return 0;
}

bool kes_page_encoder_is_full(const struct kes_page_encoder *encoder)
{
	return encoder->page_bytes >= PAGE_BYTES_FULL || encoder->columns.size >= COLUMN_BYTES_FULL ||
	       !has_room(encoder, KES_PACK_RECORDS / 16, ARENA_BYTES / 16);
}

int kes_page_encoder_finish(struct kes_page_encoder *encoder, struct kes_buf *out, struct kes_error *err)
{
	const int result = kes_page_columns_pack(&encoder->columns, &encoder->zstd, out, err);
	begin_pack(encoder);
	return result;
}
