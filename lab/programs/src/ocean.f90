! ocean [ROUNDS]
!
! Stirs a tracer on a ring, with MPI between stretches. After each round it appends a record to
! history.nc, which it holds open, and writes restart.nc anew. Both are NetCDF-4.
! Without ROUNDS it goes on until the file "stop" exists.
program ocean
  use, intrinsic :: iso_fortran_env, only: error_unit, int64, output_unit, real64
  use mpi_f08
  use netcdf
  implicit none (type, external)

  integer, parameter :: cells = 128, steps = 20
  real(real64) :: tracer(0:cells)
  real(real64), allocatable :: whole(:)
  character(len=16) :: argument
  integer :: rank, ranks, round, rounds, step, i, history, history_tracer
  logical :: finished

  call get_command_argument(1, argument)
  rounds = 0
  if (argument /= '') read (argument, *) rounds
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  allocate (whole(cells*ranks))
  tracer = [(0.5_real64 + 0.4_real64*sin(real(i + rank*cells, real64)), i=0, cells)]
  if (rank == 0) call create('history.nc', history, history_tracer)

  round = 0
  finished = .false.
  do while (.not. finished)
    round = round + 1
    do step = 1, steps
      call advance()
    end do
    call MPI_Gather(tracer(1:), cells, MPI_REAL8, whole, cells, MPI_REAL8, 0, MPI_COMM_WORLD)
    if (rank == 0) then
      call check(nf90_put_var(history, history_tracer, whole, start=[1, round]))
      ! In between, the newest records are only in HDF5's cache.
      if (modulo(round, 7) == 0) call check(nf90_sync(history))
      call write_restart()
      write (output_unit, '(a, i0, a, z16.16)') 'round ', round, ' checksum ', transfer(sum(whole), 0_int64)
      flush (output_unit)
      finished = round == rounds
      if (rounds == 0) inquire (file='stop', exist=finished)
    end if
    call MPI_Bcast(finished, 1, MPI_LOGICAL, 0, MPI_COMM_WORLD)
  end do
  if (rank == 0) call check(nf90_close(history))
  call MPI_Finalize()

contains

  ! The map is chaotic, so the smallest fault grows.
  subroutine advance()
    call MPI_Sendrecv(tracer(cells), 1, MPI_REAL8, modulo(rank + 1, ranks), 0, &
                      tracer(0), 1, MPI_REAL8, modulo(rank - 1, ranks), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    tracer = 3.99_real64*tracer*(1 - tracer)
    tracer(1:) = 0.95_real64*tracer(1:) + 0.05_real64*tracer(:cells - 1)
  end subroutine advance

  subroutine create(path, file, variable)
    character(len=*), intent(in) :: path
    integer, intent(out) :: file, variable
    integer :: x, time
    call check(nf90_create(path, ior(nf90_netcdf4, nf90_clobber), file))
    call check(nf90_def_dim(file, 'x', size(whole), x))
    call check(nf90_def_dim(file, 'time', nf90_unlimited, time))
    call check(nf90_def_var(file, 'tracer', nf90_double, [x, time], variable))
    call check(nf90_enddef(file))
  end subroutine create

  subroutine write_restart()
    integer :: file, variable
    call create('restart.nc', file, variable)
    call check(nf90_put_var(file, variable, whole))
    call check(nf90_close(file))
  end subroutine write_restart

  subroutine check(status)
    integer, intent(in) :: status
    if (status == nf90_noerr) return
    write (error_unit, '(a)') trim(nf90_strerror(status))
    call MPI_Abort(MPI_COMM_WORLD, 1)
  end subroutine check

end program ocean
