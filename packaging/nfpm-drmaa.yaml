# The third Debian package. It needs no agent beside it, since a token can name a cluster elsewhere.
name: lull-drmaa
version: ${VERSION}
version_schema: none
arch: ${ARCH}
section: libs
priority: optional
maintainer: The Lull project <lull@localhost>
description: |
  DRMAA 1.0 library and header for Lull
  Lets programs that speak DRMAA, such as those that use python3-drmaa, submit
  jobs to a Lull cluster, control them and wait for them.
depends: ["libc6 (>= 2.34)"]
suggests: [lull]
# python3-drmaa depends on the first by name and recommends the second, though any libdrmaa serves it.
provides: [gridengine-drmaa-dev, gridengine-drmaa1.0]
# Its drmaa.h has the same path.
conflicts: [gridengine-drmaa-dev]
deb:
  compression: zstd
  triggers:
    activate_noawait: [ldconfig]

contents:
  - {src: "${BIN}/libdrmaa.so.1", dst: "/usr/lib/${MULTIARCH}/libdrmaa.so.1", expand: true, file_info: &file {mode: 0644}}
  - {src: "${BIN}/lull-drmaa/libdrmaa-core.so", dst: "/usr/lib/${MULTIARCH}/lull-drmaa/libdrmaa-core.so", expand: true, file_info: *file}
  - {src: libdrmaa.so.1, dst: "/usr/lib/${MULTIARCH}/libdrmaa.so", expand: true, type: symlink}
  # A program that was linked with Grid Engine's library asks for this name.
  - {src: libdrmaa.so.1, dst: "/usr/lib/${MULTIARCH}/libdrmaa.so.1.0", expand: true, type: symlink}
  - {src: drmaa/drmaa.h, dst: /usr/include/drmaa.h, file_info: *file}
