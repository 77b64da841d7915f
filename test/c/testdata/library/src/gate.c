#include "gate.h"

#include "sema.h"

size_t gate_size(void) { return sizeof(struct gate); }

const char *gate_pass(const char *path) {
	semaconf_set *set;
	struct semaconf_identity identity;

	if (semaconf_create(&set, path, 1, 0, 0) || semaconf_post(set, 0) || semaconf_trywait(set, 0) ||
	    semaconf_identify(set, 0, &identity) || semaconf_close(set) || semaconf_remove(path))
		return semaconf_error();
	return identity.kind;
}
