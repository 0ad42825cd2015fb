#include "kernel/c_type.h"

#include "base/scope.h"

enum {
	LONG = 0xff
};

static const struct {
	const char *names;
	uint8_t size;
	bool is_signed;
} known[] = {
	{ "u8 __u8 uint8_t u_char u_int8_t x8 bool _Bool void blk_status_t", 1, false },
	{ "s8 __s8 int8_t", 1, true },
	{ "u16 __u16 uint16_t __le16 __be16 u_short ushort x16 umode_t sa_family_t", 2, false },
	{ "s16 __s16 int16_t", 2, true },
	{ "u32 __u32 uint32_t __le32 __be32 uint u_int x32 gfp_t dev_t __kernel_dev_t uid_t gid_t fmode_t "
	  "blk_opf_t isolate_mode_t slab_flags_t vm_fault_t nid_t block_t ext4_lblk_t ext4_group_t tid_t",
	  4, false },
	{ "s32 __s32 int32_t pid_t clockid_t key_t", 4, true },
	{ "u64 __u64 uint64_t __le64 __be64 x64 sector_t blkcnt_t ext4_fsblk_t", 8, false },
	{ "s64 __s64 int64_t loff_t ktime_t time64_t", 8, true },
	{ "size_t uintptr_t ulong u_long ino_t pgoff_t cpumask_t vm_flags_t irq_hw_number_t", LONG, false },
	{ "ssize_t ptrdiff_t intptr_t off_t", LONG, true },
};

/* @names has a space between each two. */
static bool is_among(struct kes_str word, const char *names)
{
	for (const char *at = names; word.size && word.at[0] && (at = strchr(at, word.at[0])); at++)
		if ((at == names || at[-1] == ' ') && strcspn(at, " ") == word.size &&
		    memcmp(at, word.at, word.size) == 0)
			return true;
	return false;
}

static size_t find_known(struct kes_str word)
{
	size_t i = 0;
	while (i < KES_COUNT(known) && !is_among(word, known[i].names))
		i++;
	return i;
}

bool kes_c_type_is_word(struct kes_str word)
{
	return is_among(word, "char short int long signed unsigned const volatile struct union enum") ||
	       find_known(word) < KES_COUNT(known);
}

static struct kes_str next_word(struct kes_str *rest, uint32_t *stars)
{
	for (; rest->size && !kes_is_word(rest->at[0]); *rest = kes_str_skip(*rest, 1))
		*stars += rest->at[0] == '*';
	struct kes_str word = { rest->at, 0 };
	while (word.size < rest->size && kes_is_word(word.at[word.size]))
		word.size++;
	*rest = kes_str_skip(*rest, word.size);
	return word;
}

struct kes_c_type kes_c_type_parse(struct kes_str text, uint32_t long_size)
{
	struct kes_c_type type = { 0 };
	uint32_t longs = 0;
	bool says_signed = false, says_unsigned = false, tagged = false;
	for (struct kes_str word; (word = next_word(&text, &type.pointers)).size;) {
		if (tagged)
			continue;
		size_t row;
		if (is_among(word, "char short int long signed unsigned")) {
			longs += kes_str_is(word, "long");
			says_signed |= kes_str_is(word, "signed");
			says_unsigned |= kes_str_is(word, "unsigned");
			type.is_char |= kes_str_is(word, "char");
			type.size = type.is_char ? 1 : kes_str_is(word, "short") || type.size == 2 ? 2 : 4;
			type.size = longs > 1 ? 8 : longs ? long_size : type.size;
			type.is_signed = type.is_char ? says_signed : !says_unsigned;
		} else if ((row = find_known(word)) < KES_COUNT(known)) {
			type.size = known[row].size == LONG ? long_size : known[row].size;
			type.is_signed = known[row].is_signed;
			type.is_bool = is_among(word, "bool _Bool");
		} else if (is_among(word, "struct union enum")) {
			type.size = kes_str_is(word, "enum") ? 4 : 0;
			tagged = true;
		}
	}
	type.is_char = type.is_char && !says_signed && !says_unsigned;
	return type;
}
