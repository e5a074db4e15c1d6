/* Two ranks exchange their first messages while the second one's MPI daemon is stopped. */
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, heard;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1 && (kill(getppid(), SIGSTOP) != 0 || mkdir("stopped", 0700) != 0))
        MPI_Abort(MPI_COMM_WORLD, 1);
    while (access("stopped", F_OK) != 0)
        usleep(1000);
    MPI_Sendrecv(&rank, 1, MPI_INT, 1 - rank, 0, &heard, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        kill(getppid(), SIGCONT);
    printf("rank %d heard %d\n", rank, heard);
    return MPI_Finalize();
}
