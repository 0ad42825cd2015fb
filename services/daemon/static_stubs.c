/* What static_omissions.cmake puts in place of library functions that are called, but have nothing to do. */
#include <errno.h>
#include <stddef.h>
#include <stdint.h>

const char *kes_stub_translate(const char *domain, const char *text);
void *kes_stub_null(void);
intptr_t kes_stub_unsupported(void);

const char *kes_stub_translate(const char *domain __attribute__((unused)), const char *text)
{
	return text;
}

void *kes_stub_null(void)
{
	return NULL;
}

intptr_t kes_stub_unsupported(void)
{
	errno = ENOTSUP;
	return -1;
}
