#include "input/foreign.h"

#include <regex.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/scope.h"
#include "base/text_file.h"

enum {
	// A console's log can be long before its oops begins.
	SNIFFED_BYTES = 1 << 20,
	TAR_MAGIC_AT = 257,
	// Protobuf's wire types; and the fields of a Perfetto trace and of a pprof profile.
	WIRE_VARINT = 0,
	WIRE_BYTES = 2,
	TRACE_PACKET = 1,
	PROFILE_LAST_FIELD = 15,
};

struct format {
	const char *name, *cure;
};

#define OPEN_IN_PERFETTO "open it on https://ui.perfetto.dev"
#define EXPORTED "; for a file from `kestrace export`, give the capture that it came from"

static const struct format perf = { "a perf.data", "`perf report -i FILE` opens it" };
static const struct format ctf = { "a CTF trace, such as LTTng's",
				   "babeltrace2 and Trace Compass open its folder" };
static const struct format perfetto = { "a Perfetto trace", OPEN_IN_PERFETTO EXPORTED };
static const struct format pprof = { "a pprof profile", "`go tool pprof FILE` opens it" EXPORTED };
static const struct format ftrace_text = {
	"ftrace's text",
	"it has no symbols, and `kestrace report` reads only lines that have a task, a CPU and a time"
};

static const struct {
	const char *bytes;
	const struct format *format;
} magics[] = {
	{ "PERFILE2", &perf },
	{ "2ELIFREP", &perf },
	{ "PERFFILE", &perf },
	{ "\xc1\x1f\xfc\xc1", &ctf },
	{ "\xc1\xfc\x1f\xc1", &ctf },
	{ "\x57\x1d\xd1\x75", &ctf },
	{ "\x75\xd1\x1d\x57", &ctf },
	{ "/* CTF 1.", &ctf },
	{ "OHOSPROF", &(const struct format){ "an htrace of hiprofiler",
					      "SmartPerf opens it. `kestrace record -c` takes its config" } },
	{ "\x49\xdf", &(const struct format){ "a raw trace of hitrace", "SmartPerf opens it" } },
	{ "\177ELF",
	  &(const struct format){
		  "an ELF file",
		  "`kestrace resolve FILE ADDRESS` reads it, and so do --vmlinux and --sysroot" } },
	{ "PK\3\4", &(const struct format){ "a zip archive", "unzip it first" } },
	{ "BZh", &(const struct format){ "bzip2 data", "decompress it first, with bunzip2" } },
	{ "\x04\x22\x4d\x18", &(const struct format){ "lz4 data", "decompress it first, with unlz4" } },
};

/* The first whose pattern matches decides. It may match at any line. */
static const struct {
	const char *pattern;
	const struct format *format;
} texts[] = {
	{ "Android System Trace|class=\"trace-data\"|linuxPerfData",
	  &(const struct format){ "systrace's HTML page", OPEN_IN_PERFETTO } },
	{ "^ *(<\\?xml[^>]*>)?<svg",
	  &(const struct format){ "an SVG picture, such as a flame graph", "a browser opens it" EXPORTED } },
	{ "^ *<(!DOCTYPE |!doctype )?(html|HTML)",
	  &(const struct format){ "an HTML page", "a browser opens it. A download may have failed" } },
	{ "\"traceEvents\" *:|\"ph\" *: *\"",
	  &(const struct format){ "a Chrome JSON trace", OPEN_IN_PERFETTO } },
	{ "^# tracer: |-[0-9]+ +(\\([-0-9 ]+\\) +)?\\[[0-9]{3,}\\] [^[]*[0-9]\\.[0-9]+: ", &ftrace_text },
	{ "Call [Tt]race:|Backtrace:|Internal error: |Kernel panic - ",
	  &(const struct format){ "a kernel log",
				  "`kestrace resolve VMLINUX --text FILE` gives it source lines" } },
	{ "^(\\{ *(\"|$)|\\[ *(\\{|$))",
	  &(const struct format){ "JSON, such as --json writes", "jq reads it" } },
	{ "^[^ ;][^;]*;.* [0-9]+$",
	  &(const struct format){ "a list of folded stacks",
				  "`kestrace diff`, `export -o FILE.svg` and speedscope open it" EXPORTED } },
};

static bool matches(const char *pattern, const char *text)
{
	regex_t compiled;
	if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB) != 0)
		return false;
	const bool is_found = regexec(&compiled, text, 0, NULL, 0) == 0;
	regfree(&compiled);
	return is_found;
}

/* Neither of these has a magic number. A trace has only packets, and a profile has several fields. */
static const struct format *protobuf_format(struct kes_str start)
{
	struct kes_cursor cur = { .at = (const uint8_t *)start.at, .left = start.size };
	size_t packets = 0, others = 0;
	while (cur.left) {
		const uint64_t tag = kes_cursor_varint(&cur), value = kes_cursor_varint(&cur);
		const bool is_packet = tag == (TRACE_PACKET << 3 | WIRE_BYTES);
		if (tag % 8 == WIRE_BYTES)
			kes_cursor_take(&cur, value);
		if (cur.overrun)
			break;
		if (tag < 8 || tag >> 3 > PROFILE_LAST_FIELD ||
		    (tag % 8 != WIRE_BYTES && tag % 8 != WIRE_VARINT))
			return NULL;
		packets += is_packet;
		others += !is_packet;
	}
	return !packets ? NULL : others ? &pprof : &perfetto;
}

static const struct format *format_by_magic(struct kes_str bytes)
{
	static const struct format tar = { "a tar archive", "unpack it first" };
	for (size_t i = 0; i < KES_COUNT(magics); i++)
		if (kes_str_starts(bytes, magics[i].bytes))
			return magics[i].format;
	return bytes.size > TAR_MAGIC_AT && kes_str_starts(kes_str_skip(bytes, TAR_MAGIC_AT), "ustar") ? &tar
												       : NULL;
}

static const struct format *format_of(struct kes_buf *start)
{
	const struct kes_str bytes = kes_buf_str(start);
	if (format_by_magic(bytes))
		return format_by_magic(bytes);
	size_t plain = 0;
	while (plain < bytes.size && ((uint8_t)bytes.at[plain] >= ' ' || kes_is_space(bytes.at[plain])))
		plain++;
	const struct format *found = plain < bytes.size ? protobuf_format(bytes) : NULL;
	kes_text_decode(start, &(struct kes_error){ 0 });
	// A serial console's log may have zero bytes.
	for (size_t i = 0; i < start->size; i++)
		start->data[i] = start->data[i] ? start->data[i] : ' ';
	for (size_t i = 0; !found && i < KES_COUNT(texts); i++)
		found = matches(texts[i].pattern, kes_buf_text(start)) ? texts[i].format : NULL;
	return found;
}

static int refuse(const struct format *format, struct kes_error *err)
{
	return kes_fail(err, -EBADMSG, "it is %s, which is no capture or trace.dat; %s", format->name,
			format->cure);
}

int kes_foreign_refuse_binary(int fd, struct kes_error *err)
{
	uint8_t start[2 * TAR_MAGIC_AT];
	const int64_t got = kes_fd_read_at(fd, 0, start, sizeof(start));
	const struct format *format = got > 0 ? format_by_magic(kes_str_bytes(start, (size_t)got)) : NULL;
	return format ? refuse(format, err) : 0;
}

int kes_foreign_refuse(int fd, struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf start = { 0 };
	if (!kes_buf_reserve(&start, SNIFFED_BYTES))
		return kes_fail_memory(err);
	const int64_t got = kes_fd_read_at(fd, 0, start.data, SNIFFED_BYTES);
	start.size = got > 0 ? (size_t)got : 0;
	if (!start.size)
		return kes_fail(err, -EBADMSG,
				"it is empty; the recording or the copy that made it wrote nothing");
	if (!start.data[0] && memcmp(start.data, start.data + 1, start.size - 1) == 0)
		return kes_fail(err, -EBADMSG,
				"it starts with nothing but zero bytes, as a file may after a loss of power");
	const struct format *format = format_of(&start);
	return format ? refuse(format, err) : 0;
}

int kes_foreign_refuse_folder(int fd, struct kes_error *err)
{
	static const struct {
		const char *member;
		const struct format *format;
	} folders[] = {
		{ "metadata", &ctf }, { "kernel/metadata", &ctf }, { "ust/uid", &ctf }, { "data.0", &perf }
	};
	for (size_t i = 0; i < KES_COUNT(folders); i++)
		if (faccessat(fd, folders[i].member, F_OK, 0) == 0)
			return kes_fail(err, -EISDIR, "it is a folder that holds %s; %s",
					folders[i].format->name, folders[i].format->cure);
	return kes_fail(err, -EISDIR, "it is a folder, not a file");
}
