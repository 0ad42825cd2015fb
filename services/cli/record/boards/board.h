/*
 * One board of several, as its own process sees it. That process takes its orders from the one that started
 * it, a byte each. It takes no signal itself: a terminal's Ctrl-C would reach it twice, and the second gives
 * up.
 */
#pragma once

#include "client/client.h"

/** Any other order is the number of a signal that has come. */
enum kes_board_order {
	KES_ORDER_START = 'S',
	KES_ORDER_TRIGGER = 'T',  // another board's trigger has fired
};

enum kes_board_report {
	KES_REPORT_READY = 'R',
	KES_REPORT_TRIGGERED = 'T',
};

struct kes_board {
	const char *name;
	int channel;        // a socket that does not block
	const char *label;  // the value of the label "board"; null for none
};

/** Returns the next order, or 0 if there is none. */
int kes_board_next_order(int channel);

void kes_board_report(const struct kes_board *board, enum kes_board_report report);

/** Waits until the other boards are connected too. It fails if a signal comes first. */
int kes_board_await_start(const struct kes_board *board, struct kes_client *client, struct kes_error *err);

/** Gives @config the label "board", unless it has one, or the device's daemon would refuse it. */
int kes_board_add_label(const struct kes_board *board, const struct kes_client *client,
			Kestrace__SessionConfig *config, struct kes_error *err);
