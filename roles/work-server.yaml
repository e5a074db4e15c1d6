description: Shares the work directory over NFS with the variable work_network, as in 192.168.1.0/24
include: [work]
resources:
  - directory: "{{ .vars.work_dir }}"
    mode: 1777
  - package: nfs-kernel-server
  - directory: /etc/exports.d
  - file: /etc/exports.d/lull-work.exports
    template: |
      {{ .vars.work_dir }} {{ .vars.work_network }}(rw,sync,root_squash,no_subtree_check)
    require: "directory:{{ .vars.work_dir }}"
  - service: nfs-server
    state: running
    enabled: true
    reload: true
    require: package:nfs-kernel-server
    subscribe: file:/etc/exports.d/lull-work.exports
