#include "capture/facts.h"

const struct kes_trace_buffer *kes_facts_buffer(const struct kes_facts *facts, uint32_t number)
{
	for (size_t i = 0; i < facts->buffers.count; i++)
		if (facts->buffers.at[i].number == number)
			return &facts->buffers.at[i];
	return NULL;
}

int kes_facts_take_labels(struct kes_facts *facts, struct kes_error *err)
{
	const Kestrace__SessionConfig *config = facts->session ? facts->session->config : NULL;
	for (size_t i = 0; config && i < config->n_label; i++)
		if (kes_labels_add(&facts->labels, kes_str_of(config->label[i]->key),
				   kes_str_of(config->label[i]->value), err) == -ENOMEM)
			return -ENOMEM;
	return 0;
}
