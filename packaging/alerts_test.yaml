# For "promtool test rules". The instances a and b are two servers of one lab.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: one server is lost, and the other loses Consul
    interval: 1m
    input_series:
      - {series: 'up{job="lull", instance="a"}', values: 1 0x9}
      - {series: 'up{job="lull", instance="b"}', values: 1 0 1x8}
      - {series: 'lull_consul_up{job="lull", instance="b"}', values: 1x4 0x5}
    alert_rule_test:
      - {alertname: LullServerDown, eval_time: 4m, exp_alerts: []}
      - alertname: LullServerDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, job: lull, instance: a}
            exp_annotations:
              summary: Lull on a does not answer
              description: Run "lull doctor" there. If all is well, the token may have expired; see "sudo lull token list".
      - {alertname: LullConsulUnreachable, eval_time: 6m, exp_alerts: []}
      - alertname: LullConsulUnreachable
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, job: lull, instance: b}
            exp_annotations:
              summary: Lull on b cannot reach Consul
              description: Running jobs go on, but none starts or moves. See "systemctl status lull-consul" on the servers.

  - name: an election is no alarm, but a long one is, once
    interval: 1m
    input_series:
      - {series: 'lull_planner_elected{job="lull", instance="a"}', values: 1 0 1 0x5}
      - {series: 'lull_planner_elected{job="lull", instance="b"}', values: 1 0 1 0x5}
    alert_rule_test:
      - {alertname: LullNoPlanner, eval_time: 4m, exp_alerts: []}
      - alertname: LullNoPlanner
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, job: lull}
            exp_annotations:
              summary: No planner is elected, so no job starts or moves
              description: Run "lull doctor" on a server.

  - name: some desks are off, and then most
    interval: 1m
    input_series:
      - {series: 'lull_hosts{job="lull", instance="a", state="down"}', values: 5x39 15x40}
      - {series: 'lull_hosts{job="lull", instance="a", state="free"}', values: 15x39 5x40}
      - {series: 'lull_hosts{job="lull", instance="b", state="down"}', values: 5x39 15x40}
      - {series: 'lull_hosts{job="lull", instance="b", state="free"}', values: 15x39 5x40}
    alert_rule_test:
      - {alertname: LullMostHostsDown, eval_time: 39m, exp_alerts: []}
      - alertname: LullMostHostsDown
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: warning, job: lull}
            exp_annotations:
              summary: Over half of the hosts are down
              description: '"lull hosts" says when each was last seen. Check the power and the switch.'

  - name: one desk is off for a weekend, and another for good
    interval: 5m
    input_series:
      - {series: 'lull_host_state{job="lull", instance="a", host="desk1", state="down"}', values: 1x800 0x1300}
      - {series: 'lull_host_state{job="lull", instance="a", host="desk1", state="free"}', values: 0x800 1x1300}
      - {series: 'lull_host_state{job="lull", instance="a", host="desk2", state="down"}', values: 1x2100}
    alert_rule_test:
      - {alertname: LullHostLongDown, eval_time: 2d, exp_alerts: []}
      - alertname: LullHostLongDown
        eval_time: 7d1h
        exp_alerts:
          - exp_labels: {severity: info, job: lull, host: desk2}
            exp_annotations:
              summary: "desk2 has been down for a week"
              description: Start it, or take it out with "sudo lull remove desk2".

  - name: a job and an end command wait
    interval: 1m
    input_series:
      - {series: 'lull_longest_wait_seconds{job="lull", instance="a"}', values: 84000+60x90}
      - {series: 'lull_end_command_longest_wait_seconds{job="lull", instance="a"}', values: 0+60x90}
    alert_rule_test:
      - {alertname: LullJobWaitsLong, eval_time: 39m, exp_alerts: []}
      - alertname: LullJobWaitsLong
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, job: lull}
            exp_annotations:
              summary: A job has waited for hosts for over a day
              description: Find it in "lull jobs", and ask "lull why ID".
      - {alertname: LullEndCommandWaits, eval_time: 59m, exp_alerts: []}
      - alertname: LullEndCommandWaits
        eval_time: 62m
        exp_alerts:
          - exp_labels: {severity: warning, job: lull}
            exp_annotations:
              summary: A command given with --on-end has waited for over an hour
              description: Check that a server is not drained, and has the users' accounts and homes.

  - name: roles fail on one desk
    interval: 1m
    input_series:
      - {series: 'lull_host_role_failures{job="lull", instance="a", host="desk1"}', values: 0x70}
      - {series: 'lull_host_role_failures{job="lull", instance="a", host="desk2"}', values: 2x70}
      - {series: 'lull_roles_halted{job="lull", instance="a"}', values: 0x29 1x40}
    alert_rule_test:
      - {alertname: LullRolesFail, eval_time: 30m, exp_alerts: []}
      - alertname: LullRolesFail
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, job: lull, host: desk2}
            exp_annotations:
              summary: Roles fail on desk2
              description: See "sudo lull roles status".
      - {alertname: LullRolesHalted, eval_time: 29m, exp_alerts: []}
      - alertname: LullRolesHalted
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, job: lull}
            exp_annotations:
              summary: The latest roles failed their trial, and are not spreading
              description: Push a fix, or run "sudo lull roles rollback".

  - name: one certificate has 10 days left, and the other 100
    interval: 1m
    input_series:
      - {series: 'lull_agent_certificate_expiry_timestamp_seconds{job="lull", instance="a"}', values: 864000x70}
      - {series: 'lull_agent_certificate_expiry_timestamp_seconds{job="lull", instance="b"}', values: 8640000x70}
    alert_rule_test:
      - alertname: LullCertificateExpires
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, job: lull, instance: a}
            exp_annotations:
              summary: The certificate of a ends within two weeks
              description: It should have been renewed by now. Run "lull doctor" there.
