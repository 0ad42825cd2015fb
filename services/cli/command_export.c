/* The command line of `kestrace export`. */
#include "base/file.h"
#include "cli/debug_flags.h"
#include "cli/export_rows.h"
#include "cli/export_together.h"
#include "cli/exporting.h"
#include "cli/weight_flags.h"

static const struct kes_flag flags[] = {
	{ KES_VIEW_OUTPUT, 'o', "output", "FILE", "what to write; its ending chooses the format" },
	{ KES_VIEW_FORMAT, 0, "format", "NAME",
	  "html, perfetto, svg, folded, pprof, dat or rows, whatever the ending" },
	{ KES_VIEW_LABEL, 0, "label", "KEY=VALUE",
	  "for rows: a label for each capture that lacks that key; may be repeated" },
	{ KES_VIEW_OFF_CPU, 0, "off-cpu", NULL, "size stacks by the time that tasks spent blocked in them" },
	{ KES_VIEW_SLOWER_THAN, 0, "slower-than", "TIME",
	  "of --latency's calls, those that take this long; 0 for all" },
	{ 0 },
};

static int choose_format(const struct kes_view *view, const struct kes_export_format **out,
			 struct kes_error *err)
{
	KES_AUTO(buf) struct kes_buf choices = { 0 };
	size_t stem_size;
	*out = view->output_path && !view->format ? kes_export_format_of(view->output_path, &stem_size)
						  : NULL;
	for (const struct kes_export_format *format = kes_export_formats; format->name; format++) {
		if (view->format && strcmp(view->format, format->name) == 0)
			*out = format;
		kes_buf_printf(&choices, "%s%s",
			       !choices.size    ? ""
			       : format[1].name ? ", "
						: " or ",
			       view->format ? format->name : format->endings[0]);
	}
	if (view->format && !*out)
		return kes_fail(err, KES_WRONG_USAGE, "--format takes %s, not \"%s\"", kes_buf_text(&choices),
				view->format);
	if (view->format && !view->output_path)
		return kes_fail(err, KES_WRONG_USAGE,
				"name the file to write with -o, or - for standard output");
	if (!*out)
		return kes_fail(err, KES_WRONG_USAGE,
				"-o must name a file that ends in %s, or go with --format",
				kes_buf_text(&choices));
	return 0;
}

static int check_files(const struct kes_view *view, const struct kes_export_format *format,
		       struct kes_error *err)
{
	if (view->paths.count > 1 && !format->takes_several)
		return kes_fail(err, KES_WRONG_USAGE,
				"the format %s holds one capture, not both \"%s\" and \"%s\"; export each by "
				"itself",
				format->name, view->paths.at[0], view->paths.at[1]);
	for (size_t i = 0; i < view->paths.count; i++)
		if (kes_file_is_same(view->paths.at[i], view->output_path))
			return kes_fail(err, KES_WRONG_USAGE,
					"-o %s would overwrite the file to read; name another",
					view->output_path);
	return 0;
}

static int run(struct kes_arguments *arguments, struct kes_error *err)
{
	KES_AUTO(view) struct kes_view view = KES_VIEW_INIT;
	const struct kes_export_format *format;
	view.takes_several = true;
	KES_TRY(kes_view_read_arguments(&view, arguments, err));
	if (!view.output_path && kes_str_is(kes_str_of(view.format), "rows"))
		view.output_path = "-";
	KES_TRY(choose_format(&view, &format, err));
	enum kes_weight weight;
	KES_TRY(kes_weight_flags_parse(&view, &weight, err));
	if (view.weight && !format->is_profile)
		return kes_fail(err, KES_WRONG_USAGE,
				"--weight and --off-cpu go with .svg, .folded and .pb.gz");
	if (!format->chooses_tasks && (kes_filter_chooses_tasks(&view.filter) || view.filter.has_cpus))
		return kes_fail(err, KES_WRONG_USAGE,
				"a Perfetto trace has every task and CPU, to be chosen in its viewer; only "
				"--from and --to narrow it");
	const bool is_rows = strcmp(format->name, "rows") == 0;
	if (view.labels.keys.count && !is_rows)
		return kes_fail(err, KES_WRONG_USAGE, "--label goes with --format rows");
	if (view.reading.overrides_threshold && is_rows)
		return kes_fail(err, KES_WRONG_USAGE, "rows count every call; leave out --slower-than");
	KES_TRY(check_files(&view, format, err));
	if (is_rows && view.paths.count > 1)
		return kes_export_rows_of_several(&view, format, err);
	if (view.paths.count > 1)
		return kes_export_together(&view, &view.debug, format, err);
	return kes_export_view(&view, &view.debug, format, weight, err);
}

const struct kes_command kes_command_export = {
	"export",
	"write a page, a Perfetto trace, a flame graph, a profile, a trace.dat or rows",
	{ "kestrace export FILE... -o OUT [OPTION...]",
	  "Writes a file to pass on, or for another viewer, by the ending of OUT:\n"
	  "  .html      the page of `kestrace view`, as one file\n"
	  "  .pftrace   a timeline for Perfetto, of one capture or of several boards\n"
	  "  .svg       a flame graph for a browser\n"
	  "  .folded    stacks as text, for speedscope and the like\n"
	  "  .pb.gz     a profile for pprof\n"
	  "  .dat       a trace.dat for KernelShark and trace-cmd\n"
	  "  .jsonl     every table as rows for a database; --format rows alone writes to standard "
	  "output\n" KES_FILE_HELP,
	  { flags, kes_weight_flags, kes_filter_flags, kes_debug_flags },
	  "  kestrace export run.kes -o run.pftrace\n"
	  "  kestrace export left.kes right.kes -o both.pftrace\n"
	  "  kestrace export run.kes -o cpu.svg --sysroot rootfs --comm player\n"
	  "  kestrace export run.kes -o blocked.svg --off-cpu\n"
	  "  kestrace export run.kes -o - --format folded | grep mutex\n"
	  "  kestrace export runs --format rows --label release=1.2 >rows.jsonl\n" },
	run,
};
