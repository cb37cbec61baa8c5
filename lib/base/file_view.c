#include "base/file_view.h"

#include <limits.h>
#include <systemd/sd-id128.h>

#include "base/host_name.h"

#define APPLICATION_ID SD_ID128_MAKE(5c, 0e, 91, 7b, d4, 26, 4a, 83, b1, 6f, 38, e2, 07, ad, c9, 54)

uint32_t host_id(void)
{
	/* Containers may have no machine ID, and clones of one image may share theirs. */
	struct {
		sd_id128_t machine;
		char name[HOST_NAME_MAX + 8];
	} host = { 0 };
	sd_id128_get_machine_app_specific(APPLICATION_ID, &host.machine);
	host_name(host.name, sizeof(host.name));
	return (uint32_t)hash_record(&host, sizeof(host)) ?: 1;
}
