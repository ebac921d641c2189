version: "2"

run:
  build-tags:
    - conformance
    - operators
    - soak

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # Imports run downward; see docs/internals/architecture.md.
    depguard:
      rules:
        only-cmd-is-above-commands:
          files: ["**/internal/**", "**/pkg/**", "!**/internal/cli/**"]
          deny:
            - pkg: github.com/kcp-syncer/syncer/internal/cli
              desc: what the agent shares with a command belongs in rules or kube
        only-cmd-runs-the-agent:
          files: ["**/internal/**"]
          deny:
            - pkg: github.com/kcp-syncer/syncer/pkg/syncer
              desc: it wires these packages up
        controllers:
          files: ["**/internal/controller/**"]
          list-mode: lax
          allow:
            - github.com/kcp-syncer/syncer/internal/controller/workspacetest
          deny:
            - pkg: github.com/kcp-syncer/syncer/internal/controller/
              desc: no controller imports another; declare a need, or connect them in pkg/syncer
        below-controllers:
          files:
            ["**/internal/**", "**/pkg/**", "!**/internal/controller/**", "!**/internal/isolation/**", "!**/internal/restore/**", "!**/internal/cli/**", "!**/pkg/syncer/**"]
          deny:
            - pkg: github.com/kcp-syncer/syncer/internal/controller
              desc: only pkg/syncer runs controllers
        rules:
          files: ["**/internal/rules/**", "**/internal/config/**", "**/internal/api/**"]
          list-mode: lax
          allow:
            - github.com/kcp-syncer/syncer/internal/kube/catalog
          deny:
            - pkg: github.com/kcp-syncer/syncer/internal/gateway
              desc: it is a layer above
            - pkg: github.com/kcp-syncer/syncer/internal/kube
              desc: rules are pure, and have no client
            - pkg: k8s.io/client-go
              desc: rules are pure, and have no client
        kube:
          files: ["**/internal/kube/**"]
          list-mode: lax
          allow:
            - github.com/kcp-syncer/syncer/internal/kube
            - github.com/kcp-syncer/syncer/internal/version
            - github.com/kcp-syncer/syncer/internal/api # For the annotation on published CRDs.
          deny:
            - pkg: github.com/kcp-syncer/syncer
              desc: the client library knows nothing of syncing
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/kcp-syncer/syncer

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
