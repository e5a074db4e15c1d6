description: What the server and the clients of the shared work directory have in common
include: [base]
vars:
  work_dir: /srv/work
resources:
  - file: /etc/lull/conf.d/60-work.yaml
    template: |
      # Managed by the role "work".
      shared_dirs: [/home, {{ .vars.work_dir }}]
    notify: service:lull
