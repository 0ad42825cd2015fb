/* Writes a heap's figures as HeapChanges, after the sites that they speak of. */
#pragma once

#include "heap/ledger/state.h"

/** Sends the sites that have changed, and with @lists_all, all those that have live blocks. */
int kes_ledger_send_heap(struct kes_ledger *ledger, struct kes_heap *heap, bool lists_all, bool has_ended,
			 struct kes_error *err);
