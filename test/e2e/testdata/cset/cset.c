/*
 * Uses sema.h as a user's program would: cset PATH STEP... A step is create=LEN,
 * share=LEN, open, remove, identify, post=I, wait=I, drain=I, or hold, which says
 * "holding" and keeps the set open until the input ends.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "sema.h"

static semaconf_set *set;

static int identify(void) {
	struct semaconf_identity id;
	int i;

	for (i = 0; i < semaconf_len(set); i++) {
		if (semaconf_identify(set, i, &id) != 0)
			return -1;
		if (id.key)
			printf("0x%08lx:%d", id.key, id.number);
		else if (id.offset)
			printf("%ld", id.offset);
		else
			printf("%s", id.name);
		putchar(i + 1 < semaconf_len(set) ? ' ' : '\n');
	}
	return 0;
}

static int take_step(const char *path, const char *step) {
	int n = 0;

	if (sscanf(step, "create=%d", &n) == 1)
		return semaconf_create(&set, path, n, 0, 0);
	if (sscanf(step, "share=%d", &n) == 1)
		return semaconf_create(&set, path, n, 0, 0666);
	if (sscanf(step, "post=%d", &n) == 1)
		return semaconf_post(set, n);
	if (sscanf(step, "wait=%d", &n) == 1)
		return semaconf_timedwait(set, n, 30000);
	if (sscanf(step, "drain=%d", &n) == 1) {
		int count = 0;

		while (semaconf_trywait(set, n) == 0)
			count++;
		printf("%d\n", count);
		return 0;
	}
	if (strcmp(step, "open") == 0)
		return semaconf_open(&set, path);
	if (strcmp(step, "remove") == 0)
		return semaconf_remove(path);
	if (strcmp(step, "identify") == 0)
		return identify();
	if (strcmp(step, "hold") != 0)
		abort();
	puts("holding");
	fflush(stdout);
	while (getchar() != EOF)
		continue;
	return 0;
}

int main(int argc, char **argv) {
	int i;

	for (i = 2; i < argc; i++) {
		if (take_step(argv[1], argv[i]) != 0) {
			fprintf(stderr, "%s: %s\n", argv[i], semaconf_error());
			return 1;
		}
		fflush(stdout);
	}
	return 0;
}
