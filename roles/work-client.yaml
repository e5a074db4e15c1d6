description: Mounts the work directory from the host that the variable work_server names
include: [work]
resources:
  - package: nfs-common
  - mount: "{{ .vars.work_dir }}"
    device: "{{ .vars.work_server }}:{{ .vars.work_dir }}"
    type: nfs
    # With "bg", a desk boots while the server is off, and mounts when that is back.
    options: [hard, bg, nosuid, nodev, _netdev]
    require: package:nfs-common
