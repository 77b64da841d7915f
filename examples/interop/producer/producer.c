// Copies standard input into a ring buffer in shared memory, for one consumer.
#include <fcntl.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define SLOTS 16

struct slot {
	uint32_t length; // 0 marks the end of the input
	char data[252];
};

struct ring {
	sem_t empty; // slots that the producer may fill
	sem_t full;  // slots that the consumer may read
	struct slot slots[SLOTS];
};

static const char *name;

static void check(int ok, const char *what) {
	if (!ok) {
		perror(what);
		shm_unlink(name);
		exit(1);
	}
}

int main(int argc, char **argv) {
	if (argc != 2) {
		fputs("usage: producer /NAME < FILE\n", stderr);
		return 2;
	}
	name = argv[1];
	int fd = shm_open(name, O_RDWR | O_CREAT | O_EXCL, 0600);
	if (fd < 0) {
		perror(name);
		return 1;
	}
	check(ftruncate(fd, sizeof(struct ring)) == 0, "ftruncate");
	struct ring *ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	check(ring != MAP_FAILED, "mmap");
	check(sem_init(&ring->empty, 1, SLOTS) == 0 && sem_init(&ring->full, 1, 0) == 0, "sem_init");
	puts("ready");
	fflush(stdout);

	ssize_t length = 1;
	for (int i = 0; length > 0; i = (i + 1) % SLOTS) {
		check(sem_wait(&ring->empty) == 0, "sem_wait");
		length = read(STDIN_FILENO, ring->slots[i].data, sizeof ring->slots[i].data);
		check(length >= 0, "read");
		ring->slots[i].length = length;
		check(sem_post(&ring->full) == 0, "sem_post");
	}

	// The name must last until a consumer has come and read everything.
	for (int i = 0; i < SLOTS; i++)
		check(sem_wait(&ring->empty) == 0, "sem_wait");
	check(shm_unlink(name) == 0, "shm_unlink");
	return 0;
}
