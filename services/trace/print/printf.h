/* The kernel's printf, which differs from C's: "%#x" prints 0x0, and letters after "%p" belong to it. */
#pragma once

#include "base/buf.h"

struct kes_conversion {
	char letter;  // 0 at the end of the format
	bool left, plus, space, alternate, zeros;
	bool width_follows, precision_follows;  // "*"
	int32_t width, precision;               // -1 if not given
	uint32_t size;                          // of an integer argument
	struct kes_str extension;               // the letters after %p
};

/** Takes the text before the next conversion, and that conversion. "%%" is one with no argument. */
struct kes_str kes_printf_next(struct kes_str *format, uint32_t long_size, struct kes_conversion *out);

void kes_conversion_set_width(struct kes_conversion *conversion, int32_t width);
void kes_conversion_set_precision(struct kes_conversion *conversion, int32_t precision);

/** For d, i, u, x, X, o and c. False for any other letter. */
bool kes_printf_integer(struct kes_buf *out, const struct kes_conversion *conversion, uint64_t value);

/** Prints @text up to its first zero byte. */
void kes_printf_text(struct kes_buf *out, const struct kes_conversion *conversion, struct kes_str text);

/** Pads what was added to @out since @start to the conversion's width. */
void kes_printf_pad(struct kes_buf *out, const struct kes_conversion *conversion, size_t start);
