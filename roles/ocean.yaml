description: Compilers and libraries for the ocean model
include: [mpi]
resources:
  - package: [gfortran, libnetcdff-dev, netcdf-bin]
