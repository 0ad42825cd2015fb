#include "cli/record/boards/list.h"

#include <stdio.h>

#include "cli/command.h"
#include "cli/flags/target_flags.h"
#include "transport/address.h"

static bool is_name_byte(char byte)
{
	return kes_is_word(byte) || byte == '-' || byte == '.';
}

static int take_target(struct kes_board_list *list, const char *word, struct kes_error *err)
{
	struct kes_listed_board board = { .options.text = word };
	// A target may have an equals sign of its own, but only after its colon.
	const size_t size = strcspn(word, "=:");
	if (word[size] == '=' && kes_looks_like_target(word + size + 1)) {
		bool is_fit = size && size <= KES_BOARD_NAME_MAX && kes_is_word(word[0]);
		for (size_t i = 0; i < size; i++)
			is_fit &= is_name_byte(word[i]);
		if (!is_fit)
			return kes_fail(
				err, KES_WRONG_USAGE,
				"\"%.*s\" cannot name a board; use up to %u letters, digits and _, and "
				"after the first also . and -",
				(int)KES_MIN(size, (size_t)KES_BOARD_NAME_MAX), word, KES_BOARD_NAME_MAX);
		kes_str_copy(board.name, sizeof(board.name), (struct kes_str){ word, size });
		board.options.text = word + size + 1;
		list->has_names = board.is_named = true;
	}
	if (!kes_looks_like_target(board.options.text))
		return 0;
	return KES_VEC_PUSH(&list->boards, board) ? 1 : kes_fail_memory(err);
}

int kes_board_list_take(struct kes_board_list *list, const struct kes_argument *argument,
			struct kes_error *err)
{
	if (argument->id == KES_ARGUMENT_OPERAND)
		return argument->after_dashes ? 0 : take_target(list, argument->value, err);
	struct kes_target_options flag = { 0 };
	kes_target_flags_take(&flag, argument);
	list->key_files += flag.key_file != NULL;
	list->agents += flag.agent != NULL;
	list->sudos += flag.uses_sudo;
	kes_target_flags_take(list->boards.count ? &list->boards.at[list->boards.count - 1].options
						 : &list->leading,
			      argument);
	return 0;
}

/* Its host, or its socket's file. Empty for a command. */
static struct kes_str place_of(const char *target)
{
	struct kes_str rest = kes_str_of(target);
	if (kes_str_eat(&rest, "unix:")) {
		while (kes_str_find(rest, "/", &rest))
			;
		rest.size -= kes_str_ends(rest, ".sock") ? strlen(".sock") : 0;
		return rest;
	}
	if (!kes_str_eat(&rest, "ssh://") && !kes_str_eat(&rest, "tcp://"))
		return kes_str_of("");
	while (kes_str_find(rest, "@", &rest))
		;
	rest.size -= kes_str_ends(rest, "/");
	return kes_address_cut_host(&rest);
}

static void name_after_place(struct kes_listed_board *board)
{
	const struct kes_str place = place_of(board->options.text);
	size_t size = 0;
	for (size_t i = 0; i < place.size && size < KES_BOARD_NAME_MAX; i++)
		if (size || kes_is_word(place.at[i]))
			board->name[size++] = (char)(is_name_byte(place.at[i]) ? place.at[i] : '-');
}

/* Those that would have no name, or the same, get their place in the list as well. */
static void name_boards(struct kes_board_list *list)
{
	struct kes_listed_board *boards = list->boards.at;
	for (size_t i = 0; i < list->boards.count; i++) {
		if (!boards[i].is_named)
			name_after_place(&boards[i]);
		boards[i].needs_number = !boards[i].name[0];
		for (size_t j = 0; j < i; j++)
			if (strcmp(boards[i].name, boards[j].name) == 0)
				boards[i].needs_number = boards[j].needs_number = true;
	}
	for (size_t i = 0; i < list->boards.count; i++) {
		const size_t size = strlen(boards[i].name);
		if (!boards[i].is_named && boards[i].needs_number)
			snprintf(boards[i].name + size, sizeof(boards[i].name) - size, "%s-%zu",
				 size ? "" : "board", i + 1);
	}
}

static int check_distinct(const struct kes_board_list *list, struct kes_error *err)
{
	for (size_t i = 0; i < list->boards.count; i++) {
		for (size_t j = 0; j < i; j++) {
			const struct kes_listed_board *a = &list->boards.at[i], *b = &list->boards.at[j];
			if (strcmp(a->options.text, b->options.text) == 0)
				return kes_fail(err, KES_WRONG_USAGE, "the target %s is named twice",
						a->options.text);
			if (strcmp(a->name, b->name) == 0)
				return kes_fail(err, KES_WRONG_USAGE,
						"two boards are called %s; name each with NAME=TARGET",
						a->name);
		}
	}
	return 0;
}

int kes_board_list_finish(struct kes_board_list *list, const struct kes_target_options *shared,
			  struct kes_error *err)
{
	if ((list->leading.key_file && list->key_files > 1) || (list->leading.agent && list->agents > 1) ||
	    (list->leading.uses_sudo && list->sudos > 1))
		return kes_fail(
			err, KES_WRONG_USAGE,
			"give --key-file, --agent or --sudo once for all targets, or after each target "
			"that needs it");
	bool has_ssh = false;
	for (size_t i = 0; i < list->boards.count; i++) {
		struct kes_target_options *own = &list->boards.at[i].options;
		const bool is_ssh = kes_str_starts(kes_str_of(own->text), "ssh://");
		has_ssh |= is_ssh;
		if (list->key_files == 1)
			own->key_file =
				kes_str_starts(kes_str_of(own->text), "tcp://") ? shared->key_file : NULL;
		if (list->agents == 1)
			own->agent = is_ssh ? shared->agent : NULL;
		if (list->sudos == 1)
			own->uses_sudo = is_ssh;
	}
	if (!has_ssh && (list->agents || list->sudos))
		return kes_fail(err, KES_WRONG_USAGE, "--agent and --sudo go with an ssh:// target");
	name_boards(list);
	return check_distinct(list, err);
}
