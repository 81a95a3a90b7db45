version: "2"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [weir]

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
      rules:
        core:
          files:
            - "${config-path}/{app,topology,watermark,window,changelog,eos}/**"
            - "${config-path}/internal/{row,expr,codec,aggregate,state,jsonscan,timestamp,wire,yamlfile,suggest,local,schema}/**"
          deny:
            - {pkg: github.com/twmb/franz-go, desc: Kafka stays at the edge}
            - {pkg: weir/internal/kafka, desc: Kafka stays at the edge}
            - {pkg: github.com/cockroachdb/pebble, desc: Pebble stays at the edge}
            - {pkg: weir/internal/store, desc: Pebble stays at the edge}
        oracle:
          files: ["${config-path}/bench/oracle/**"]
          list-mode: lax
          allow: [weir/app$, weir/internal/expr$, weir/internal/row$]
          deny:
            - {pkg: weir, desc: the oracle shares only the app loader and the expression evaluator with the engine}
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^(app|topology|watermark|window|changelog|internal/(row|expr|codec|aggregate|state|jsonscan|timestamp|wire|local|schema))/

issues:
  max-same-issues: 0
  max-issues-per-linter: 0
