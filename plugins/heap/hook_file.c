#include "heap/hook_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "base/scope.h"
#include "heap/hook/protocol.h"

extern const char kes_hook_image[] __attribute__((visibility("hidden")));
extern const char kes_hook_image_end[] __attribute__((visibility("hidden")));

// On MIPS, the code that takes the address of an extern symbol is right only if the symbol is global.
__asm__(".pushsection .rodata.kes_hook_image, \"a\"\n"
	".globl kes_hook_image, kes_hook_image_end\n"
	".hidden kes_hook_image, kes_hook_image_end\n"
	"kes_hook_image: .incbin \"" KES_HOOK_IMAGE "\"\n"
	"kes_hook_image_end:\n"
	".popsection");

/* Whether only root and @owner can replace the file at the real path @path. */
static bool is_protected(const char *path, uid_t owner)
{
	char part[PATH_MAX];
	kes_str_copy(part, sizeof(part), kes_str_of(path));
	for (char *slash; (slash = strrchr(part, '/')); *slash = '\0') {
		struct stat status;
		if (lstat(part, &status) < 0 || (status.st_uid && status.st_uid != owner) ||
		    (status.st_mode & S_IWOTH && !(S_ISDIR(status.st_mode) && status.st_mode & S_ISVTX)))
			return false;
	}
	return true;
}

bool kes_hook_file_find_installed(const char *program, struct kes_buf *path)
{
	char own[PATH_MAX], real[PATH_MAX];
	struct stat status;
	const char *slash = realpath(program, own) && stat(own, &status) == 0 ? strrchr(own, '/') : NULL;
	if (!slash)
		return false;
	kes_buf_printf(path, "%.*s/" KES_PLUGIN_DIR_FROM_BIN "/" KES_HOOK_FILE_NAME, (int)(slash - own), own);
	// LD_PRELOAD has no way to quote a blank or a colon.
	const bool is_usable = realpath(kes_buf_text(path), real) && !strpbrk(real, " :$") &&
			       is_protected(real, status.st_uid);
	path->size = 0;
	kes_buf_add_text(path, is_usable ? real : "");
	return is_usable;
}

/* What lies there is loaded with our privileges, so nobody else may write to it. */
static bool make_folder(const char *path)
{
	struct stat status;
	struct statvfs mount;
	if (mkdir(path, 0755) < 0 && errno != EEXIST)
		return false;
	if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
	    !(status.st_mode & 022) && statvfs(path, &mount) == 0 && !(mount.f_flag & ST_NOEXEC))
		return chmod(path, 0755) == 0;
	rmdir(path);
	return false;
}

/* A program that has the old one loaded keeps it, since it is replaced by a rename. */
static bool write_copy(const char *path)
{
	const struct kes_str image = { kes_hook_image,
				       (size_t)((uintptr_t)kes_hook_image_end - (uintptr_t)kes_hook_image) };
	KES_AUTO(buf) struct kes_buf text = { 0 };
	struct kes_error ignored;
	if (kes_file_read(path, image.size, &text, &ignored) == 0 && kes_str_equal(kes_buf_str(&text), image))
		return true;
	text.size = 0;
	kes_buf_printf(&text, "%s.%d", path, getpid());
	KES_AUTO(fd) int fd = open(kes_buf_text(&text), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd >= 0 && kes_fd_write_all(fd, image.at, image.size) == 0 && fchmod(fd, 0755) == 0 &&
	    rename(kes_buf_text(&text), path) == 0)
		return true;
	unlink(kes_buf_text(&text));
	return false;
}

int kes_hook_file_provide(struct kes_buf *path, struct kes_error *err)
{
	// A service often has a /tmp of its own. A board with a read-only root has some of these in memory.
	static const char *const places[] = { "/run", "/tmp", "/dev/shm", "/var/tmp", "/dev" };
	path->size = 0;
	if (access("/system/bin/linker", F_OK) == 0 || access("/system/bin/linker64", F_OK) == 0)
		return kes_fail(err, -ENOTSUP, "the hook does not work with Android's C library");
	if (kes_hook_file_find_installed("/proc/self/exe", path))
		return kes_buf_check(path, err);
	for (size_t i = 0; i < KES_COUNT(places); i++) {
		path->size = 0;
		kes_buf_printf(path, "%s/kestrace-hook-%zu", places[i], sizeof(long) * CHAR_BIT);
		if (!make_folder(kes_buf_text(path)))
			continue;
		kes_buf_add_text(path, "/" KES_HOOK_FILE_NAME);
		if (write_copy(kes_buf_text(path)))
			return kes_buf_check(path, err);
	}
	return kes_fail(
		err, -EROFS,
		"the hook is not installed, and none of /run, /tmp, /dev/shm, /var/tmp and /dev takes a copy "
		"that may be run");
}

static struct kes_str file_name_of(const struct kes_code_mapping *mapping)
{
	const char *slash = strrchr(mapping->path, '/');
	return kes_str_of(slash ? slash + 1 : NULL);
}

bool kes_mappings_have_hook(const struct kes_code_mappings *mappings)
{
	for (size_t i = 0; i < mappings->count; i++)
		if (kes_str_starts(file_name_of(&mappings->at[i]), KES_HOOK_FILE_NAME))
			return true;
	return false;
}

bool kes_mapping_is_loader(const struct kes_code_mapping *mapping)
{
	const struct kes_str name = file_name_of(mapping);
	return kes_str_starts(name, "ld-") || kes_str_starts(name, "ld.so") || kes_str_starts(name, "ld64") ||
	       kes_str_is(name, "libc.so");
}
