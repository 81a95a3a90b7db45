version: "2"

formatters:
  enable: [gofmt, goimports, golines]
  settings:
    goimports:
      local-prefixes: [weir]
    golines:
      max-len: 120
      tab-len: 4
      reformat-tags: false

linters:
  default: standard
  enable: [depguard, errorlint, forbidigo, gocritic, misspell, nolintlint, revive, unconvert, unparam, wastedassign]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: the core takes the wall clock as a value
    depguard:
      # Imports run one way. Each rule is a layer, from the bottom up, and lists all of Weir that it may import.
      rules:
        base:
          files: ["${config-path}/internal/base/**"]
          list-mode: lax
          allow: [weir/internal/base]
          deny: &core
            - {pkg: weir, desc: imports run one way; see the map in docs/design.md}
            - {pkg: github.com/twmb/franz-go, desc: Kafka stays at the edge}
            - {pkg: github.com/cockroachdb/pebble, desc: Pebble stays at the edge}
        data:
          files: ["${config-path}/internal/data/**", "${config-path}/{watermark,changelog}/**"]
          list-mode: lax
          allow: [weir/internal/base, weir/internal/data, weir/watermark, weir/changelog]
          deny: *core
        lang:
          files: ["${config-path}/internal/lang/**", "${config-path}/app/**"]
          list-mode: lax
          allow: [weir/internal/base, weir/internal/data, weir/internal/lang, weir/app]
          deny: *core
        state:
          files: ["${config-path}/internal/state/**", "!${config-path}/internal/state/store/**"]
          list-mode: lax
          allow: [weir/internal/base, weir/internal/data, weir/changelog, weir/internal/state$, weir/internal/state/paged]
          deny: *core
        operators:
          files: ["${config-path}/internal/operator/**", "${config-path}/window/**"]
          list-mode: lax
          allow: [weir/internal/base, weir/internal/data, weir/watermark, weir/changelog, weir/internal/lang, weir/app,
                  weir/internal/state$, weir/internal/state/paged, weir/internal/operator, weir/window]
          deny: *core
        engine:
          files: ["${config-path}/{topology,eos}/**", "!$test"]
          list-mode: lax
          allow: [weir/internal/base, weir/internal/data, weir/watermark, weir/changelog, weir/internal/lang, weir/app,
                  weir/internal/state$, weir/internal/state/paged, weir/internal/operator, weir/window,
                  weir/topology, weir/eos]
          deny: *core
        edge:
          files: ["${config-path}/internal/kafka/**", "${config-path}/internal/state/store/**"]
          deny:
            - {pkg: weir/internal/audit, desc: imports run one way}
            - {pkg: weir/internal/service, desc: imports run one way}
            - {pkg: weir/bench, desc: imports run one way}
        audit:
          files: ["${config-path}/internal/audit/**"]
          deny:
            - {pkg: weir/internal/service, desc: imports run one way}
            - {pkg: weir/bench, desc: imports run one way}
        oracle:
          files: ["${config-path}/internal/audit/oracle/**"]
          list-mode: lax
          allow: [weir/app$, weir/internal/lang/expr$, weir/internal/lang/code$, weir/internal/lang/clause$,
                  weir/internal/lang/pattern$, weir/internal/data/row$]
          deny:
            - {pkg: weir, desc: the oracle shares only the app loader and the expression evaluator with the engine}
        service:
          files: ["${config-path}/internal/service/**", "!${config-path}/internal/service/cli/**"]
          deny:
            - {pkg: weir/bench, desc: only the commands run benchmarks}
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^(app|topology|watermark|window|changelog|eos/internal|internal/(data|lang|operator|service/local)|internal/state/paged)/|^internal/state/[^/]*$

issues:
  max-same-issues: 0
  max-issues-per-linter: 0
