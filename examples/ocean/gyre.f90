! gyre YEARS
!
! Wind spins up a layer of water in a square basin, on a rotating planet, until a current like the
! Gulf Stream runs along its western wall. The equations are the linear shallow-water ones, on a
! C grid. Each rank has a band of rows. Each year adds the layer's thickness to gyre.nc.
program gyre
  use, intrinsic :: iso_fortran_env, only: error_unit, output_unit, real64
  use mpi_f08
  use netcdf
  implicit none (type, external)

  integer, parameter :: cells = 96, steps_a_year = 8760
  real(real64), parameter :: pi = acos(-1.0_real64), dx = 20e3_real64, dt = 3600, depth = 500
  ! Gravity is reduced, since the layer floats on water that is only a little denser.
  real(real64), parameter :: gravity = 0.02_real64, f0 = 5e-5_real64, beta = 2e-11_real64
  real(real64), parameter :: drag = 1e-6_real64, wind = 1e-4_real64
  ! u is on each cell's east face, and v on its north face.
  real(real64), allocatable, dimension(:, :) :: h, u, v
  real(real64) :: whole(cells, cells)
  character(len=16) :: argument
  integer :: rank, ranks, rows, years, year, step, file, thickness, trouble

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call get_command_argument(1, argument)
  read (argument, *, iostat=trouble) years
  if (trouble /= 0) call fail('give the number of years, as in "gyre 3"')
  if (modulo(cells, ranks) /= 0) call fail('give a number of ranks that divides 96')
  rows = cells/ranks
  allocate (h(0:cells, 0:rows + 1), u(0:cells, 0:rows + 1), v(0:cells, 0:rows + 1), source=0.0_real64)
  if (rank == 0) call create()

  do year = 1, years
    do step = 1, steps_a_year
      call advance()
    end do
    call MPI_Gather(h(1:, 1:rows), cells*rows, MPI_REAL8, whole, cells*rows, MPI_REAL8, 0, MPI_COMM_WORLD)
    if (rank == 0) call report()
  end do
  if (rank == 0) call check(nf90_close(file))
  call MPI_Finalize()

contains

  subroutine advance()
    integer :: j
    real(real64) :: y
    !$omp parallel do private(y)
    do j = 1, rows
      y = (rank*rows + j - 0.5_real64)*dx
      h(1:, j) = h(1:, j) - dt*depth/dx*(u(1:, j) - u(:cells - 1, j) + v(1:, j) - v(1:, j - 1))
      u(1:cells - 1, j) = (1 - dt*drag)*u(1:cells - 1, j) + dt*( &
                          (f0 + beta*y)/4*(v(1:cells - 1, j) + v(2:, j) + v(1:cells - 1, j - 1) + v(2:, j - 1)) &
                          - gravity/dx*(h(2:, j) - h(1:cells - 1, j)) - wind/depth*cos(pi*y/(cells*dx)))
    end do
    call pass(h(:, 1), h(:, rows + 1), -1)
    call pass(u(:, 1), u(:, rows + 1), -1)
    !$omp parallel do private(y)
    do j = 1, min(rows, cells - 1 - rank*rows)
      y = (rank*rows + j)*dx
      v(1:, j) = (1 - dt*drag)*v(1:, j) - dt*( &
                 (f0 + beta*y)/4*(u(1:, j) + u(:cells - 1, j) + u(1:, j + 1) + u(:cells - 1, j + 1)) &
                 + gravity/dx*(h(1:, j + 1) - h(1:, j)))
    end do
    call pass(v(:, rows), v(:, 0), +1)
  end subroutine advance

  ! Every rank sends a row to its neighbour in one direction, and gets one from the other side.
  subroutine pass(sent, received, direction)
    real(real64), intent(in), contiguous :: sent(:)
    real(real64), intent(inout), contiguous :: received(:)
    integer, intent(in) :: direction
    call MPI_Sendrecv(sent, size(sent), MPI_REAL8, neighbour(direction), 0, &
                      received, size(received), MPI_REAL8, neighbour(-direction), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  end subroutine pass

  integer function neighbour(direction)
    integer, intent(in) :: direction
    neighbour = rank + direction
    if (neighbour < 0 .or. neighbour == ranks) neighbour = MPI_PROC_NULL
  end function neighbour

  subroutine create()
    integer :: x, y, time
    call check(nf90_create('gyre.nc', ior(nf90_netcdf4, nf90_clobber), file))
    call check(nf90_def_dim(file, 'x', cells, x))
    call check(nf90_def_dim(file, 'y', cells, y))
    call check(nf90_def_dim(file, 'year', nf90_unlimited, time))
    call check(nf90_def_var(file, 'thickness', nf90_double, [x, y, time], thickness))
    call check(nf90_put_att(file, thickness, 'units', 'm'))
    call check(nf90_enddef(file))
  end subroutine create

  ! The current's strength follows from how far the layer thickens across it, at the middle latitude.
  subroutine report()
    real(real64) :: rise
    call check(nf90_put_var(file, thickness, depth + whole, start=[1, 1, year]))
    rise = maxval(whole(:, cells/2)) - whole(1, cells/2)
    write (output_unit, '(a, i0, a, f0.2, a)') 'year ', year, ': the western current carries ', &
      gravity*depth*rise/(f0 + beta*cells*dx/2)/1e6_real64, ' Sv'
    flush (output_unit)
  end subroutine report

  subroutine check(status)
    integer, intent(in) :: status
    if (status /= nf90_noerr) call fail('cannot write gyre.nc: '//trim(nf90_strerror(status)))
  end subroutine check

  subroutine fail(reason)
    character(len=*), intent(in) :: reason
    write (error_unit, '(2a)') 'gyre: ', reason
    call MPI_Abort(MPI_COMM_WORLD, 1)
  end subroutine fail

end program gyre
