#include "gate.h"

size_t gate_size(void) { return sizeof(struct gate); }
