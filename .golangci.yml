version: "2"

run:
  tests: true

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam

  exclusions:
    presets:
      - std-error-handling

  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

    # Imports point down only, tests aside. From the top:
    #
    #   cmd, widerowtest
    #   apps
    #   internal/server, internal/shell, internal/bench
    #   migrate
    #   transfer
    #   schema, and its parts under internal
    #   the root package
    #   embedded, cluster, internal/hbaserpc, and the parts of storage under internal
    #   store
    #   filter
    #   cell
    #
    # Each rule names a layer, and lists the files that may not import it.
    depguard:
      rules:
        filter:
          files: ["!$test", "${config-path}/cell/**"]
          deny:
            - pkg: github.com/widerow/widerow/filter
              desc: filter is above cell
        store:
          files: ["!$test", "${config-path}/{cell,filter}/**"]
          deny:
            - pkg: github.com/widerow/widerow/store
              desc: store is above filter and cell
        wire:
          files:
            - "!$test"
            - "${config-path}/{cell,filter,store,embedded,schema,transfer,migrate,internal/shell}/**"
            - &storage-parts "${config-path}/internal/{cellkey,cellscan,disk,extsort,location,meter,rowcache,rowfilter,tlsdir}/**"
            - &schema-parts "${config-path}/internal/{layout,rowkey,typed,value,where}/**"
          deny:
            - pkg: github.com/widerow/widerow/internal/hbaserpc
              desc: the wire format is for cluster and the protocol servers
        embedded:
          files:
            - "!$test"
            - "${config-path}/{cell,filter,store,internal/hbaserpc,cluster}/**"
            - "${config-path}/{schema,transfer,migrate,internal/server,internal/shell}/**"
            - *storage-parts
            - *schema-parts
          deny:
            - pkg: github.com/widerow/widerow/embedded
              desc: other layers see a back end only as a store.Store
        cluster:
          files:
            - "!$test"
            - "${config-path}/{cell,filter,store,internal/hbaserpc,embedded}/**"
            - "${config-path}/{schema,transfer,migrate,internal/server,internal/shell}/**"
            - *storage-parts
            - *schema-parts
          deny:
            - pkg: github.com/widerow/widerow/cluster
              desc: other layers see a back end only as a store.Store
        root:
          files:
            - "!$test"
            - "${config-path}/{cell,filter,store,internal/hbaserpc,embedded,cluster}/**"
            - *storage-parts
          deny:
            - pkg: github.com/widerow/widerow$
              desc: the root package is above the back ends
        schema:
          files:
            - "!$test"
            - "${config-path}/*.go"
            - "${config-path}/{cell,filter,store,internal/hbaserpc,embedded,cluster}/**"
            - *storage-parts
          deny:
            - pkg: github.com/widerow/widerow/schema
              desc: schema is above the root package
            - pkg: github.com/widerow/widerow/internal/layout
              desc: this is a part of schema, which is above the root package
            - pkg: github.com/widerow/widerow/internal/typed
              desc: this is a part of schema, which is above the root package
        transfer:
          files:
            - "!$test"
            - "${config-path}/*.go"
            - "${config-path}/{cell,filter,store,internal/hbaserpc,embedded,cluster,schema}/**"
            - *storage-parts
            - *schema-parts
          deny:
            - pkg: github.com/widerow/widerow/transfer
              desc: transfer is above schema
        migrate:
          files:
            - "!$test"
            - "${config-path}/*.go"
            - "${config-path}/{cell,filter,store,internal/hbaserpc,embedded,cluster,schema,transfer}/**"
            - *storage-parts
            - *schema-parts
          deny:
            - pkg: github.com/widerow/widerow/migrate
              desc: migrate is above transfer
        front-ends:
          files:
            - "!$test"
            - "${config-path}/*.go"
            - "${config-path}/{cell,filter,store,internal/hbaserpc,embedded,cluster,schema,transfer,migrate}/**"
            - *storage-parts
            - *schema-parts
          deny:
            - pkg: github.com/widerow/widerow/internal/server
              desc: the servers are above the library
            - pkg: github.com/widerow/widerow/internal/shell
              desc: the shell is above the library
        apps:
          files: ["!$test", "$all", "!${config-path}/{apps,cmd,test}/**"]
          deny:
            - pkg: github.com/widerow/widerow/apps
              desc: only the command is above the sample applications
        apps-use-public-packages:
          files: ["!$test", "${config-path}/apps/**"]
          deny:
            - pkg: github.com/widerow/widerow/internal
              desc: a sample application uses only what any user can import
        test-support:
          files:
            - "!$test"
            - "${config-path}/*.go"
            - "${config-path}/{cell,filter,store,internal/hbaserpc,embedded,cluster,schema,transfer,migrate}/**"
            - "${config-path}/{internal/server,internal/shell,cmd}/**"
            - *storage-parts
            - *schema-parts
          deny:
            - pkg: github.com/widerow/widerow/widerowtest
              desc: the product does not depend on test support
            - pkg: github.com/widerow/widerow/internal/peers
              desc: the product does not depend on test support
