#include <gate/gate.h>
#include <stdio.h>

int main(void) {
	printf("%d in the library, %d in its user\n", (int)gate_size(), (int)sizeof(struct gate));
	printf("passed through %s\n", gate_pass("gate.sem"));
	return 0;
}
