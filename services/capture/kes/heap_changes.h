/* Turns a packet of a heap's changes into a record for each row, and one for the total that ends a group of
 * rows. */
#pragma once

#include "capture/heap_sites.h"

/** @take gets each record, which lacks its kind and its @time. It gets none of a malformed packet. */
int kes_heap_changes_unpack(const Kestrace__HeapChanges *in, const struct kes_heap_sites *sites,
			    int (*take)(void *context, struct kes_record *record, struct kes_error *err),
			    void *context, struct kes_error *err);
