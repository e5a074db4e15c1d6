# The second Debian package. It is apart so that Lull can share a machine with another batch system.
name: lull-compat
version: ${VERSION}
version_schema: none
arch: ${ARCH}
section: admin
priority: optional
maintainer: The Lull project <lull@localhost>
description: |
  qsub, qstat and their family for Lull
  The commands of Torque, PBS Pro and Grid Engine, with the flags and output that
  scripts parse, as a way to use a Lull cluster.
depends: ["lull (>= ${VERSION})"]
conflicts: [gridengine-client, slurm-wlm-torque, torque-client, torque-client-x11]
deb:
  compression: zstd

contents:
  - {src: "${BIN}/lull-compat", dst: /usr/libexec/lull/lull-compat, expand: true, file_info: {mode: 0755}}
  - {src: ../libexec/lull/lull-compat, dst: /usr/bin/pbsnodes, type: symlink}
  - {src: ../libexec/lull/lull-compat, dst: /usr/bin/qalter, type: symlink}
  - {src: ../libexec/lull/lull-compat, dst: /usr/bin/qdel, type: symlink}
  - {src: ../libexec/lull/lull-compat, dst: /usr/bin/qhold, type: symlink}
  - {src: ../libexec/lull/lull-compat, dst: /usr/bin/qhost, type: symlink}
  - {src: ../libexec/lull/lull-compat, dst: /usr/bin/qrls, type: symlink}
  - {src: ../libexec/lull/lull-compat, dst: /usr/bin/qsig, type: symlink}
  - {src: ../libexec/lull/lull-compat, dst: /usr/bin/qstat, type: symlink}
  - {src: ../libexec/lull/lull-compat, dst: /usr/bin/qsub, type: symlink}
