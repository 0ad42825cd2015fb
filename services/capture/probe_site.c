#include "capture/probe_site.h"

void kes_probe_site_free(struct kes_probe_site *site)
{
	for (size_t i = 0; i < site->values.count; i++) {
		free(site->values.at[i].name);
		KES_VEC_FREE(&site->values.at[i].formula);
		KES_VEC_FREE(&site->values.at[i].guards);
		KES_VEC_FREE(&site->values.at[i].checks);
	}
	KES_VEC_FREE(&site->values);
	free(site->name);
	free(site->label);
	free(site->function);
	free(site->line);
	free(site);
}
