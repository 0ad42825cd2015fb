#include "compare/file_names.h"

#include "analysis/row_key.h"

enum {
	// The kernel cuts a task's name to so many bytes.
	TASK_NAME_MAX = 15
};

bool kes_unnamed_files_of(const struct kes_stack_tree *tree, struct kes_strings *out)
{
	for (size_t i = 0; i < tree->functions.count; i++) {
		const struct kes_stack_function *function = &tree->functions.at[i];
		if (function->is_unnamed && function->origin == KES_ORIGIN_USER &&
		    !kes_strings_has(out, function->name) && !kes_strings_add(out, function->name))
			return false;
	}
	return true;
}

static bool is_command(const char *file, const char *command)
{
	struct kes_str rest = kes_str_of(file);
	return command[0] && kes_str_eat(&rest, "[") && kes_str_eat(&rest, command) &&
	       (kes_str_is(rest, "]") || strlen(command) == TASK_NAME_MAX);
}

static bool differ_only_in_numbers(const char *one, const char *other)
{
	KES_AUTO(buf) struct kes_buf ones = { 0 }, others = { 0 };
	kes_add_without_numbers(&ones, kes_str_of(one));
	kes_add_without_numbers(&others, kes_str_of(other));
	return !ones.failed && !others.failed && kes_str_equal(kes_buf_str(&ones), kes_buf_str(&others));
}

static const char *partner_of(const char *file, struct kes_run_files run, struct kes_run_files first,
			      const struct kes_file_names *paired)
{
	for (size_t i = 0; i < first.files->count; i++) {
		const char *other = first.files->at[i];
		if (!kes_strings_has(run.files, other) && !kes_strings_has(&paired->compared, other) &&
		    (is_command(file, run.command) ? is_command(other, first.command)
						   : differ_only_in_numbers(file, other)))
			return other;
	}
	return NULL;
}

bool kes_file_names_pair(struct kes_run_files run, struct kes_run_files first, struct kes_file_names *out)
{
	for (size_t i = 0; i < run.files->count; i++) {
		const char *file = run.files->at[i];
		const char *other =
			kes_strings_has(first.files, file) ? NULL : partner_of(file, run, first, out);
		if (other && (!kes_strings_add(&out->compared, other) || !kes_strings_add(&out->own, file)))
			return false;
	}
	return true;
}

const char *kes_file_names_take(const struct kes_file_names *names, struct kes_str *text)
{
	for (size_t i = 0; i < names->own.count; i++)
		if (kes_str_eat(text, names->own.at[i]))
			return names->compared.at[i];
	return "";
}

void kes_auto_file_names(struct kes_file_names *names)
{
	kes_strings_free(&names->own);
	kes_strings_free(&names->compared);
}
