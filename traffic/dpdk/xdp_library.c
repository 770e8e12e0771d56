#include "traffic/dpdk/xdp_library.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static void silence(const char *library, const char *set_print_name)
{
    void *loaded = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    if (!loaded)
        return;
    void *(*set_print)(void *print) = NULL;
    const void *symbol = dlsym(loaded, set_print_name);
    memcpy((void *)&set_print, (const void *)&symbol, sizeof(set_print));
    if (set_print)
        set_print(NULL);
    dlclose(loaded);
}

void xdp_library_tame(bool verbose)
{
    setenv("LIBXDP_SKIP_DISPATCHER", "1", 0);
    if (verbose)
        return;
    silence("libxdp.so.1", "libxdp_set_print");
    silence("libbpf.so.1", "libbpf_set_print");
}
