# The Debian package. "make deb" runs nfpm on this from the top of the checkout, and sets the variables.
name: lull
version: ${VERSION}
version_schema: none
arch: ${ARCH}
section: admin
priority: optional
maintainer: The Lull project <lull@localhost>
description: |
  runs jobs on idle desktops, and moves them when someone sits down
  Lull turns a lab of desktops into a cluster that the people at the desks never
  notice. When a person arrives, the job's share of that machine freezes at once
  and carries on at another, with no change to the program.
depends: [systemd, dbus, libpam-systemd, criu, slirp4netns (>= 1.2.0), tar, passwd, mount]
recommends: [ipmitool]
deb:
  compression: zstd

contents:
  - {src: "${BIN}/lull", dst: /usr/bin/lull, expand: true, file_info: &program {mode: 0755}}
  - {src: "${BIN}/lulld", dst: /usr/sbin/lulld, expand: true, file_info: *program}
  - {src: "${BIN}/lull-pod", dst: /usr/libexec/lull/lull-pod, expand: true, file_info: *program}
  - {src: "${BIN}/lull-worker", dst: /usr/libexec/lull/lull-worker, expand: true, file_info: *program}
  - {src: packaging/lull.yaml, dst: /etc/lull/lull.yaml, type: config, file_info: &text {mode: 0644}}
  - {dst: /etc/lull/conf.d, type: dir, file_info: {mode: 0755}}
  - {src: packaging/lull.service, dst: /usr/lib/systemd/system/lull.service, file_info: *text}
  - {src: packaging/lull-consul.service, dst: /usr/lib/systemd/system/lull-consul.service, file_info: *text}
  - {src: packaging/lull.slice, dst: /usr/lib/systemd/system/lull.slice, file_info: *text}
  - {src: packaging/sysusers.conf, dst: /usr/lib/sysusers.d/lull.conf, file_info: *text}
  - {src: "${BIN}/*.schema.json", dst: /usr/share/lull/, expand: true, file_info: *text}
  - {src: roles/*.yaml, dst: /usr/share/lull/roles/, file_info: *text}
  - {src: roles/files/*, dst: /usr/share/lull/roles/files/, file_info: *text}

scripts:
  postinstall: packaging/scripts/postinst
  preremove: packaging/scripts/prerm
  postremove: packaging/scripts/postrm
