#include "capture/debug_files.h"

#include "capture/metadata.h"

static int use_kallsyms(const char *path, struct kes_capture *capture, struct kes_error *err)
{
	KES_AUTO(capture) struct kes_capture *other = NULL;
	KES_TRY(kes_capture_open(path, KES_OPEN_SYMBOLS, &other, err));
	const struct kes_strings *warnings = &kes_capture_problems(other)->warnings.texts;
	for (size_t i = 0; i < warnings->count; i++)
		kes_notes_add(&kes_capture_metadata(capture)->problems.warnings, "%s: %s", path,
			      warnings->at[i]);
	if (kes_resolver_use_symbols(kes_capture_resolver(capture), &kes_capture_resolver(other)->symbols,
				     err) < 0)
		return kes_wrap(err, "%s", path);
	return 0;
}

static bool copy_strings(struct kes_strings *to, const struct kes_strings *from)
{
	for (size_t i = 0; i < from->count; i++)
		if (!kes_strings_add(to, from->at[i]))
			return false;
	return true;
}

int kes_debug_files_copy(struct kes_debug_files *to, const struct kes_debug_files *from,
			 struct kes_error *err)
{
	*to = (struct kes_debug_files){ .vmlinux = from->vmlinux,
					.kallsyms = from->kallsyms,
					.search = { .sysroot = from->search.sysroot,
						    .log = from->search.log,
						    .verbose = from->search.verbose } };
	return copy_strings(&to->search.debug_dirs, &from->search.debug_dirs) &&
			       copy_strings(&to->search.source_dirs, &from->search.source_dirs)
		       ? 0
		       : kes_fail_memory(err);
}

void kes_debug_files_take_back(struct kes_debug_files *files, struct kes_capture *capture)
{
	struct kes_search *moved = &kes_capture_resolver(capture)->files.search;
	files->search = (struct kes_search){ .sysroot = moved->sysroot,
					     .debug_dirs = moved->debug_dirs,
					     .source_dirs = moved->source_dirs,
					     .log = moved->log,
					     .verbose = moved->verbose };
	moved->debug_dirs = moved->source_dirs = (struct kes_strings){ 0 };
}

int kes_debug_files_apply(struct kes_debug_files *files, struct kes_capture *capture, struct kes_error *err)
{
	struct kes_kernel_files *own = &kes_capture_resolver(capture)->files;
	const struct kes_facts *facts = kes_capture_facts(capture);
	if (facts->is_text &&
	    (files->vmlinux || files->kallsyms || files->search.sysroot || files->search.debug_dirs.count))
		return kes_fail(
			err, -ENOTSUP,
			"ftrace's text has the names of functions but not their addresses, so symbols and "
			"debug files add nothing. `kestrace resolve VMLINUX --text FILE` gives source lines "
			"to what has offsets");
	own->search = files->search;
	files->search = (struct kes_search){ 0 };
	if (files->kallsyms)
		KES_TRY(use_kallsyms(files->kallsyms, capture, err));
	if (!files->vmlinux)
		return 0;
	struct kes_binary *vmlinux;
	KES_TRY(kes_binary_open(&own->search, files->vmlinux, &vmlinux, err));
	KES_TRY(kes_kernel_files_set_vmlinux(own, &kes_capture_resolver(capture)->symbols, vmlinux, err));
	if (own->slide_is_assumed && facts->buffers.count && kes_kernel_files_has_kaslr(own)) {
		kes_binary_free(KES_TAKE(own->vmlinux));
		return kes_fail(
			err, -ENOENT,
			"this kernel may have been moved by KASLR, and the %s does not say where to; give "
			"--kallsyms, a copy of /proc/kallsyms from that boot",
			facts->file_kind ? facts->file_kind : "device");
	}
	return 0;
}
