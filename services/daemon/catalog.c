#include "daemon/catalog.h"

#include "base/clock.h"
#include "base/protobuf.h"
#include "daemon/child.h"
#include "daemon/loader.h"
#include "daemon/plugin.h"
#include "daemon/reply.h"

enum {
	SILENCE_MS = 20000
};

struct inquiry {
	const char *path;
	int32_t question;
};

struct reporter {
	struct kes_findings findings;
	struct kes_link *parent;
	const char *source;
};

static void report_finding(const struct kes_findings *findings, const char *kind, const char *text,
			   const char *detail)
{
	const struct reporter *reporter = (const struct reporter *)findings;
	Kestrace__Response__Findings__Finding finding = KESTRACE__RESPONSE__FINDINGS__FINDING__INIT,
					      *only = &finding;
	finding.source = kes_message_text(reporter->source);
	finding.kind = kes_message_text(kind);
	finding.text = kes_message_text(text);
	finding.detail = kes_message_text(detail);
	Kestrace__Response__Findings list = KESTRACE__RESPONSE__FINDINGS__INIT;
	list.n_findings = 1;
	list.findings = &only;
	kes_link_send_control(reporter->parent, &KES_RESPONSE(FINDINGS, findings, &list)->base);
}

static void inspect(struct kes_link *parent, const struct kes_source *source, int32_t question)
{
	const struct reporter reporter = { { sizeof(reporter.findings), report_finding },
					   parent,
					   source->name };
	const bool listing = question == KESTRACE__REQUEST__INSPECT__QUESTION__LIST;
	if (listing)
		report_finding(&reporter.findings, "source", source->name, source->description);
	int (*const ask)(const struct kes_findings *, struct kes_error *) =
		listing ? source->list : source->check;
	struct kes_error err = { 0 };
	const int result = ask ? ask(&reporter.findings, &err) : 0;
	if (result < 0 && kes_plugin_failure(result, &err) < 0)
		report_finding(&reporter.findings, "missing", err.text, NULL);
}

/* Runs in the child. Its last message is always Capabilities. */
static void answer(struct kes_link *parent, const void *argument)
{
	const struct inquiry *inquiry = argument;
	struct kes_loaded_plugin plugin = { 0 };
	struct kes_error err;
	char *refusal = err.text;
	Kestrace__Response__Capabilities offered = KESTRACE__RESPONSE__CAPABILITIES__INIT;
	Kestrace__Response__Capabilities__Source sources[KES_PLUGIN_SOURCES_MAX],
		*pointers[KES_PLUGIN_SOURCES_MAX];
	offered.n_refused = kes_plugin_load(inquiry->path, &plugin, &err) < 0;
	offered.refused = &refusal;
	offered.n_sources = offered.n_refused ? 0 : plugin.count;
	offered.sources = pointers;

	for (size_t i = 0; i < offered.n_sources; i++) {
		pointers[i] = &sources[i];
		kestrace__response__capabilities__source__init(pointers[i]);
		sources[i].name = kes_message_text(plugin.sources[i].name);
		sources[i].description = kes_message_text(plugin.sources[i].description);
		sources[i].plugin = kes_message_text(inquiry->path);
		KES_SET(&sources[i], has_data, (plugin.sources[i].flags & KES_SOURCE_HAS_DATA) != 0);
		if (inquiry->question != KES_QUESTION_SOURCES)
			inspect(parent, &plugin.sources[i], inquiry->question);
	}
	kes_link_send_control(parent, &KES_RESPONSE(CAPABILITIES, capabilities, &offered)->base);
	kes_link_drain(parent, kes_now_ms() + SILENCE_MS);
}

static int adopt_sources(struct kes_catalog *catalog, const Kestrace__Response__Capabilities *offered,
			 struct kes_error *err)
{
	if (offered->n_refused)
		return kes_fail(err, -ENOEXEC, "%s", offered->refused[0]);
	for (size_t i = 0; i < offered->n_sources; i++) {
		const Kestrace__Response__Capabilities__Source *other;
		if (kes_catalog_find(catalog, offered->sources[i]->name, &other, err) == 0)
			return kes_fail(err, -EEXIST,
					"%s offers the source \"%s\" already; remove one of the two",
					other->plugin, other->name);
	}
	for (size_t i = 0; i < offered->n_sources; i++)
		if (!KES_VEC_PUSH(&catalog->sources, offered->sources[i]))
			return kes_fail_memory(err);
	return 0;
}

static int collect(struct kes_link *child, struct kes_catalog *catalog, struct kes_error *err)
{
	for (;;) {
		struct kes_frame frame;
		KES_TRY(kes_link_await(child, kes_now_ms() + SILENCE_MS, &frame, err));
		KES_AUTO(message)
		Kestrace__Response *owned =
			(Kestrace__Response *)kes_frame_control(&frame, &kestrace__response__descriptor);
		if (!owned || !KES_VEC_PUSH(&catalog->answers, owned))
			return kes_fail_memory(err);
		const Kestrace__Response *response = KES_TAKE(owned);
		if (response->kind_case == KESTRACE__RESPONSE__KIND_CAPABILITIES)
			return adopt_sources(catalog, response->capabilities, err);
		if (!KES_VEC_PUSH(&catalog->findings, response->findings->findings[0]))
			return kes_fail_memory(err);
	}
}

int kes_catalog_scan(const struct kes_daemon *daemon, int32_t question, struct kes_catalog *catalog,
		     struct kes_error *err)
{
	KES_AUTO(strings) struct kes_strings paths = { 0 };
	KES_TRY(kes_loader_list(daemon, &paths, err));
	for (size_t i = 0; i < paths.count; i++) {
		struct kes_child child;
		KES_TRY(kes_child_start(&child, answer, &(struct inquiry){ paths.at[i], question },
					(const int[]){ -1, -1 }, err));
		struct kes_error refusal, death;
		const int result = collect(child.link, catalog, &refusal);
		if (kes_child_end(&child, &death) < 0 && result == -ECONNRESET)
			refusal = death;
		if (result == 0)
			continue;
		kes_error_prepend(&refusal, "refused the plugin %s", paths.at[i]);
		if (!kes_strings_add(&catalog->refused, refusal.text))
			return kes_fail_memory(err);
	}
	return 0;
}

int kes_catalog_find(const struct kes_catalog *catalog, const char *name,
		     const Kestrace__Response__Capabilities__Source **out, struct kes_error *err)
{
	kes_error_set(err, -ENOENT, "the device has no source \"%s\" (it has%s", name,
		      catalog->sources.count ? "" : " none");
	for (size_t i = 0; i < catalog->sources.count; i++) {
		if (strcmp(catalog->sources.at[i]->name, name) == 0) {
			*out = catalog->sources.at[i];
			return 0;
		}
		kes_error_append(err, "%s %s", i ? "," : "", catalog->sources.at[i]->name);
	}
	kes_error_append(err, ")");
	if (kes_loader_cure())
		kes_error_append(err, "; %s", kes_loader_cure());
	for (size_t i = 0; i < catalog->refused.count; i++)
		kes_error_append(err, "; %s", catalog->refused.at[i]);
	return kes_error_code(err);
}

void kes_auto_catalog(struct kes_catalog *catalog)
{
	for (size_t i = 0; i < catalog->answers.count; i++)
		kestrace__response__free_unpacked(catalog->answers.at[i], NULL);
	KES_VEC_FREE(&catalog->answers);
	KES_VEC_FREE(&catalog->sources);
	KES_VEC_FREE(&catalog->findings);
	kes_strings_free(&catalog->refused);
}
