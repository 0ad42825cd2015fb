#include "render/summary/listing.h"

#include "analysis/function_name.h"

enum {
	CONTEXT_LINES = 3,
	WHOLE_RUN_MAX = 10,  // a longer run of lines without weight is cut to its context
	SEARCHED_LINES_MAX = 5000,
	TAB_WIDTH = 8,
	SHOWN_WIDTH_MAX = 200,
};

#define COLUMNS(kind)                                                                                        \
	{                                                                                                    \
		{ "self", "self", kind, KES_ROLE_DETAIL },                                                   \
			{ "self_percent", "share", KES_COLUMN_PERCENT, KES_ROLE_DETAIL },                    \
			{ "total", "total", kind, KES_ROLE_DETAIL },                                         \
			{ "total_percent", "share", KES_COLUMN_BAR, KES_ROLE_DETAIL },                       \
			{ "line", "line", KES_COLUMN_COUNT, KES_ROLE_DETAIL },                               \
			{ "text", "source", KES_COLUMN_TEXT, KES_ROLE_DETAIL },                              \
		{                                                                                            \
			0                                                                                    \
		}                                                                                            \
	}

const struct kes_column kes_listing_count_columns[] = COLUMNS(KES_COLUMN_COUNT);
const struct kes_column kes_listing_size_columns[] = COLUMNS(KES_COLUMN_BYTES);
const struct kes_column kes_listing_duration_columns[] = COLUMNS(KES_COLUMN_DURATION);

struct listing {
	struct kes_table *table;
	const struct kes_function_lines *function;
	const struct kes_source_file *source;
	bool is_for_terminal;
	struct kes_buf text;
};

/* Empty if the file has no such line. */
static struct kes_str text_of(const struct listing *listing, uint64_t number)
{
	struct kes_str text = kes_str_of("");
	if (listing->source && kes_source_file_line(listing->source, number, &text))
		text.size -= kes_str_ends(text, "\r");
	return text;
}

static size_t indentation_of(struct kes_str text)
{
	size_t size = 0;
	while (size < text.size && kes_is_space(text.at[size]))
		size++;
	return size;
}

static bool has_word(struct kes_str text, const char *word)
{
	for (struct kes_str rest = text; word[0] && kes_str_find(rest, word, &rest);) {
		const char *start = rest.at - strlen(word);
		if ((start == text.at || !kes_is_word(start[-1])) && (!rest.size || !kes_is_word(rest.at[0])))
			return true;
	}
	return false;
}

/*
 * Stacks do not say where a function's text starts and ends, so this looks for its name above *@first, and
 * for its closing brace below *@last. It moves those only if it finds them. They choose what is shown, and
 * change no figure.
 */
static void widen_to_function(struct listing *listing, uint64_t *first, uint64_t *last)
{
	listing->text.size = 0;
	kes_function_name_add_plain(&listing->text, listing->function->function->name, false);
	const char *name = kes_buf_text(&listing->text), *colon = strrchr(name, ':');
	uint64_t head = *first;
	for (;; head--) {
		const struct kes_str text = text_of(listing, head);
		if (!head || *first - head > SEARCHED_LINES_MAX ||
		    (head < *first && kes_str_starts(text, "}")))
			return;
		if (has_word(text, colon ? colon + 1 : name) && !kes_str_ends(kes_str_trim(text), ";"))
			break;
	}
	*first = head;
	if (kes_str_ends(kes_str_trim(text_of(listing, head)), "}"))
		return;
	const size_t indentation = indentation_of(text_of(listing, head));
	for (uint64_t end = *last; end - *last < SEARCHED_LINES_MAX; end++) {
		const struct kes_str text = text_of(listing, end);
		if (indentation_of(text) <= indentation && kes_str_starts(kes_str_trim(text), "}")) {
			*last = end;
			return;
		}
	}
}

static struct kes_cell text_cell(struct listing *listing, uint32_t number)
{
	if (!number)
		return kes_text_cell(listing->is_for_terminal ? "(code that the compiler gave no line)"
							      : NULL);
	struct kes_cell cell = { .is_set = listing->source && number <= listing->source->line_starts.count,
				 .text = text_of(listing, number) };
	if (!listing->is_for_terminal)
		return cell;
	struct kes_buf *out = &listing->text;
	out->size = 0;
	for (size_t i = 0, width = 0; i < cell.text.size; i++) {
		const char c = cell.text.at[i];
		const size_t step = c == '\t' ? TAB_WIDTH - width % TAB_WIDTH : (c & 0xc0) != 0x80;
		if ((width += step) > SHOWN_WIDTH_MAX) {
			kes_buf_add_text(out, "...");
			break;
		}
		if (c == '\t')
			kes_buf_fill(out, ' ', step);
		else
			kes_buf_add_char(out, c);
	}
	cell.text = kes_buf_str(out);
	return cell;
}

static void add_row(struct listing *listing, struct kes_line_weight line)
{
	const uint64_t self = line.weight.self, total = line.weight.total,
		       all = listing->function->weight.total;
	struct kes_row row = { .cells = { kes_number_cell(self), kes_percent_cell(self, all),
					  kes_number_cell(total), kes_percent_cell(total, all),
					  kes_number_cell_if(line.line != 0, line.line),
					  text_cell(listing, line.line) } };
	row.cells[0].is_minor = row.cells[1].is_minor = !self;
	row.cells[2].is_minor = row.cells[3].is_minor = !total;
	kes_table_add(listing->table, &row);
}

/* Adds the lines from @from up to, but without, @to. None of them has weight. */
static void add_run(struct listing *listing, uint64_t from, uint64_t to)
{
	const uint64_t count = listing->source ? listing->source->line_starts.count : 0;
	to = KES_MIN(to, count + 1);
	for (uint64_t number = from; number < to; number++) {
		if (to - from > WHOLE_RUN_MAX && number == from + CONTEXT_LINES) {
			if (listing->is_for_terminal)
				kes_table_add(
					listing->table,
					&(struct kes_row){ .cells[KES_LISTING_TEXT] = kes_text_cell("...") });
			number = to - CONTEXT_LINES;
		}
		add_row(listing, (struct kes_line_weight){ .line = (uint32_t)number });
	}
}

const struct kes_source_file *kes_listing_find_source(struct kes_source_files *files,
						      const struct kes_function_lines *function,
						      struct kes_notes *notes)
{
	const struct kes_source_file *source = kes_source_files_get(files, function->binary, function->file);
	const uint32_t last = function->lines.at[function->lines.count - 1].line;
	if (!source)
		kes_notes_add(notes, "the source %s was not found; %s", function->file,
			      kes_source_files_advice(files));
	if (!source || last <= source->line_starts.count)
		return source;
	kes_notes_add(
		notes,
		"the source %s has no line %u, so it has changed since it was compiled; give the folder of "
		"that version with --source-dir",
		function->file, last);
	return NULL;
}

int kes_listing_add_rows(struct kes_table *table, const struct kes_function_lines *function,
			 const struct kes_source_file *source, bool is_for_terminal, struct kes_error *err)
{
	struct listing listing = { table, function, source, is_for_terminal, { 0 } };
	const struct kes_line_weight *lines = function->lines.at;
	const size_t count = function->lines.count, start = !lines[0].line;
	if (start < count) {
		uint64_t next = lines[start].line, last = lines[count - 1].line;
		if (source)
			widen_to_function(&listing, &next, &last);
		for (size_t i = start; i < count; next = lines[i++].line + UINT64_C(1)) {
			add_run(&listing, next, lines[i].line);
			add_row(&listing, lines[i]);
		}
		add_run(&listing, next, last + 1);
	}
	if (start)
		add_row(&listing, lines[0]);
	const int result = kes_buf_check(&listing.text, err);
	kes_buf_free(&listing.text);
	return result < 0 ? result : kes_table_finish(table, err);
}
