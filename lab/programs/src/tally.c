/* Counts steps until there is a file named "stop". On SIGUSR1 each rank writes its own restart
   file and exits with 0. On SIGUSR2 it says how many of those it has had. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile sig_atomic_t asked_to_save, asked_to_speak;

static void count(int signal) {
	if (signal == SIGUSR1)
		asked_to_save++;
	else
		asked_to_speak++;
}

int main(int argc, char **argv) {
	struct sigaction action = {.sa_handler = count, .sa_flags = SA_RESTART};
	int rank, spoken = 0, saving = 0, stopping = 0;
	long step = 0;
	char name[32];

	MPI_Init(&argc, &argv);
	sigaction(SIGUSR1, &action, NULL);
	sigaction(SIGUSR2, &action, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	snprintf(name, sizeof name, "restart.%d", rank);
	FILE *file = fopen(name, "r");
	if (file) {
		if (fscanf(file, "%ld", &step) != 1)
			MPI_Abort(MPI_COMM_WORLD, 1);
		fclose(file);
	}
	printf("rank %d begins at step %ld\n", rank, step);

	while (!saving && !stopping) {
		/* It saves only when every rank has been asked to. */
		int mine[2] = {asked_to_save > 0, access("stop", F_OK) == 0}, all[2];
		MPI_Allreduce(mine, all, 2, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
		saving = all[0], stopping = all[1];
		if (spoken < asked_to_speak)
			printf("rank %d has had SIGUSR2 %d times\n", rank, ++spoken);
		step++;
		usleep(20000);
	}
	if (saving) {
		usleep(300000); /* as a real model takes time to write */
		if (!(file = fopen(name, "w")) || fprintf(file, "%ld", step) < 0 || fclose(file) != 0)
			MPI_Abort(MPI_COMM_WORLD, 1);
		printf("rank %d saved, having had SIGUSR1 %d times\n", rank, (int)asked_to_save);
	}
	MPI_Finalize();
	return 0;
}
