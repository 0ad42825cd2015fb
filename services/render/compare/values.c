#include "render/compare/values.h"

#include <math.h>

#include "render/words.h"

void kes_add_figure(struct kes_buf *out, enum kes_column_kind kind, double value, bool is_rate)
{
	if (kind == KES_COLUMN_DURATION)
		kes_add_duration(out, (uint64_t)fmin(fmax(value, 0) + 0.5, 1e19));
	else if (kind == KES_COLUMN_BYTES || kind == KES_COLUMN_BYTE_CHANGE || kind == KES_COLUMN_BYTE_RATE)
		kes_add_bytes(out, value, kes_str_of(kind == KES_COLUMN_BYTE_RATE ? "B/s" : "B"));
	else if (kind >= KES_COLUMN_PERCENT)
		kes_buf_printf(out, "%.1f%%", value);
	else
		kes_buf_printf(out, fabs(value) < 1e3 || fabs(value) > 1e15 ? "%.4g" : "%.0f", value);
	kes_buf_add_text(out, is_rate ? "/s" : "");
}

void kes_add_percent_change(struct kes_buf *out, double old, double new)
{
	const double percent = old == 0 ? 0 : 100 * (new - old) / fabs(old);
	if (old == 0 || new == 0)
		kes_buf_add_text(out, old == new ? "none" : old == 0 ? "new" : "gone");
	else
		kes_buf_printf(out,
			       fabs(percent) < 99.95 ? "%+.1f%%"
			       : fabs(percent) < 1e6 ? "%+.0f%%"
						     : "%+.2g%%",
			       percent);
}

void kes_add_row_label(struct kes_buf *out, const struct kes_compared_row *row)
{
	kes_buf_add_text(out, kes_compared_row_name(row));
	for (size_t i = 1; i < row->key_count; i++)
		kes_buf_printf(out, ", %s", row->keys[i].text);
	if (row->source)
		kes_buf_printf(out, " (%s)", row->source);
}
