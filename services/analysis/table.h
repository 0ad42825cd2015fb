/*
 * The result of an analysis: named columns, each of a kind, and rows in order of rank. It holds values, not
 * text for any output; render/table_text.h and render/table_json.h show it. Rows are stored packed, for there
 * may be millions.
 */
#pragma once

#include "analysis/distribution.h"
#include "timeline/rivals.h"

#define KES_COLUMNS_MAX 15u

/** The comments name the member of a cell that holds the value. */
enum kes_column_kind {
	KES_COLUMN_COUNT,        // number
	KES_COLUMN_DURATION,     // number, of nanoseconds
	KES_COLUMN_MOMENT,       // number: a time on the records' clock
	KES_COLUMN_BYTES,        // number
	KES_COLUMN_REAL,         // real
	KES_COLUMN_MEASURE,      // real, and text: its unit. A terminal scales bytes, and shows no other unit
	KES_COLUMN_BYTE_CHANGE,  // real
	KES_COLUMN_BYTE_RATE,    // real: bytes a second
	KES_COLUMN_PERCENT,      // real
	KES_COLUMN_BAR,          // real: a percent that is worth a bar
	KES_COLUMN_SHARE,  // number: a part of the column's whole. It is read back as a KES_COLUMN_BAR's real
	// A terminal aligns these on the left.
	KES_COLUMN_TEXT,       // text
	KES_COLUMN_TASK_NAME,  // task
	KES_COLUMN_PRIORITY,   // task
	KES_COLUMN_WAKER,      // text, if it is an interrupt; else task
	KES_COLUMN_ADDRESS,    // number
	KES_COLUMN_WORDS,      // text: a command's arguments, as capture/record.h has them
	KES_COLUMN_FLAG,       // number: 0 or 1
	KES_COLUMN_CALLER,     // number: the stack of an allocation, shown by the caller of its line
	// In JSON, these are empty when they have no value, and not null.
	KES_COLUMN_STACK,       // number: one of the timeline's stacks, shown by its functions' names
	KES_COLUMN_LINE,        // the same, shown by its line of the user's own code; 0 if it was not taken
	KES_COLUMN_ALLOCATION,  // the same, but the allocator's wrappers are passed over
	KES_COLUMN_SHARES,      // a list of struct kes_stack_share, the largest first
	KES_COLUMN_ERRORS,      // a list of struct kes_error_count, the commonest first
	KES_COLUMN_RIVALS,      // the row's own @rivals
};

/** What a column means when the tables of several runs are put together. See analysis/row_key.h. */
enum kes_column_role {
	KES_ROLE_DETAIL,  // it holds for this run alone, as a pid does, or follows from other columns
	KES_ROLE_BOUND,   // the most that the column before it may be, where that is not known exactly
	// These identify a row. Rows that agree in them are one row.
	KES_ROLE_NAME,          // of several, only the first that has a value counts
	KES_ROLE_NAME_PATTERN,  // the same, but the numbers within it are ignored
	KES_ROLE_KEY,
	// The rest are measures. These add up, over rows and over time.
	KES_ROLE_EVENTS,  // how many things the row's other measures were taken of
	KES_ROLE_AMOUNT,  // more is neither better nor worse
	KES_ROLE_WAIT,  // more is worse for a command; in a fixed time, it may mean that there was less to do
	KES_ROLE_COST,  // more is worse, as it is for all that follow
	KES_ROLE_SAMPLES,  // stands in for the table's cost, where that is not known
	// These do not add up over time.
	KES_ROLE_LEVEL,    // such as the bytes in use. It adds up over rows
	KES_ROLE_TYPICAL,  // a mean or a median
	KES_ROLE_WORST,    // a maximum or a high percentile
};

static inline bool kes_role_is_measure(enum kes_column_role role)
{
	return role >= KES_ROLE_EVENTS;
}

static inline bool kes_role_grows_with_time(enum kes_column_role role)
{
	return kes_role_is_measure(role) && role < KES_ROLE_LEVEL;
}

struct kes_column {
	const char *key;    // in JSON; empty for a column that only a terminal has
	const char *title;  // on a terminal; null for a column that only JSON has
	enum kes_column_kind kind;
	enum kes_column_role role;
};

/** Which rows a terminal shows, given the user's --top. */
enum kes_screen_rows {
	KES_SCREEN_TOP,           // the first so many, and up to as many notable ones after them
	KES_SCREEN_ONLY_TOP,      // the first so many, with no "N of M": the analysis itself dropped rows
	KES_SCREEN_MORE,          // several times as many, for rows that have no real rank
	KES_SCREEN_NOTABLE,       // as KES_SCREEN_TOP, but only notable rows count
	KES_SCREEN_ONLY_NOTABLE,  // the first so many of the notable rows
	KES_SCREEN_TREE,  // of the notable rows, as many as KES_SCREEN_MORE. The last column is indented
	KES_SCREEN_ALL,
	KES_SCREEN_LISTING,  // all; and a cell without a value is blank, not "-"
};

/** The first columns of a table that is shown as a tree. Each holds a number. */
enum {
	KES_TREE_ID,
	KES_TREE_PARENT,
	KES_TREE_START,
};

struct kes_table_layout {
	const char *key;  // in JSON; null for a table that only a terminal has
	const char *title;
	const struct kes_column *columns;  // they end with a row of zeros
	enum kes_screen_rows screen_rows;
};

/** All zeros has no value. Text is not escaped. */
struct kes_cell {
	bool is_set;
	bool is_minor;  // a terminal leaves it out
	uint64_t number;
	double real;
	struct kes_str text;
	struct kes_task_ref task;
};

/** The part of a row's time that one line of code has. */
struct kes_stack_share {
	struct kes_task_ref task;
	uint32_t stack;
	uint64_t ns, count;
};

struct kes_error_count {
	uint32_t number;
	uint64_t count;
};

/** Where to look on the timeline. */
struct kes_moment {
	uint64_t from, to;  // @to is 0 if there is none
	uint32_t pid;       // or 0
	uint32_t cpu;       // or KES_NO_CPU
};

static inline struct kes_moment kes_moment_of_task(uint32_t pid, uint64_t from, uint64_t ns)
{
	return (struct kes_moment){ from, from + ns, pid == KES_UNKNOWN_PID ? 0 : pid, KES_NO_CPU };
}

static inline struct kes_moment kes_moment_of_cpu(uint32_t cpu, uint64_t from, uint64_t ns)
{
	return (struct kes_moment){ from, from + ns, 0, cpu };
}

/** Of no task and no CPU. */
static inline struct kes_moment kes_moment_at(uint64_t from, uint64_t ns)
{
	return kes_moment_of_cpu(KES_NO_CPU, from, ns);
}

static inline void kes_moment_keep_longer(struct kes_moment *longest, struct kes_moment other)
{
	if (!longest->to || other.to - other.from > longest->to - longest->from)
		*longest = other;
}

static inline struct kes_moment kes_moment_of_record(const struct kes_record *record)
{
	return (struct kes_moment){ record->time, record->time, record->pid, record->cpu };
}

struct kes_row {
	uint64_t rank;   // the highest first
	uint32_t order;  // among equal ranks, the lowest first. With 0, rows keep the order in which they are
			 // added
	bool is_notable;
	struct kes_cell cells[KES_COLUMNS_MAX];
	struct kes_rivals rivals;
	// Only a table that keeps details keeps these.
	struct kes_moment moment;                  // of its worst instance, or else of a typical one
	const struct kes_distribution *durations;  // may be null. They are read back as a histogram
};

static inline struct kes_cell kes_text_cell(const char *text)
{
	return (struct kes_cell){ .is_set = text != NULL, .text = kes_str_of(text) };
}

static inline struct kes_cell kes_text_cell_unless_empty(const char *text)
{
	return kes_text_cell(text[0] ? text : NULL);
}

/** A list is held as the bytes of its items, in @text. */
static inline struct kes_cell kes_list_cell(const void *items, size_t size)
{
	return (struct kes_cell){ .is_set = size != 0, .text = { items, size } };
}

/** Takes the first item off *@list. False if there is none. */
static inline bool kes_list_take(struct kes_str *list, void *item, size_t item_size)
{
	if (list->size < item_size)
		return false;
	memcpy(item, list->at, item_size);
	*list = kes_str_skip(*list, item_size);
	return true;
}

static inline struct kes_cell kes_number_cell_if(bool is_set, uint64_t number)
{
	return (struct kes_cell){ .is_set = is_set, .number = number };
}

static inline struct kes_cell kes_number_cell(uint64_t number)
{
	return kes_number_cell_if(true, number);
}

static inline struct kes_cell kes_real_cell(double real)
{
	return (struct kes_cell){ .is_set = true, .real = real };
}

static inline struct kes_cell kes_measure_cell(double real, const char *unit)
{
	return (struct kes_cell){ .is_set = true, .real = real, .text = kes_str_of(unit) };
}

static inline bool kes_unit_is_of_bytes(struct kes_str unit)
{
	return kes_str_is(unit, "B") || kes_str_is(unit, "B/s");
}

static inline struct kes_cell kes_change_cell(uint64_t before, uint64_t after)
{
	return kes_real_cell((double)after - (double)before);
}

/** It has no value if @whole is 0. */
static inline struct kes_cell kes_percent_cell(uint64_t part, uint64_t whole)
{
	return whole ? kes_real_cell(100 * (double)part / (double)whole) : (struct kes_cell){ 0 };
}

/** So many a second, to a hundredth. @ns is not 0. */
static inline struct kes_cell kes_rate_cell(uint64_t count, uint64_t ns)
{
	return kes_real_cell((double)(uint64_t)(1e11 * (double)count / (double)ns + 0.5) / 100);
}

static inline struct kes_cell kes_task_cell(uint32_t pid, uint64_t time)
{
	return (struct kes_cell){ .is_set = true, .task = { .pid = pid, .time = time } };
}

static inline struct kes_cell kes_priority_cell(int32_t priority)
{
	return (struct kes_cell){ .is_set = priority != KES_NO_PRIORITY, .task.priority = priority };
}

struct kes_table;

/**
 * With @top, the table is for a terminal: it keeps only the rows that would be shown, and counts the rest.
 * With 0 it keeps all. Null when memory is out.
 */
struct kes_table *kes_table_new(const struct kes_table_layout *layout, size_t top);
void kes_table_free(struct kes_table *table);
KES_DEFINE_AUTO(table, struct kes_table, kes_table_free)

/** For a table whose form depends on its records. It must have no rows yet. */
void kes_table_set_layout(struct kes_table *table, const struct kes_table_layout *layout);

/** Has it keep each row's moment and histogram. It must have no rows yet. */
void kes_table_keep_details(struct kes_table *table);

/** Copies the row. A lack of memory shows in kes_table_finish(). */
void kes_table_add(struct kes_table *table, const struct kes_row *row);

/*
 * For what is known only after rows have been added: a KES_COLUMN_SHARE's whole, and that a column has no
 * values.
 */
void kes_table_set_whole(struct kes_table *table, size_t column, uint64_t whole);
void kes_table_clear_column(struct kes_table *table, size_t column);

/** A measure that is estimated from samples: each @per_sample in the row's column @basis is one sample. */
struct kes_column_sampling {
	size_t basis;
	uint64_t per_sample;  // 0 if the column is not sampled
};

void kes_table_set_sampling(struct kes_table *table, size_t column, struct kes_column_sampling sampling);
struct kes_column_sampling kes_table_sampling(const struct kes_table *table, size_t column);

/** Makes a finished table that has all its rows into one for a terminal. */
int kes_table_keep_top(struct kes_table *table, size_t top, struct kes_error *err);

/** The value of a cell that kes_table_row() gave, if its kind is one of those before KES_COLUMN_TEXT. */
double kes_cell_value(enum kes_column_kind kind, const struct kes_cell *cell);

/** Sorts the rows, so that they can be read. */
int kes_table_finish(struct kes_table *table, struct kes_error *err);

/** Makes a finished table for a terminal what it would have been with a smaller @top. */
int kes_table_shorten(struct kes_table *table, size_t top, struct kes_error *err);

const struct kes_table_layout *kes_table_layout(const struct kes_table *table);

/** How many rows it kept; and how many it would have, had it kept all. */
size_t kes_table_row_count(const struct kes_table *table);
size_t kes_table_full_count(const struct kes_table *table);

/** The row's texts live as long as the table. */
void kes_table_row(const struct kes_table *table, size_t index, struct kes_row *out);

/** It is all zeros for a row that has none. */
void kes_table_histogram(const struct kes_table *table, size_t index, struct kes_histogram *out);
