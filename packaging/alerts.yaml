# Example alerts for Prometheus. They expect the scrape job to be named lull, and work with one server or several.
# Desks that are off are normal, so no single desk raises an alert by being down.
groups:
  - name: lull
    rules:
      - alert: LullServerDown
        expr: up{job="lull"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Lull on {{ $labels.instance }} does not answer
          description: Run "lull doctor" there. If all is well, the token may have expired; see "sudo lull token list".

      - alert: LullConsulUnreachable
        expr: lull_consul_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Lull on {{ $labels.instance }} cannot reach Consul
          description: Running jobs go on, but none starts or moves. See "systemctl status lull-consul" on the servers.

      - alert: LullNoPlanner
        expr: max by (job) (lull_planner_elected) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No planner is elected, so no job starts or moves
          description: Run "lull doctor" on a server.

      - alert: LullMostHostsDown
        expr: max by (job) (sum by (job, instance) (lull_hosts{state="down"}) / sum by (job, instance) (lull_hosts)) > 0.5
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Over half of the hosts are down
          description: '"lull hosts" says when each was last seen. Check the power and the switch.'

      - alert: LullHostLongDown
        expr: min by (job, host) (lull_host_state{state="down"}) == 1
        for: 7d
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.host }} has been down for a week"
          description: Start it, or take it out with "sudo lull remove {{ $labels.host }}".

      - alert: LullJobWaitsLong
        expr: max by (job) (lull_longest_wait_seconds) > 24 * 3600
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: A job has waited for hosts for over a day
          description: Find it in "lull jobs", and ask "lull why ID".

      - alert: LullEndCommandWaits
        expr: max by (job) (lull_end_command_longest_wait_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: A command given with --on-end has waited for over an hour
          description: Check that a server is not drained, and has the users' accounts and homes.

      - alert: LullRolesFail
        expr: max by (job, host) (lull_host_role_failures) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Roles fail on {{ $labels.host }}
          description: See "sudo lull roles status".

      - alert: LullRolesHalted
        expr: max by (job) (lull_roles_halted) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The latest roles failed their trial, and are not spreading
          description: Push a fix, or run "sudo lull roles rollback".

      - alert: LullCertificateExpires
        expr: lull_agent_certificate_expiry_timestamp_seconds - time() < 14 * 24 * 3600
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The certificate of {{ $labels.instance }} ends within two weeks
          description: It should have been renewed by now. Run "lull doctor" there.
