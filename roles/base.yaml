description: What every machine of the lab has
vars:
  # The line of a .pub file. Its owner can log in as root.
  admin_key: ""
  # When changes may disturb an idle user who is logged in, such as 01:00-05:00.
  night_window: ""
resources:
  - package: [ca-certificates, less, rsync]

  - ssh_key: admin
    when: vars.admin_key != ""
    user: root
    key: "{{ .vars.admin_key }}"

  - directory: /etc/motd.d
  - file: /etc/motd.d/lull
    template: motd

  - file: /etc/lull/conf.d/50-base.yaml
    template: |
      # Managed by the role "base".
      {{- if .vars.night_window }}
      night_window: {{ .vars.night_window }}
      {{- end }}
    notify: service:lull
  - service: lull
    state: running
    enabled: true
