description: Open MPI, and what it takes to build C programs for it
include: [base]
resources:
  - package: [gcc, libc6-dev, make, openmpi-bin, libopenmpi-dev]
