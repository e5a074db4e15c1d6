! shallow [FILE]
!
! Shallow water on a periodic grid, with MPI between strips and OpenMP within them. It prints and
! records its starts as wave.c does, and repeats its run until FILE exists.
program shallow
  use, intrinsic :: iso_fortran_env, only: int64, output_unit, real64
  use mpi_f08
  use omp_lib, only: omp_get_max_threads
  implicit none (type, external)

  integer, parameter :: nx = 1024, ny = 128, steps = 100
  real(real64), parameter :: courant = 0.4_real64
  real(real64), allocatable :: height(:, :), u(:, :), v(:, :)
  character(len=4096) :: until
  integer :: rank, ranks, provided, round, step, starts
  integer(int64) :: own, total
  logical :: finished

  call get_command_argument(1, until)
  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  allocate (height(nx, 0:ny + 1), u(nx, 0:ny + 1), v(nx, 0:ny + 1))

  ! Fortran's append is a seek, so the ranks take turns.
  do step = 0, ranks - 1
    if (step == rank) then
      open (newunit=starts, file='starts', position='append', action='write')
      write (starts, '(a, i0)') 'rank ', rank
      close (starts)
    end if
    call MPI_Barrier(MPI_COMM_WORLD)
  end do
  if (rank == 0) write (output_unit, '(a, i0)') 'threads ', omp_get_max_threads()

  round = 0
  finished = .false.
  do while (.not. finished)
    round = round + 1
    call disturb()
    do step = 1, steps
      call advance()
    end do
    own = checksum()
    call MPI_Allreduce(own, total, 1, MPI_INTEGER8, MPI_BXOR, MPI_COMM_WORLD)
    if (rank == 0) then
      write (output_unit, '(a, i0, a, z16.16)') 'round ', round, ' checksum ', total
      flush (output_unit)
      finished = .true.
      if (until /= '') inquire (file=until, exist=finished)
    end if
    call MPI_Bcast(finished, 1, MPI_LOGICAL, 0, MPI_COMM_WORLD)
  end do
  call MPI_Finalize()

contains

  subroutine disturb()
    integer :: i, j
    do concurrent(j=0:ny + 1, i=1:nx)
      height(i, j) = sin(real(i*(j + rank*ny), real64))
    end do
    u = 0
    v = 0
  end subroutine disturb

  subroutine advance()
    integer :: i, j
    call MPI_Sendrecv(height(:, 1), nx, MPI_REAL8, modulo(rank - 1, ranks), 0, &
                      height(:, ny + 1), nx, MPI_REAL8, modulo(rank + 1, ranks), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    !$omp parallel do private(i)
    do j = 1, ny
      do i = 1, nx
        u(i, j) = u(i, j) - courant*(height(modulo(i, nx) + 1, j) - height(i, j))
        v(i, j) = v(i, j) - courant*(height(i, j + 1) - height(i, j))
      end do
    end do
    call MPI_Sendrecv(v(:, ny), nx, MPI_REAL8, modulo(rank + 1, ranks), 1, &
                      v(:, 0), nx, MPI_REAL8, modulo(rank - 1, ranks), 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    !$omp parallel do private(i)
    do j = 1, ny
      do i = 1, nx
        height(i, j) = height(i, j) - courant*(u(i, j) - u(modulo(i - 2, nx) + 1, j) + v(i, j) - v(i, j - 1))
      end do
    end do
  end subroutine advance

  integer(int64) function checksum() result(hash)
    integer :: i, j
    hash = rank
    do j = 1, ny
      do i = 1, nx
        hash = ieor(ishftc(hash, 7), transfer(height(i, j), hash))
      end do
    end do
  end function checksum

end program shallow
