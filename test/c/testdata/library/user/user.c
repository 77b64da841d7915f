#include <gate/gate.h>
#include <stdio.h>

int main(void) { return printf("%d in the library, %d in its user\n", (int)gate_size(), (int)sizeof(struct gate)) < 0; }
