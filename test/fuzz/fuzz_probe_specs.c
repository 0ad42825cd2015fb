/* Probe specs, for each of their uses. */
#include "fuzz/fuzz.h"
#include "probes/spec.h"

static bool views(struct kes_str part, struct kes_str whole)
{
	return !part.size || (part.at >= whole.at && part.at + part.size <= whole.at + whole.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const enum kes_spec_use uses[] = { KES_SPEC_FOR_PROBE, KES_SPEC_FOR_LATENCY,
						  KES_SPEC_FOR_LINES };
	// A spec comes from a command line or a config, so it has no zero byte.
	struct kes_str source_line = kes_str_bytes(data, size);
	const struct kes_str text = kes_str_cut(&source_line, '\0');
	for (size_t i = 0; i < KES_COUNT(uses); i++) {
		struct kes_error err = { 0 };
		KES_AUTO(spec) struct kes_spec spec = { 0 };
		if (kes_spec_parse(text, uses[i], &spec, &err) < 0) {
			KES_FUZZ_CHECK(err.text[0]);
			continue;
		}
		KES_FUZZ_CHECK(views(spec.function, text) && views(spec.file, text) &&
			       views(spec.pattern, text));
		kes_spec_is_raw(&spec);
		kes_spec_pattern_matches(spec.pattern, source_line);
	}
	return 0;
}
