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
          files:
            - "**/internal/**"
            - "**/pkg/**"
            - "!**/internal/cli/**"
          deny:
            - pkg: github.com/kcp-syncer/syncer/internal/cli
              desc: what the agent shares with a command belongs in a package below both
        only-cmd-runs-the-agent:
          files:
            - "**/internal/**"
          deny:
            - pkg: github.com/kcp-syncer/syncer/pkg/syncer
              desc: it sets these packages up
        syncing-and-what-is-below-it:
          files:
            - "**/internal/sync/**"
            - "**/internal/workspace/**"
            - "**/internal/report/**"
            - "!$test"
            - "!**/workspacetest/**"
          deny:
            - pkg: github.com/kcp-syncer/syncer/internal/placement
              desc: name a small interface, and connect the two in pkg/syncer
            - pkg: github.com/kcp-syncer/syncer/internal/dns
              desc: name a small interface, and connect the two in pkg/syncer
            - pkg: github.com/kcp-syncer/syncer/internal/webhook
              desc: name a small interface, and connect the two in pkg/syncer
            - pkg: github.com/kcp-syncer/syncer/internal/isolation
              desc: name a small interface, and connect the two in pkg/syncer
            - pkg: github.com/kcp-syncer/syncer/internal/restore
              desc: name a small interface, and connect the two in pkg/syncer
            - pkg: github.com/kcp-syncer/syncer/internal/show
              desc: name a small interface, and connect the two in pkg/syncer
            - pkg: github.com/kcp-syncer/syncer/internal/subresource
              desc: name a small interface, and connect the two in pkg/syncer
        other-features:
          files:
            - "**/internal/placement/**"
            - "**/internal/dns/**"
            - "**/internal/webhook/**"
            - "**/internal/isolation/**"
            - "**/internal/restore/**"
            - "**/internal/show/**"
            - "**/internal/subresource/**"
            - "**/internal/publish/**"
            - "**/internal/report/**"
            - "**/internal/workspace/**"
            - "!$test"
            - "!**/workspacetest/**"
          deny:
            - pkg: github.com/kcp-syncer/syncer/internal/sync
              desc: name a small interface, and connect the two in pkg/syncer
        pure:
          files:
            - "**/internal/rules/**"
            - "**/internal/placement/decision/**"
            - "**/internal/cli/onboard/decision/**"
            - "**/internal/sync/plan/**"
            - "**/internal/config/**"
            - "**/internal/api/**"
          list-mode: lax
          allow:
            - github.com/kcp-syncer/syncer/internal/kube/catalog
          deny:
            - pkg: github.com/kcp-syncer/syncer/internal/gateway
              desc: these packages are pure, and have no client
            - pkg: github.com/kcp-syncer/syncer/internal/workspace
              desc: these packages are pure, and have no client
            - pkg: github.com/kcp-syncer/syncer/internal/kube
              desc: these packages are pure, and have no client
            - pkg: k8s.io/client-go
              desc: these packages are pure, and have no client
        kube:
          files:
            - "**/internal/kube/**"
          list-mode: lax
          allow:
            - github.com/kcp-syncer/syncer/internal/kube
            - github.com/kcp-syncer/syncer/internal/input
            - github.com/kcp-syncer/syncer/internal/version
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
