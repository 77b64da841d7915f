// Waits on the first semaphore that its arguments describe, and posts to the second.
#include <fcntl.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sem.h>

// change waits if by is -1 and posts if it is 1. It returns 0 on success.
static int change(const char *identity, int by) {
	int id, index, path;
	long offset;
	sem_t *sem = SEM_FAILED;

	if (sscanf(identity, "sysv:%d:%d", &id, &index) == 2) {
		// Not SEM_UNDO, which would take the post back when this program exits.
		struct sembuf op = {.sem_num = index, .sem_op = by};
		return semop(id, &op, 1);
	}
	if (strncmp(identity, "named:", 6) == 0) {
		sem = sem_open(identity + 6, 0);
	} else if (sscanf(identity, "unnamed:%ld:%n", &offset, &path) == 1) {
		char *file = mmap(NULL, offset + sizeof(sem_t), PROT_READ | PROT_WRITE, MAP_SHARED, open(identity + path, O_RDWR), 0);
		if (file != MAP_FAILED)
			sem = (sem_t *)(file + offset);
	}
	if (sem == SEM_FAILED)
		return -1;
	return by < 0 ? sem_wait(sem) : sem_post(sem);
}

int main(int argc, char **argv) {
	if (argc != 3 || change(argv[1], -1) != 0 || puts("C was woken") < 0 || change(argv[2], 1) != 0) {
		perror("peer");
		return 1;
	}
	return 0;
}
