#include "cli/export_formats.h"

#include <strings.h>

#include "render/export/dat/dat.h"
#include "render/export/folded.h"
#include "render/export/perfetto/perfetto.h"
#include "render/export/pprof.h"
#include "render/export/rows/rows.h"
#include "render/export/svg.h"
#include "viewer/export.h"

const struct kes_export_format kes_export_formats[] = {
	{ "html", { ".html" }, false, true, "open it in a browser: xdg-open ", "", kes_export_page, false },
	{ "perfetto",
	  { ".pftrace", ".perfetto-trace" },
	  false,
	  false,
	  "open it: drop ",
	  " on https://ui.perfetto.dev",
	  kes_export_perfetto,
	  true },
	{ "svg", { ".svg" }, true, true, "open it in a browser: xdg-open ", "", kes_export_svg, false },
	{ "folded",
	  { ".folded" },
	  true,
	  true,
	  "open it: drop ",
	  " on https://www.speedscope.app, or give it to flamegraph.pl",
	  kes_export_folded,
	  false },
	{ "pprof",
	  { ".pb.gz", ".pprof" },
	  true,
	  true,
	  "open it with: go tool pprof -http=localhost:8080 ",
	  "",
	  kes_export_pprof,
	  false },
	{ "dat",
	  { ".dat" },
	  false,
	  true,
	  "open it with: kernelshark -i ",
	  " (or trace-cmd report -i)",
	  kes_export_dat,
	  false },
	{ "rows",
	  { ".jsonl" },
	  false,
	  true,
	  "load it with: sqlite3 fleet.db '.read PREFIX/share/kestrace/sql/sqlite.sql' <",
	  "",
	  kes_export_rows,
	  true },
	{ 0 },
};

const struct kes_export_format *kes_export_format_of(const char *path, size_t *stem_size)
{
	const size_t size = strlen(path);
	for (const struct kes_export_format *format = kes_export_formats; format->name; format++) {
		for (const char *const *ending = format->endings; *ending; ending++) {
			if (size < strlen(*ending) || strcasecmp(path + size - strlen(*ending), *ending) != 0)
				continue;
			*stem_size = size - strlen(*ending);
			return format;
		}
	}
	return NULL;
}
