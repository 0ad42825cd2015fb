#include "cli/record/boards/board.h"

#include <signal.h>
#include <sys/socket.h>

#include "base/protobuf.h"

int kes_board_next_order(int channel)
{
	uint8_t order;
	return read(channel, &order, 1) == 1 ? order : 0;
}

void kes_board_report(const struct kes_board *board, enum kes_board_report report)
{
	send(board->channel, &(uint8_t){ (uint8_t)report }, 1, MSG_NOSIGNAL);
}

int kes_board_await_start(const struct kes_board *board, struct kes_client *client, struct kes_error *err)
{
	kes_board_report(board, KES_REPORT_READY);
	for (;;) {
		struct pollfd channel = { .fd = board->channel, .events = POLLIN };
		if (poll(&channel, 1, KES_LINK_SILENCE_MS / 3) == 0) {
			KES_TRY(kes_client_stay_connected(client, err));
			continue;
		}
		const int order = kes_board_next_order(board->channel);
		if (order == KES_ORDER_START)
			return 0;
		// A trigger is left over from an earlier run.
		if (order != KES_ORDER_TRIGGER && order != SIGUSR1)
			return kes_fail(err, -EINTR, "interrupted before the recording began");
	}
}

int kes_board_add_label(const struct kes_board *board, const struct kes_client *client,
			Kestrace__SessionConfig *config, struct kes_error *err)
{
	bool is_wanted = board->label && kes_client_capabilities(client)->takes_labels;
	for (size_t i = 0; i < config->n_label; i++)
		is_wanted &= !kes_str_is(kes_str_of(config->label[i]->key), "board");
	if (!is_wanted)
		return 0;
	Kestrace__Label **labels = reallocarray(config->label, config->n_label + 1, sizeof(void *));
	if (!labels)
		return kes_fail_memory(err);
	config->label = labels;
	Kestrace__Label *label = malloc(sizeof(*label));
	if (!label)
		return kes_fail_memory(err);
	kestrace__label__init(labels[config->n_label++] = label);
	label->key = strdup("board");
	label->value = strdup(board->label);
	return label->key && label->value ? 0 : kes_fail_memory(err);
}
