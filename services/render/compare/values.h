/* The values of a comparison or a limit, which are means and so have fractions, as people say them. */
#pragma once

#include "compare/changes.h"

/** As a column of that kind is shown; with "/s" after a rate. */
void kes_add_figure(struct kes_buf *out, enum kes_column_kind kind, double value, bool is_rate);

/** "+12.3%", "new" or "gone". */
void kes_add_percent_change(struct kes_buf *out, double old, double new);

/** Its name, its other keys and its line of source. It is not escaped. */
void kes_add_row_label(struct kes_buf *out, const struct kes_compared_row *row);
