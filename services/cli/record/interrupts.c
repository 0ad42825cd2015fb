#include "cli/record/interrupts.h"

#include <signal.h>

#include "base/clock.h"
#include "base/signals.h"
#include "config/config.h"

enum {
	// timeout(1) and some terminals signal both the process and its group.
	SAME_SIGNAL_MS = 300
};

/* SIGUSR1 is a trigger where the session waits for one, and otherwise a stop. It never gives up. */
static void handle(struct kes_interrupts *interrupts, struct kes_client *client, int number)
{
	if (number != SIGUSR1 && interrupts->last_ms && kes_now_ms() <= interrupts->last_ms + SAME_SIGNAL_MS)
		return;
	const struct kes_client_status *status = kes_client_status(client);
	const bool awaits_trigger = status->session[0] && kes_config_awaits_trigger(status->config);
	const bool triggers = awaits_trigger && (number == SIGINT || number == SIGUSR1) &&
			      !status->is_trigger_asked && !status->has_triggered;
	if (triggers)
		kes_client_trigger(client, number == SIGINT ? "Ctrl-C" : "SIGUSR1");
	if (number == SIGUSR1 && awaits_trigger)
		return;
	interrupts->last_ms = kes_now_ms();
	if (status->is_stop_asked && number != SIGUSR1)
		kes_client_abandon(client);
	if (!triggers || !status->config->after_trigger_ms)
		kes_client_stop(client);
}

static void follow_trigger(struct kes_client *client)
{
	const struct kes_client_status *status = kes_client_status(client);
	if (!status->is_trigger_asked && !status->has_triggered && kes_config_awaits_trigger(status->config))
		kes_client_trigger(client, "another board's trigger");
}

static int next(const struct kes_interrupts *interrupts)
{
	return interrupts->board ? kes_board_next_order(interrupts->board->channel)
				 : kes_signals_next(interrupts->fd);
}

bool kes_interrupts_handle(struct kes_interrupts *interrupts, struct kes_client *client)
{
	bool is_interrupted = false;
	for (int number; (number = next(interrupts));) {
		if (number == KES_ORDER_TRIGGER) {
			follow_trigger(client);
			continue;
		}
		is_interrupted |= number != SIGUSR1;
		interrupts->was_terminated |= number == SIGTERM || number == SIGHUP;
		handle(interrupts, client, number);
	}
	return is_interrupted;
}
