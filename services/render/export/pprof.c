#include "render/export/pprof.h"

#include <limits.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/proto_writer.h"
#include "render/export/weights.h"

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_DEFAULT_TYPE = 14,
};
enum {
	VALUE_TYPE = 1,
	VALUE_UNIT
};
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUE,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_TEXT
};
enum {
	MAPPING_ID = 1,
	MAPPING_START,
	MAPPING_END,
	MAPPING_OFFSET,
	MAPPING_PATH,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINED
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_FILE = 4
};

struct heap_type {
	enum kes_weight weight;
	const char *type, *unit;
};

/* A heap profile has the first four, as Go's and TCMalloc's do, and one of the others if that is its weight.
 */
static const struct heap_type heap_types[] = {
	{ KES_WEIGHT_ALLOCATIONS, "alloc_objects", "count" },
	{ KES_WEIGHT_ALLOCATED, "alloc_space", "bytes" },
	{ KES_WEIGHT_BLOCKS, "inuse_objects", "count" },
	{ KES_WEIGHT_LIVE, "inuse_space", "bytes" },
	{ KES_WEIGHT_PEAK, "peak_space", "bytes" },
	{ KES_WEIGHT_GROWTH, "growth_per_second", "bytes" },
};

enum {
	USUAL_HEAP_TYPES = 4
};

struct writer {
	struct kes_export *job;
	const struct kes_stack_tree *tree;
	z_stream stream;
	struct kes_buf body, tables;  // strings and functions are added while a message is open in the body
	struct kes_intern strings;
	struct kes_map functions;                       // by function and file
	struct kes_buf is_used;                         // for each location
	enum kes_weight weights[USUAL_HEAP_TYPES + 1];  // of each sample's values
	size_t weight_count;
};

static void kes_auto_writer(struct writer *writer)
{
	deflateEnd(&writer->stream);
	kes_buf_free(&writer->body);
	kes_buf_free(&writer->tables);
	kes_buf_free(&writer->is_used);
	kes_intern_free(&writer->strings);
	kes_map_free(&writer->functions);
}

/* @flush is as deflate() takes it. */
static int compress_body(struct writer *writer, int flush, struct kes_error *err)
{
	struct kes_output *output = writer->job->output;
	kes_buf_add_str(&writer->body, kes_buf_str(&writer->tables));
	if (writer->body.failed || writer->tables.failed || writer->body.size > UINT_MAX)
		return kes_fail_memory(err);
	writer->stream.next_in = writer->body.data;
	writer->stream.avail_in = (uInt)writer->body.size;
	do {
		if (!(writer->stream.next_out = kes_buf_reserve(&output->text, KES_OUTPUT_BATCH)))
			return kes_fail_memory(err);
		writer->stream.avail_out = KES_OUTPUT_BATCH;
		deflate(&writer->stream, flush);
		output->text.size += KES_OUTPUT_BATCH - writer->stream.avail_out;
	} while (!writer->stream.avail_out);
	writer->body.size = writer->tables.size = 0;
	return kes_output_flush(output, err);
}

static int spill(struct writer *writer, struct kes_error *err)
{
	return writer->body.size < KES_OUTPUT_BATCH ? 0 : compress_body(writer, Z_NO_FLUSH, err);
}

static size_t string_of(struct writer *writer, const char *text)
{
	const size_t before = kes_intern_count(&writer->strings);
	size_t index = 0;
	writer->tables.failed |= !kes_intern_add(&writer->strings, kes_str_of(text), &index);
	if (index == before)
		kes_proto_text(&writer->tables, PROFILE_STRING, text);
	return index;
}

/* It has no system name, or pprof would demangle and shorten the name again. */
static size_t function_of(struct writer *writer, const struct kes_stack_line *line)
{
	const size_t file = string_of(writer, line->file);
	const uint64_t key = (uint64_t)line->function << 32 | file;
	size_t id = writer->functions.count + 1;
	if (kes_map_get(&writer->functions, key, &id))
		return id;
	const size_t name = string_of(writer, writer->tree->functions.at[line->function].name);
	writer->tables.failed |= !kes_map_put(&writer->functions, key, id);
	const size_t mark = kes_proto_begin(&writer->tables, PROFILE_FUNCTION);
	kes_proto_number(&writer->tables, FUNCTION_ID, id);
	kes_proto_number(&writer->tables, FUNCTION_NAME, name);
	kes_proto_number(&writer->tables, FUNCTION_FILE, file);
	kes_proto_end(&writer->tables, mark);
	return id;
}

static void add_type(struct writer *writer, uint32_t field, const char *type, const char *unit)
{
	const size_t mark = kes_proto_begin(&writer->body, field);
	kes_proto_number(&writer->body, VALUE_TYPE, string_of(writer, type));
	kes_proto_number(&writer->body, VALUE_UNIT, string_of(writer, unit));
	kes_proto_end(&writer->body, mark);
}

static void add_value_type(struct writer *writer, enum kes_weight weight, const char *type, const char *unit)
{
	writer->weights[writer->weight_count++] = weight;
	add_type(writer, PROFILE_SAMPLE_TYPE, type, unit);
	if (weight == writer->job->weight)
		kes_proto_number(&writer->body, PROFILE_DEFAULT_TYPE, string_of(writer, type));
}

static void add_heap_types(struct writer *writer)
{
	const Kestrace__HeapConfig *config = kes_facts_heap_config(kes_capture_facts(writer->job->capture));
	for (size_t i = 0; i < KES_COUNT(heap_types); i++)
		if (i < USUAL_HEAP_TYPES || heap_types[i].weight == writer->job->weight)
			add_value_type(writer, heap_types[i].weight, heap_types[i].type, heap_types[i].unit);
	add_type(writer, PROFILE_PERIOD_TYPE, "space", "bytes");
	if (config)
		kes_proto_number(&writer->body, PROFILE_PERIOD, config->interval_bytes);
}

/* Returns the nanoseconds or the cycles that one sample stands for; 0 for the other weights. */
static uint64_t add_heading(struct writer *writer)
{
	const struct kes_facts *facts = kes_capture_facts(writer->job->capture);
	const struct kes_weight_words *words = &kes_weight_words[writer->job->weight];
	struct kes_buf *out = &writer->body;
	string_of(writer, "");
	if (kes_weight_is_of_heap(writer->job->weight))
		add_heap_types(writer);
	else
		add_value_type(writer, writer->job->weight, words->key,
			       words->unit ? "count" : "nanoseconds");
	if (!writer->job->timeline)
		return 0;
	const struct kes_totals *totals = kes_timeline_totals(writer->job->timeline);
	kes_proto_number(out, PROFILE_DURATION, totals->last_time - totals->first_time);
	const Kestrace__SessionBegin__Clocks *clocks = facts->session ? facts->session->clocks : NULL;
	if (clocks)
		kes_proto_number(out, PROFILE_TIME,
				 clocks->realtime_ns + kes_facts_session_ns(facts, totals->first_time) -
					 clocks->session_ns);
	if (writer->job->weight != KES_WEIGHT_SAMPLES || !facts->sampling.frequency_hz)
		return 0;
	const bool is_cycles = facts->sampling.event == KESTRACE__CPU_EVENT__CYCLES;
	const char *type = is_cycles ? "cycles" : "cpu", *unit = is_cycles ? "count" : "nanoseconds";
	const uint64_t period =
		is_cycles ? facts->sampling.period : KES_NS_PER_S / facts->sampling.frequency_hz;
	add_type(writer, PROFILE_SAMPLE_TYPE, type, unit);
	add_type(writer, PROFILE_PERIOD_TYPE, type, unit);
	kes_proto_number(out, PROFILE_PERIOD, period);
	return period;
}

static bool has_weight(const struct writer *writer, uint32_t node)
{
	for (size_t i = 0; i < writer->weight_count; i++)
		if (kes_profile_weight(writer->job->profile, writer->weights[i], node))
			return true;
	return false;
}

static void add_sample(struct writer *writer, const uint32_t stack, uint64_t period)
{
	const struct kes_profile *profile = writer->job->profile;
	const struct kes_stack_node *nodes = writer->tree->nodes.at;
	uint32_t node = stack;
	struct kes_buf *out = &writer->body;
	const size_t sample = kes_proto_begin(out, PROFILE_SAMPLE);
	size_t mark = kes_proto_begin(out, SAMPLE_LOCATIONS);
	for (; kes_stack_function_at(writer->tree, node)->origin != KES_ORIGIN_TASK;
	     node = nodes[node].parent) {
		kes_buf_add_varint(out, nodes[node].location + 1);
		writer->is_used.data[nodes[node].location] = true;
	}
	kes_proto_end(out, mark);
	for (size_t i = 0; i < writer->weight_count; i++)
		kes_proto_number(out, SAMPLE_VALUE, kes_profile_weight(profile, writer->weights[i], stack));
	if (period)
		kes_proto_number(out, SAMPLE_VALUE,
				 kes_profile_weight(profile, writer->job->weight, stack) * period);
	if (node) {
		mark = kes_proto_begin(out, SAMPLE_LABEL);
		kes_proto_number(out, LABEL_KEY, string_of(writer, "task"));
		kes_proto_number(out, LABEL_TEXT,
				 string_of(writer, kes_stack_function_at(writer->tree, node)->name));
		kes_proto_end(out, mark);
	}
	kes_proto_end(out, sample);
}

static void add_location(struct writer *writer, uint32_t index)
{
	const struct kes_stack_location *location = &writer->tree->locations.at[index];
	struct kes_buf *out = &writer->body;
	const size_t mark = kes_proto_begin(out, PROFILE_LOCATION);
	kes_proto_number(out, LOCATION_ID, index + 1);
	kes_proto_number(out, LOCATION_MAPPING, location->address ? location->mapping + 1 : 0);
	kes_proto_number(out, LOCATION_ADDRESS,
			 kes_capture_facts(writer->job->capture)->is_text ? 0 : location->address);
	for (uint32_t i = 0; i < location->line_count; i++) {
		const struct kes_stack_line *line = &writer->tree->lines.at[location->first_line + i];
		const size_t inner = kes_proto_begin(out, LOCATION_LINE);
		kes_proto_number(out, LINE_FUNCTION, function_of(writer, line));
		kes_proto_number(out, LINE_NUMBER, line->line);
		kes_proto_end(out, inner);
	}
	kes_proto_end(out, mark);
}

/* It claims all names and lines, or pprof would look for them in the workstation's files of that path. */
static void add_mapping(struct writer *writer, size_t index)
{
	const struct kes_stack_mapping *mapping = &writer->tree->mappings.at[index];
	struct kes_buf *out = &writer->body;
	const size_t mark = kes_proto_begin(out, PROFILE_MAPPING);
	kes_proto_number(out, MAPPING_ID, index + 1);
	kes_proto_number(out, MAPPING_START, mapping->start);
	kes_proto_number(out, MAPPING_END, mapping->end);
	kes_proto_number(out, MAPPING_OFFSET, mapping->offset);
	kes_proto_number(out, MAPPING_PATH, string_of(writer, mapping->path));
	if (mapping->id.size)
		kes_proto_number(out, MAPPING_BUILD_ID,
				 string_of(writer, kes_build_id_text(&mapping->id).hex));
	for (uint32_t field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED; field++)
		kes_proto_number(out, field, true);
	kes_proto_end(out, mark);
}

int kes_export_pprof(struct kes_export *job, struct kes_error *err)
{
	enum {
		GZIP_WINDOW = 16 + MAX_WBITS,
		MEMORY_LEVEL = 8
	};
	KES_TRY(kes_export_read_profile(job, err));
	const struct kes_stack_tree *tree = kes_profile_stacks(job->profile);
	KES_AUTO(writer) struct writer writer = { .job = job, .tree = tree };
	kes_buf_fill(&writer.is_used, 0, tree->locations.count);
	if (writer.is_used.failed || deflateInit2(&writer.stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED,
						  GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		return kes_fail_memory(err);
	const uint64_t period = add_heading(&writer);
	// pprof takes the first for the main program, so the kernel's goes last.
	for (size_t i = 1; i <= tree->mappings.count; i++)
		add_mapping(&writer, i % tree->mappings.count);
	for (uint32_t i = 1; i < tree->nodes.count; i++) {
		if (has_weight(&writer, i))
			add_sample(&writer, i, period);
		KES_TRY(spill(&writer, err));
	}
	for (uint32_t i = 0; i < tree->locations.count; i++) {
		if (writer.is_used.data[i])
			add_location(&writer, i);
		KES_TRY(spill(&writer, err));
	}
	return compress_body(&writer, Z_FINISH, err);
}
