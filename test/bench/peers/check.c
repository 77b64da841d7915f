// One run check, for whichever kind is defined: make a semaphore, have a child
// post to it, wait, and remove it. It is what a careful configure script does.
#include <fcntl.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sem.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void) {
#if defined(SYSV)
	int id = semget(IPC_PRIVATE, 1, 0600);
	if (id < 0)
		return 1;
	if (fork() == 0)
		_exit(semop(id, &(struct sembuf){.sem_op = 1}, 1));
	return semop(id, &(struct sembuf){.sem_op = -1}, 1) | semctl(id, 0, IPC_RMID) | (wait(NULL) < 0);
#else
#if defined(NAMED)
	char name[32];
	snprintf(name, sizeof name, "/check%d", (int)getpid());
	sem_t *sem = sem_open(name, O_CREAT | O_EXCL, 0600, 0);
	if (sem == SEM_FAILED || sem_unlink(name))
		return 1;
#else
	sem_t *sem = mmap(NULL, sizeof *sem, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (sem == MAP_FAILED || sem_init(sem, 1, 0))
		return 1;
#endif
	if (fork() == 0)
		_exit(sem_post(sem));
	return sem_wait(sem) | (wait(NULL) < 0);
#endif
}
