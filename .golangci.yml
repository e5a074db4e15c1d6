version: "2"

run:
  build-tags: [system, slow]

linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, revive, unconvert]
  exclusions:
    presets: [std-error-handling]
  settings:
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,*testing.B,testing.TB"}]
        - name: error-return
        - name: range-val-address
        - name: unreachable-code
        - name: waitgroup-by-value

    # The direction of imports. A file must pass every rule that matches it. In a "lax" rule an
    # import is refused if its longest match is under "deny". Tests may import what they need.
    depguard:
      rules:
        consul:
          list-mode: lax
          files: ["!${base-path}/catalog/**", "!$test"]
          deny: [{pkg: github.com/hashicorp/consul, desc: only catalog talks to Consul}]
        consul-server:
          list-mode: lax
          files: [$all]
          allow: [github.com/hashicorp/consul/api]
          deny: [{pkg: github.com/hashicorp/consul, desc: Consul is a separate program}]
        no-io:
          list-mode: lax
          files: ["${base-path}/model/**", "${base-path}/schedule/**", "!$test"]
          allow: [net/netip, net/url]
          deny:
            - {pkg: os, desc: this package does no I/O}
            - {pkg: net, desc: this package does no I/O}
            - {pkg: syscall, desc: this package does no I/O}
            - {pkg: log, desc: this package does no I/O}
            - {pkg: io/ioutil, desc: this package does no I/O}
            - {pkg: crypto/rand, desc: this package does no I/O}
            - {pkg: golang.org/x/sys, desc: this package does no I/O}
        model:
          list-mode: lax
          files: ["${base-path}/model/**", "!$test"]
          allow: [lull/model]
          deny: &other-packages [{pkg: lull/, desc: against the direction of imports}]
        schedule:
          list-mode: lax
          files: ["${base-path}/schedule/**", "!$test"]
          allow: [lull/model, lull/schedule]
          deny: *other-packages
        batch:
          list-mode: lax
          files: ["${base-path}/batch/**", "!$test"]
          allow: [lull/model, lull/batch, lull/api]
          deny: *other-packages
        api:
          list-mode: lax
          files: ["${base-path}/api/**", "!$test"]
          allow: [lull/model, lull/api]
          deny: *other-packages
        host:
          list-mode: lax
          files: ["${base-path}/host/**", "!$test"]
          allow: [lull/model, lull/host]
          deny: *other-packages
        converge:
          list-mode: lax
          files: ["${base-path}/converge/**", "!$test"]
          allow: [lull/model, lull/converge]
          deny: *other-packages
        catalog:
          list-mode: lax
          files: ["${base-path}/catalog/**", "!$test"]
          allow: [lull/model, lull/catalog]
          deny: *other-packages
        blob:
          list-mode: lax
          files: ["${base-path}/blob/**", "!$test"]
          allow: [lull/model, lull/blob]
          deny: *other-packages
        cluster:
          list-mode: lax
          files: ["${base-path}/cluster/**", "!$test"]
          allow: [lull/model, lull/cluster, lull/catalog]
          deny: *other-packages
        migrate:
          list-mode: lax
          files: ["${base-path}/migrate/**", "!$test"]
          allow: [lull/model, lull/migrate, lull/blob]
          deny: *other-packages
        agent-planner:
          list-mode: lax
          files: ["${base-path}/agent/planner/**", "!$test"]
          allow: [lull/model, lull/agent/planner, lull/schedule, lull/catalog]
          deny: *other-packages
        agent-runner:
          list-mode: lax
          files: ["${base-path}/agent/runner/**", "!$test"]
          allow: [lull/model, lull/agent/runner, lull/migrate, lull/catalog, lull/blob]
          deny: *other-packages
        agent-rollout:
          list-mode: lax
          files: ["${base-path}/agent/rollout/**", "!$test"]
          allow: [lull/model, lull/agent/rollout, lull/converge, lull/catalog, lull/blob]
          deny: *other-packages
        agent-farm:
          list-mode: lax
          files: ["${base-path}/agent/farm/**", "!$test"]
          allow: [lull/model, lull/agent/farm, lull/catalog]
          deny: *other-packages
        agent-checkup:
          list-mode: lax
          files: ["${base-path}/agent/checkup/**", "!$test"]
          allow: [lull/model, lull/agent/checkup, lull/host, lull/migrate]
          deny: *other-packages
        agent-waking:
          list-mode: lax
          files: ["${base-path}/agent/waking/**", "!$test"]
          allow: [lull/model, lull/agent/waking, lull/api, lull/catalog, lull/host, lull/schedule]
          deny: *other-packages
        agent-server:
          list-mode: lax
          files: ["${base-path}/agent/server/**", "!$test"]
          allow: [lull/model, lull/agent/server, lull/api, lull/schedule, lull/catalog, lull/blob]
          deny: *other-packages
        lulld:
          list-mode: lax
          files: ["${base-path}/cmd/lulld/**", "!$test"]
          allow: [lull/model, lull/agent$]
          deny: *other-packages
        lull-pod:
          list-mode: lax
          files: ["${base-path}/cmd/lull-pod/**", "!$test"]
          allow: [lull/model, lull/migrate/podinit]
          deny: *other-packages
        lull-worker:
          list-mode: lax
          files: ["${base-path}/cmd/lull-worker/**", "!$test"]
          allow: [lull/model, lull/api]
          deny: *other-packages
        compat:
          list-mode: lax
          files: ["${base-path}/cmd/lull-compat/**", "${base-path}/drmaa/**", "!$test"]
          allow: [lull/model, lull/api, lull/batch, lull/drmaa]
          deny: *other-packages
        lab:
          list-mode: lax
          files: ["${base-path}/lab/**", "${base-path}/cmd/lull-lab/**", "!$test"]
          allow: [lull/model, lull/lab, lull/api]
          deny: *other-packages
        agent:
          list-mode: lax
          files: ["${base-path}/agent/*.go", "!$test"]
          allow: [lull/model, lull/agent, lull/schedule, lull/batch, lull/api, lull/host, lull/converge, lull/catalog, lull/cluster, lull/blob, lull/migrate]
          deny: *other-packages
        lull:
          list-mode: lax
          files: ["${base-path}/cmd/lull/**", "!**/*_linux.go", "!$test"]
          allow: [lull/model, lull/api, lull/batch]
          deny: *other-packages
        lull-linux:
          list-mode: lax
          files: ["${base-path}/cmd/lull/*_linux.go", "!$test"]
          allow: [lull/model, lull/api, lull/batch, lull/converge, lull/cluster, lull/host]
          deny: *other-packages

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
