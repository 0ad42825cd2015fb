#include "capture/text/folded.h"

#include <inttypes.h>

#include "base/scope.h"
#include "base/text_file.h"

enum {
	BATCH_BYTES = 256 << 10
};

int kes_folded_open(struct kes_folded *folded, int fd, struct kes_error *err)
{
	*folded = (struct kes_folded){ .lines = { .fd = fd, .batch_bytes = BATCH_BYTES } };
	return lseek(fd, 0, SEEK_SET) < 0 ? kes_fail_errno(err, "read") : 0;
}

static bool parse_weight(struct kes_folded *folded, struct kes_str text, uint64_t *out)
{
	if (!kes_str_to_u64(kes_str_cut(&text, '.'), 10, out) || *out > INT64_MAX)
		return false;
	for (size_t i = 0; i < text.size; i++) {
		if (!kes_is_digit(text.at[i]))
			return false;
		folded->has_rounded |= text.at[i] != '0';
	}
	*out += text.size && text.at[0] >= '5';
	return true;
}

static bool parse_line(struct kes_folded *folded, struct kes_str text, struct kes_folded_line *out)
{
	size_t start = text.size;
	while (start && !kes_is_space(text.at[start - 1]))
		start--;
	out->frames = kes_str_trim((struct kes_str){ text.at, start });
	return out->frames.size && !memchr(text.at, 0, text.size) &&
	       parse_weight(folded, kes_str_skip(text, start), &out->weight);
}

int kes_folded_next(struct kes_folded *folded, struct kes_folded_line *out, struct kes_error *err)
{
	for (;;) {
		if (!folded->rest.size) {
			const int result = kes_lines_next(&folded->lines, &folded->rest, err);
			if (result <= 0)
				return result;
		}
		const struct kes_str text = kes_str_trim(kes_str_cut(&folded->rest, '\n'));
		folded->number++;
		if (!text.size || kes_str_starts(text, "# ") || kes_str_is(text, "#") ||
		    kes_text_is_prompt(text))
			continue;
		if (!parse_line(folded, text, out))
			return kes_fail(err, -EBADMSG,
					"line %" PRIu64
					" is no folded stack, such as \"main;parse 12\": it must end in a "
					"space and a weight that is not negative",
					folded->number);
		if (out->weight > (uint64_t)INT64_MAX - folded->total)
			return kes_fail(err, -ERANGE,
					"by line %" PRIu64
					", the weights add up to over 2^63; scale them down",
					folded->number);
		folded->total += out->weight;
		return 1;
	}
}

bool kes_folded_recognise(int fd)
{
	KES_AUTO(folded) struct kes_folded folded = { 0 };
	struct kes_error ignored;
	return kes_folded_open(&folded, fd, &ignored) == 0 &&
	       kes_folded_next(&folded, &(struct kes_folded_line){ 0 }, &ignored) > 0;
}

int kes_folded_check_filter(const struct kes_filter *filter, struct kes_error *err)
{
	return kes_filter_is_set(filter) ? kes_fail(err, -ENOTSUP,
						    "folded stacks have no times, CPUs or tasks to choose "
						    "by; grep chooses among their lines")
					 : 0;
}
