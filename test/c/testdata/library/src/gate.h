/* The size of a gate depends on the kind, so a library and its user must agree on that. */
#include "semaphores.h"

#include <stddef.h>

#ifdef USE_SYSV_SEMAPHORES
struct gate { int id; };
#else
#include <semaphore.h>
struct gate { sem_t sem; };
#endif

size_t gate_size(void);

/* Passes a count through a new set at path. Returns the kind of the set, or what went wrong. */
const char *gate_pass(const char *path);
